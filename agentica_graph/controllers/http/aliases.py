"""Stand-ins for keys such as `filter[kind]`, which some model providers refuse in a schema."""

import re
from typing import Any

from ...jsonvalue import JsonObject
from ...operations import NAME_LIMIT, with_suffix
from .subschemas import applying, descendants, map_children, property_schemas

_ACCEPTED = re.compile(rf"[A-Za-z0-9_.-]{{1,{NAME_LIMIT}}}")
_SIGNS = {"<=": "_lte", ">=": "_gte", "<": "_lt", ">": "_gt"}


class Aliases:
    """The aliases of one operation, whose schema is given with the declared keys."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema
        self._aliases: dict[str, str] = {}
        taken = {name for part in descendants(schema) for name in part.get("properties", ())}
        for name in sorted(name for name in taken if not _ACCEPTED.fullmatch(name)):
            alias = re.sub("[<>]=?", lambda sign: _SIGNS[sign[0]], name)
            alias = re.sub(r"[^A-Za-z0-9_.-]+", "_", alias).strip("_")
            if alias in taken or not _ACCEPTED.fullmatch(alias):
                alias = with_suffix(alias, name)
            taken.add(alias)
            self._aliases[name] = alias
        self._declared = {alias: name for name, alias in self._aliases.items()}

    def offered(self) -> JsonObject:
        """The schema with aliases in place of the declared keys."""
        return self._renamed(self._schema, False) if self._aliases else self._schema

    def accepted(self) -> JsonObject:
        """The same, but a declared key is as good as its alias."""
        return self._renamed(self._schema, True) if self._aliases else self._schema

    def restore(self, arguments: JsonObject) -> JsonObject:
        """The arguments under their declared keys. Where both are given, the alias counts."""
        return self._restored(arguments, [self._schema]) if self._aliases else arguments

    def _renamed(self, schema: JsonObject, keep_declared: bool) -> JsonObject:
        schema = map_children(schema, lambda child: self._renamed(child, keep_declared))
        aliases = self._aliases
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if properties:
            schema["properties"] = {aliases.get(key, key): part for key, part in properties.items()}
        if required:
            schema["required"] = [aliases.get(key, key) for key in required]
        if not keep_declared:
            return schema
        for key in filter(aliases.__contains__, properties):
            pattern = "^" + re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", key) + "$"
            schema.setdefault("patternProperties", {})[pattern] = properties[key]
        for key in filter(aliases.__contains__, required):
            schema["required"].remove(aliases[key])
            either = {"if": {"required": [key]}, "else": {"required": [aliases[key]]}}
            schema.setdefault("allOf", []).append(either)
        return schema

    def _restored(self, value: Any, schemas: list[Any]) -> Any:
        if not isinstance(value, dict | list):
            return value
        parts = applying(schemas, self._schema.get("$defs", {}))
        if isinstance(value, list):
            items = [
                item for part in parts for item in (part.get("items"), *part.get("prefixItems", ()))
            ]
            return [self._restored(member, items) for member in value]
        others = [
            other
            for part in parts
            for other in (
                part.get("additionalProperties"),
                *part.get("patternProperties", {}).values(),
            )
        ]
        restored: JsonObject = {}
        for key, member in value.items():
            declared: str = self._declared.get(key) or key
            name = declared if property_schemas(parts, declared) else key
            if name != key or name not in restored:
                restored[name] = self._restored(member, property_schemas(parts, name) or others)
        return restored
