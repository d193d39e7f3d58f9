"""A tool's input schema as JSON Schema 2020-12. Many servers still write draft 7 or 4."""

import re
from typing import Any

from ..._base.jsonvalue import JsonObject, resolve_reference

_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies"}
_DROPPED = {"$schema", "$id", "$defs", "definitions"}


def parameters_of(input_schema: JsonObject) -> JsonObject:
    upgrade = _Upgrade(input_schema)
    schema: JsonObject = {"type": "object", "properties": {}} | upgrade.converted(input_schema)
    return {**schema, "$defs": upgrade.definitions} if upgrade.definitions else schema


class _Upgrade:
    def __init__(self, root: JsonObject) -> None:
        self.definitions: JsonObject = {}
        self._root = root
        self._names: dict[str, str] = {}

    def converted(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.converted(member) for member in node]
        if not isinstance(node, dict):
            return node
        schema: JsonObject = {}
        for keyword, value in node.items():
            if keyword in _SCHEMAS:
                schema[keyword] = self.converted(value)
            elif keyword in _NAMED_SCHEMAS and isinstance(value, dict):
                schema[keyword] = {name: self.converted(member) for name, member in value.items()}
            elif keyword == "$ref" and isinstance(value, str):
                schema[keyword] = self._defined(value)
            elif keyword not in _DROPPED:
                schema[keyword] = value
        return _with_new_keywords(schema)

    def _defined(self, reference: str) -> str:
        """Move a reference's target to `$defs`: it may be a property that is renamed or hidden."""
        if reference not in self._names:
            target = resolve_reference(self._root, reference)
            if target is None:
                return reference  # Left for validation to report.
            name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2], flags=re.ASCII)
            while name in self._names.values():
                name += "_"
            self._names[reference] = name
            self.definitions[name] = self.converted(target)
        return f"#/$defs/{self._names[reference]}"


def _with_new_keywords(schema: JsonObject) -> JsonObject:
    further_items = schema.pop("additionalItems", None)
    if isinstance(schema.get("items"), list):
        if first_items := schema.pop("items"):
            schema["prefixItems"] = first_items
        if further_items is not None:
            schema["items"] = further_items
    for name, needs in schema.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        schema.setdefault(keyword, {})[name] = needs
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if not isinstance(schema.get("required", []), list):
        del schema["required"]
    return schema
