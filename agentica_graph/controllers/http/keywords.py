"""The keywords of a schema that hold no other schema, repaired to fit JSON Schema 2020-12."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jsonschema_rs

from ..._base.jsonvalue import JsonObject, dumps
from ..._schema.walk import with_numeric_bounds

Report = Callable[[str, str], None]

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_TYPE_SYNONYMS = {
    **dict.fromkeys(("file", "str", "text"), "string"),
    **dict.fromkeys(("int", "long"), "integer"),
    **dict.fromkeys(("float", "double"), "number"),
    "bool": "boolean",
}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def _is_count(value: Any) -> bool:
    return _is_number(value) and 0 <= value < 2**63 and value == int(value)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_QUOTED = re.compile(r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_COUNTED = ("Length", "Items", "Properties", "Contains")
_CHECKS: dict[str, Callable[[Any], bool]] = {
    **{f"{bound}{thing}": _is_count for bound in ("min", "max") for thing in _COUNTED},
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(
        ("title", "format", "pattern", "contentMediaType", "contentEncoding"),
        lambda value: isinstance(value, str),
    ),
    **dict.fromkeys(("uniqueItems", "deprecated"), lambda value: isinstance(value, bool)),
    **dict.fromkeys(("const", "default"), lambda _: True),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "enum": lambda value: isinstance(value, list) and bool(value),
    "required": _is_names,
    "dependentRequired": lambda value: (
        isinstance(value, dict)
        and all(_is_names(names) and len(set(names)) == len(names) for names in value.values())
    ),
}


def plain_keywords(node: JsonObject, report: Report) -> JsonObject:
    """The usable keywords of one schema. `report(keyword, cause)` hears of the others."""
    node = with_numeric_bounds(node)
    schema: JsonObject = {}
    if types := _types(node, report):
        schema["type"] = types[0] if len(types) == 1 else types
    for keyword, value in node.items():
        if keyword not in _CHECKS:
            continue
        if _CHECKS[keyword](value):
            schema[keyword] = value
        elif _CHECKS[keyword](meant := _unquoted(value)):
            report(keyword, f"This is text, and was read as {dumps(meant)}.")
            schema[keyword] = meant
        elif keyword == "required" and isinstance(value, bool):
            report(keyword, "`required` belongs in the enclosing object, as a list of names.")
        else:
            report(keyword, f"{dumps(value)[:60]} is no valid `{keyword}`, and was ignored.")
    if node.get("type") == "file":
        schema["format"] = "binary"
    if "pattern" in schema:
        if (pattern := usable_pattern(schema.pop("pattern"))) is None:
            report("pattern", "This regular expression cannot be compiled, and was ignored.")
        else:
            schema["pattern"] = pattern
    if types:
        _reconcile_values(schema, types, report)
    if "example" in node:
        schema["examples"] = [node["example"]]
    elif isinstance(node.get("examples"), list):
        schema["examples"] = node["examples"]
    return schema


def _unquoted(value: Any) -> Any:
    """A value, or the number or boolean that it spells."""
    is_quoted = isinstance(value, str) and _QUOTED.fullmatch(value)
    return json.loads(value) if is_quoted else value


def _types(node: JsonObject, report: Report) -> list[str]:
    declared = node.get("type", [])
    types = []
    for name in declared if isinstance(declared, list) else [declared]:
        spelled = "null" if name is None and isinstance(declared, list) else str(name).lower()
        meant = _TYPE_SYNONYMS.get(spelled, spelled)
        if meant not in _TYPES:
            report("type", f"There is no type {name!r}, so any type is accepted.")
            return []
        if name not in (meant, "file"):
            report("type", f"The type {name!r} was read as {meant!r}.")
        types.append(meant)
    return list(dict.fromkeys(types))


def _reconcile_values(schema: JsonObject, types: list[str], report: Report) -> None:
    """Repair an `enum` or a `default` that contradicts the type."""

    def fits(value: Any) -> bool:
        return value is None or any(type(value) in _TYPES[name] for name in types)

    if not all(map(fits, values := schema.get("enum", ()))):
        if "string" in types:
            report("enum", "Values that are not text were read as text.")
            schema["enum"] = [value if fits(value) else dumps(value) for value in values]
        elif types == ["array"]:
            report("enum", "These values are not arrays, and were read as the items'.")
            schema["items"] = {"enum": schema.pop("enum")}
        elif all(map(fits, meant := [_unquoted(value) for value in values])):
            report("enum", "Values in quotes were read as the declared type.")
            schema["enum"] = meant
        elif not any(map(fits, values)):
            report("enum", "None of these values has the declared type, so the type was ignored.")
            del schema["type"]
            return
    if not fits(schema.get("default")):
        report("default", "This does not have the declared type, and was ignored.")
        del schema["default"]


@lru_cache(maxsize=1024)
def usable_pattern(pattern: str) -> str | None:
    """The pattern as the validator can compile it, if there is such a spelling."""
    if literal := re.fullmatch(r"/(\^.*)/[gu]*", pattern):
        pattern = literal[1]
    # Browsers read the dash in `[\w-.]` as itself.
    for spelling in (pattern, re.sub(r"(\\[wdsWDS])-", r"\1\\-", pattern)):
        try:
            jsonschema_rs.Draft202012Validator({"pattern": spelling})
        except ValueError:
            continue
        return spelling
    return None
