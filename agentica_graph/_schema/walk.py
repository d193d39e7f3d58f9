"""Find one's way in a JSON Schema. A part of the wrong shape is passed over."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._base.jsonvalue import JsonObject, resolve_reference

Path = tuple[str | int, ...]

UNIONS = ("anyOf", "oneOf")
DEFINITIONS = ("$defs", "definitions")
JSON_TYPES: dict[type, str] = {str: "string", bool: "boolean", int: "integer", float: "number"}
JSON_TYPES |= {list: "array", dict: "object", type(None): "null"}

_BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas", *DEFINITIONS})
_NESTED = frozenset(
    {"allOf", *UNIONS, "not", "if", "then", "else", "items", "prefixItems", "contains"}
    | {"additionalItems", "unevaluatedItems", "propertyNames"}
    | {"additionalProperties", "unevaluatedProperties"}
)


def rewritten(schema: Any, change: Callable[[JsonObject], JsonObject]) -> Any:
    """A copy in which `change` has had each schema, inner ones first. It may edit its argument."""
    if isinstance(schema, list):
        return [rewritten(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _NESTED:
            copy[keyword] = rewritten(value, change)
        elif keyword in _BY_NAME and isinstance(value, dict):
            copy[keyword] = {name: rewritten(each, change) for name, each in value.items()}
    return change(copy)


def properties_of(schema: JsonObject) -> JsonObject:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def listed(schema: JsonObject, keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def types_in(parts: Iterable[JsonObject]) -> list[str]:
    """The types that any of the schemas names."""
    names = (name for part in parts for name in listed(part, "type") or [part.get("type")])
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def keys_in(parts: Iterable[JsonObject]) -> list[str]:
    return list(dict.fromkeys(key for part in parts for key in properties_of(part)))


def parts_of(root: JsonObject, schemas: Iterable[Any], *, sure: bool = False) -> list[JsonObject]:
    """The schemas, and all others that may apply to the same value or, if `sure`, that must."""
    parts: list[JsonObject] = []
    queue, seen = list(schemas), set()
    for schema in queue:
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        parts.append(schema)
        if isinstance(reference := schema.get("$ref"), str):
            queue.append(resolve_reference(root, reference))
        queue += listed(schema, "allOf")
        if not sure:
            queue += [*listed(schema, "anyOf"), *listed(schema, "oneOf")]
            queue += [schema.get("then"), schema.get("else")]
    return parts


def parts_within(
    root: JsonObject, parts: Sequence[JsonObject], step: str | int
) -> list[JsonObject]:
    """What may apply to one member or item of a value."""
    if isinstance(step, int):
        fixed = ((part, listed(part, "prefixItems")) for part in parts)
        inner = [items[step] if step < len(items) else part.get("items") for part, items in fixed]
    else:
        inner = [properties_of(part).get(step, part.get("additionalProperties")) for part in parts]
    return parts_of(root, inner)


def parts_at(root: JsonObject, path: Path) -> list[JsonObject]:
    parts = parts_of(root, [root])
    for step in path:
        parts = parts_within(root, parts, step)
    return parts


def merged(parts: Sequence[JsonObject]) -> JsonObject:
    """One schema for all that must apply to a value. Of two like limits, the first is kept."""
    whole = {key: value for part in reversed(parts) for key, value in part.items()}
    whole.pop("$ref", None)
    whole.pop("allOf", None)
    if len(parts) > 1 and (keys := keys_in(parts)):
        whole["properties"] = {}
        for key in keys:
            found = [properties_of(part)[key] for part in parts if key in properties_of(part)]
            whole["properties"][key] = found[0] if len(found) == 1 else {"allOf": found}
    if required := [key for part in parts for key in listed(part, "required")]:
        whole["required"] = list(dict.fromkeys(required))
    return whole


def modernised(schema: JsonObject) -> JsonObject:
    """A copy with the spellings of OpenAPI 3.0 and of older drafts in those of 2020-12."""
    copy: JsonObject = rewritten(schema, _modern)
    return copy


def _modern(schema: JsonObject) -> JsonObject:
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        is_flag = isinstance(schema.get(exclusive), bool)
        if is_flag and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    if schema.pop("nullable", None) is not True:
        return schema
    if schema.keys() & {"$ref", "allOf", *UNIONS, "enum", "const"}:
        outer = {key: schema.pop(key) for key in ("description", *DEFINITIONS) if key in schema}
        return {**outer, "anyOf": [schema, {"type": "null"}]}
    if (types := types_in([schema])) and "null" not in types:
        schema["type"] = [*types, "null"]
    return schema
