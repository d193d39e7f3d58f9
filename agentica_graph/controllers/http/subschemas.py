"""Walk a JSON Schema."""

from collections.abc import Callable, Iterator
from typing import Any

from ..._base.jsonvalue import JsonObject

UNIONS = ("anyOf", "oneOf")
COMBINATIONS = ("allOf", *UNIONS)
LISTS = (*COMBINATIONS, "prefixItems")
MAPS = ("properties", "patternProperties", "dependentSchemas")
CONDITIONS = ("not", "if", "then", "else")
SINGLES = (
    *CONDITIONS,
    *("items", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
)
DEFS = "#/$defs/"


def map_children(schema: JsonObject, change: Callable[[JsonObject], Any]) -> JsonObject:
    """A copy with `change` applied to each schema directly inside, but for `true` and `false`."""

    def changed(child: Any) -> Any:
        return change(child) if isinstance(child, dict) else child

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in SINGLES:
            copy[keyword] = changed(value)
        elif keyword in LISTS:
            copy[keyword] = [changed(child) for child in value]
        elif keyword in MAPS or keyword == "$defs":
            copy[keyword] = {name: changed(child) for name, child in value.items()}
    return copy


def descendants(schema: Any) -> Iterator[JsonObject]:
    """A schema and all those written inside it."""
    pending = [schema]
    while pending:
        if isinstance(node := pending.pop(), dict):
            yield node
            for keyword, value in node.items():
                if keyword in SINGLES:
                    pending.append(value)
                elif keyword in LISTS:
                    pending += value
                elif keyword in MAPS or keyword == "$defs":
                    pending += value.values()


def applying(schemas: list[Any], definitions: JsonObject) -> list[JsonObject]:
    """The schemas that may apply to the same value as these, through `$ref`s and combinations."""
    found: dict[int, JsonObject] = {}
    pending = list(schemas)
    while pending:
        if isinstance(node := pending.pop(), dict) and id(node) not in found:
            found[id(node)] = node
            if "$ref" in node:
                pending.append(definitions[node["$ref"].removeprefix(DEFS)])
            pending += [node[keyword] for keyword in ("then", "else") if keyword in node]
            pending += [child for keyword in COMBINATIONS for child in node.get(keyword, ())]
    return list(found.values())


def property_schemas(schemas: list[JsonObject], name: str) -> list[Any]:
    return [
        schema["properties"][name] for schema in schemas if name in schema.get("properties", ())
    ]
