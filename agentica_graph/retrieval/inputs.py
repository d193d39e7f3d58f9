"""The parameters of an operation, as far as a search cares about them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._base.jsonvalue import JsonObject
from .._data.operations import Operation

_HTTP_PARTS = ("query", "body")
_UNTOLD_PARTS = ("headers", "cookies")


@dataclass(frozen=True)
class Input:
    name: str
    schema: JsonObject
    required: bool

    @property
    def choices(self) -> list[Any]:
        listed = self.schema.get("enum") or _object(self.schema.get("items")).get("enum")
        return listed if isinstance(listed, list) else []


def inputs_of(operation: Operation) -> list[Input]:
    """Its own parameters, and those directly inside an HTTP query or body."""
    try:
        root = operation.parameters
    except Exception:
        # A flawed schema costs that one function its calls, not every function its search.
        return []
    found: list[Input] = []
    for parameter in _members(root, root):
        if operation.method and parameter.name in _HTTP_PARTS:
            found += _members(parameter.schema, root)
        elif not (operation.method and parameter.name in _UNTOLD_PARTS):
            found.append(parameter)
    return found


def _members(schema: JsonObject, root: JsonObject) -> Iterator[Input]:
    required = schema.get("required")
    for name, member in _object(schema.get("properties")).items():
        is_required = isinstance(required, list) and name in required
        yield Input(name, _resolved(_object(member), root), is_required)


def _resolved(schema: JsonObject, root: JsonObject) -> JsonObject:
    if not isinstance(reference := schema.get("$ref"), str):
        return schema
    return _object(_object(root.get("$defs")).get(reference.removeprefix("#/$defs/"))) | schema


def _object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}
