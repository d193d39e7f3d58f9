"""A schema as a plain tree, from which the narrow dialects are made.

Each schema in the tree has one `type`, or is an `anyOf` of such, or allows anything. There is no
`$ref`, `allOf`, `oneOf` or `const`. Where a schema recurs, or the tree would be too large, only
its type is left.
"""

from typing import Any

from .._base.jsonvalue import JsonObject
from .walk import DEFINITIONS, JSON_TYPES, UNIONS, listed, merged, parts_of, properties_of, types_in

_MOST_SCHEMAS = 1500
_DEPTHS = (10, 6, 4, 3, 2)

_NUMBER = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_KEYWORDS = {
    "object": {"properties", "required", "additionalProperties", "patternProperties"}
    | {"minProperties", "maxProperties", "propertyNames", "dependentRequired"},
    "array": {"items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"},
    "string": {"format", "pattern", "minLength", "maxLength"},
    "number": _NUMBER,
    "integer": _NUMBER,
    "boolean": set(),
    "null": set(),
}
_CONDITIONS = {*UNIONS, "not", "if", "then", "else", "dependentSchemas"}
_ABOUT = ("description", "default")


def flattened(schema: JsonObject) -> JsonObject:
    for depth in _DEPTHS:
        try:
            return _Tree(schema, _MOST_SCHEMAS).flat(schema, frozenset(), depth)
        except _TooLarge:
            continue
    return _Tree(schema, float("inf")).flat(schema, frozenset(), 1)


class _TooLarge(Exception):
    pass


class _Tree:
    def __init__(self, root: JsonObject, room: float) -> None:
        self._root = root
        self._room = room

    def flat(self, schema: Any, above: frozenset[int], depth: int) -> JsonObject:
        self._room -= 1
        if self._room < 0:
            raise _TooLarge
        parts = parts_of(self._root, [schema], sure=True)
        whole = merged(parts)
        about = {key: whole.pop(key) for key in _ABOUT if key in whole}
        if not above.isdisjoint(map(id, parts)):
            bare = [{"type": name} for name in types_in(parts_of(self._root, parts))]
            return _union(bare) | {"description": "Shaped like the value that holds it."} | about
        above |= set(map(id, parts))
        for keyword in UNIONS:
            if any(map(self._has_shape, branches := listed(whole, keyword))):
                shared = {key: whole[key] for key in whole if key not in (keyword, *DEFINITIONS)}
                joined = ({"allOf": [branch, shared]} for branch in branches if branch is not False)
                return _union([self.flat(branch, above, depth) for branch in joined]) | about
        if "const" in whole:
            whole["enum"] = [whole.pop("const")]
        typed = [self._typed(name, whole, above, depth) for name in _types(whole)]
        return _union([branch for branch in typed if branch.get("enum") != []]) | about

    def _typed(self, name: str, whole: JsonObject, above: frozenset[int], depth: int) -> JsonObject:
        if name == "null":
            return {"type": name}
        kept = _KEYWORDS[name] | _CONDITIONS
        schema = {"type": name} | {key: whole[key] for key in whole if key in kept}
        if "enum" in whole:
            fits = (name, "integer") if name == "number" else (name,)
            schema["enum"] = [
                option for option in whole["enum"] if JSON_TYPES[type(option)] in fits
            ]
        if name in ("object", "array") and depth == 0:
            return {"type": name}
        if "properties" in schema:
            schema["properties"] = {
                key: self.flat(part, above, depth - 1)
                for key, part in properties_of(whole).items()
                if part is not False
            }
        if "prefixItems" in schema:
            items = [*schema["prefixItems"], schema.get("items", False)]
            flat = [self.flat(item, above, depth - 1) for item in items if item is not False]
            schema["prefixItems"] = flat[: len(schema["prefixItems"])]
            schema["items"] = _union(flat)
        elif name == "array":
            schema["items"] = self.flat(schema.get("items"), above, depth - 1)
        if isinstance(values := schema.get("additionalProperties"), dict):
            schema["additionalProperties"] = self.flat(values, above, depth - 1)
        return schema

    def _has_shape(self, branch: Any) -> bool:
        """Whether a branch is a kind of value, as opposed to a rule such as "a or b is given"."""
        shapes = {"type", "properties", "items", "enum", "const"}
        return any(not shapes.isdisjoint(part) for part in parts_of(self._root, [branch]))


def _types(schema: JsonObject) -> list[str]:
    declared = types_in([schema])
    if "enum" in schema:
        used = list(dict.fromkeys(JSON_TYPES[type(option)] for option in schema["enum"]))
        return [name for name in declared if name != "null" or name in used] or used
    implied = ("object", "array", "string", "number")
    return declared or [name for name in implied if _KEYWORDS[name] & schema.keys()]


def _union(schemas: list[JsonObject]) -> JsonObject:
    branches: list[JsonObject] = []
    for schema in schemas:
        for branch in schema.get("anyOf", [schema]) if "type" not in schema else [schema]:
            if "type" not in branch:
                return {}
            if branch not in branches:
                branches.append(branch)
    return {"anyOf": branches} if len(branches) > 1 else next(iter(branches), {})
