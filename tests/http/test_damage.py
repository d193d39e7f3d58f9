"""Small documents, damaged at random, either load or are refused with our own error."""

import copy
import json
import os
import random

import jsonschema_rs
import pytest
import yaml

from agentica_graph import ConfigurationError, HttpController
from benchmarks.openapi_arguments import valid_arguments

from .support import Api, posting, ref
from .test_cases import CASES
from .test_schemas import PET, PETS

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "250"))
DOCUMENTS = [case["document"] for case in CASES if "document" in case]
DOCUMENTS += [posting(ref("Pet"), schemas={"Pet": PET, **PETS})] * 3
JUNK = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1.5,
        10**400,
        float("nan"),
        [],
        {},
        [None],
        [[]],
        [{}],
        {"a": None},
    ),
    *(
        "",
        " ",
        "é\n",
        "{",
        "{x}",
        "(",
        "http://[",
        "*/*",
        "object",
        "array",
        "null",
        "path",
        "body",
    ),
    *(
        {"$ref": target}
        for target in ("#", "#/paths", "#/nowhere", "#/info/title", "absent.json", 5)
    ),
    ref("Pet"),
]
KEYS = [
    *(
        "$ref",
        "type",
        "items",
        "enum",
        "required",
        "allOf",
        "oneOf",
        "not",
        "properties",
        "pattern",
    ),
    *(
        "discriminator",
        "nullable",
        "schema",
        "content",
        "style",
        "in",
        "name",
        "servers",
        "security",
    ),
    *(
        "parameters",
        "requestBody",
        "encoding",
        "default",
        "description",
        "patternProperties",
        "$id",
    ),
    *("additionalProperties", "prefixItems", "if", "minimum", "multipleOf", "format", "examples"),
    *(
        "components",
        "securitySchemes",
        "propertyNames",
        "dependentRequired",
        "mapping",
        "maxLength",
    ),
]


def containers(node):
    if isinstance(node, dict | list) and node:
        yield node
        for member in node.values() if isinstance(node, dict) else node:
            yield from containers(member)


def damaged(rng):
    source = json.loads(json.dumps(rng.choice(DOCUMENTS)))
    for _ in range(rng.randint(1, 4)):
        places = list(containers(source))
        node = rng.choice(places)
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if isinstance(node, dict) and rng.random() < 0.4:
            key = rng.choice(KEYS)
        elif rng.random() < 0.2:
            del node[key]
            continue
        node[key] = copy.deepcopy(rng.choice(JUNK if rng.random() < 0.8 else places))
    return source


async def use(source):
    try:
        api = Api(source, base_url="https://api.example.test" if isinstance(source, dict) else None)
    except ConfigurationError:
        return False
    assert all(problem.place and problem.cause for problem in api.controller.problems)
    for operation in api.controller.operations:
        for schema in (operation.parameters, operation.compact_parameters):
            json.dumps(schema, allow_nan=False)
            jsonschema_rs.Draft202012Validator(schema)
        arguments = valid_arguments(operation, seed=0, attempts=2)
        if isinstance(source, dict) and arguments is not None and not operation.check(arguments):
            assert (await operation.execute(arguments)).success
    return True


@pytest.mark.parametrize("seed", range(4))
async def test_a_damaged_tree_loads_or_is_refused(seed):
    rng = random.Random(seed)
    loaded = [await use(damaged(rng)) for _ in range(ROUNDS)]
    assert sum(loaded) > ROUNDS * 0.8


async def test_a_damaged_file_loads_or_is_refused(tmp_path):
    rng, path, loaded = random.Random(0), tmp_path / "api.yaml", set()
    texts = [write(each).encode() for each in DOCUMENTS for write in (json.dumps, yaml.safe_dump)]
    for _ in range(ROUNDS):
        content = bytearray(rng.choice(texts))
        start = rng.randrange(len(content))
        junk = rng.choice(
            [b"", b"\t", b"\xff", b"\0", b"*a", b"&a ", b"!!int ", b"? ", b": ", b"'"]
        )
        content[start : start + rng.choice([0, 1, 20, 9999])] = junk
        path.write_bytes(content)
        loaded.add(await use(path))
    assert loaded == {True, False}


def test_the_reporting_form_never_raises():
    rng = random.Random(0)
    reports = [HttpController.validate(damaged(rng)) for _ in range(ROUNDS // 10)]
    assert any(reports)
