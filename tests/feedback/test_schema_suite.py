"""Agreement with the JSON Schema Test Suite, draft 2020-12."""

import json

from agentica_graph._schema.dialects import shown
from agentica_graph._schema.validation import Validator

REMOTE = ("tree.json", "extendible-dynamic-ref.json", "detached-dynamicref.json")


def groups_in(folder):
    for path in sorted(folder.glob("*.json")):
        for group in json.loads(path.read_text(encoding="utf-8")):
            is_remote = path.stem == "dynamicRef" and any(n in str(group["schema"]) for n in REMOTE)
            if not is_remote and path.stem != "vocabulary":
                yield path.stem, group


def disagreements(folder):
    total, wrong = 0, []
    for name, group in groups_in(folder):
        validator = Validator(group["schema"])
        for test in group["tests"]:
            total += 1
            if (validator.errors(test["data"]) == []) != test["valid"]:
                wrong.append((name, test["description"]))
    return total, wrong


def test_required_tests_agree_but_for_formats_which_are_enforced(public_data):
    total, wrong = disagreements(public_data / "json-schema-suite" / "draft2020-12")
    assert total == 1250
    assert [each for each in wrong if "only an annotation by default" not in each[1]] == []
    assert {name for name, _ in wrong} == {"format"} and len(wrong) == 19


def test_formats_agree(public_data):
    folder = public_data / "json-schema-suite" / "draft2020-12" / "optional" / "format"
    assert disagreements(folder) == (764, [])


def test_every_schema_of_the_suite_can_be_shown_in_every_dialect(public_data):
    for _, group in groups_in(public_data / "json-schema-suite" / "draft2020-12"):
        for schema in (group["schema"], {"properties": {"x": group["schema"]}}):
            for dialect in ("plain", "strict", "gemini") if isinstance(schema, dict) else ():
                assert shown(schema, dialect).parameters["type"] == "object"
