"""Turn the bytes of a document into plain JSON, within limits."""

import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

import yaml_rs

from ...jsonvalue import JsonObject
from .problems import Flaw

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 128
MAX_EXPANDED_VALUES = 2_000_000

_SEQUENCES = (list, tuple)
_CONTAINERS = (dict, list, tuple, Mapping)

# The fast reader recurses on the machine's stack, so it must not see very deep block nesting.
_DEEP_LINE = re.compile(r"[\r\n](?:[-?:]?[ \t]){1024}")
# It also copies what an alias stands for and ignores merge keys, so it leaves aliases alone.
_NO_ALIASES = yaml_rs.AliasLimits(max_total_replayed_events=0)
_TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep, or contains itself."


def parse(content: bytes, place: str) -> Any:
    """Read JSON or YAML 1.2."""
    if len(content) > MAX_BYTES:
        raise Flaw(place, f"It is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        text = content.decode(json.detect_encoding(content))
        return _parse_text(text, place)
    except Flaw:
        raise
    except RecursionError:
        raise Flaw(place, _TOO_DEEP) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Flaw(place, f"Line {line} is not valid UTF-8. Save the file as UTF-8.") from None
    except ValueError as error:
        raise Flaw(place, f"It is neither JSON nor YAML: {error}") from None


def _parse_text(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if _DEEP_LINE.search("\n" + text):
            raise Flaw(place, _TOO_DEEP) from None
    try:
        return yaml_rs.loads(text, parse_datetime=False, alias_limits=_NO_ALIASES)
    except (yaml_rs.YAMLDecodeError, TypeError):  # TypeError: a key such as `{{ name }}`.
        from .tolerant_yaml import load_yaml

        check_expansion(tree := load_yaml(text), place)
        return tree


def check_expansion(tree: Any, place: str) -> None:
    """Refuse a tree whose shared parts are too large once written out, without writing them."""
    extents: dict[int, tuple[int, int]] = {}

    def extent(node: Any, depth: int) -> tuple[int, int]:
        if not isinstance(node, _CONTAINERS):
            return 1, len(node) if isinstance(node, str) else 0
        if depth > MAX_DEPTH:
            raise Flaw(place, _TOO_DEEP)
        if id(node) not in extents:
            members = node.values() if isinstance(node, Mapping) else node
            inner = [extent(member, depth + 1) for member in members]
            extents[id(node)] = 1 + sum(n for n, _ in inner), sum(n for _, n in inner)
        return extents[id(node)]

    values, characters = extent(tree, 0)
    if values > MAX_EXPANDED_VALUES or characters > MAX_BYTES:
        raise Flaw(
            place,
            f"With its aliases expanded it is past the limit of {MAX_EXPANDED_VALUES:,} values "
            f"or {MAX_BYTES // 2**20} MB of text.",
        )


def plain_copy(tree: Any, place: str, visit: Callable[[JsonObject], None]) -> Any:
    """Copy a tree as JSON, and show each of its objects to `visit`."""

    def copy(node: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise Flaw(place, _TOO_DEEP)
        if isinstance(node, _SEQUENCES):
            return [member if type(member) is str else copy(member, depth + 1) for member in node]
        if not isinstance(node, _CONTAINERS):
            return _scalar(node)
        copied = {
            key if type(key) is str else _key(key): member
            if type(member) is str
            else copy(member, depth + 1)
            for key, member in node.items()
        }
        visit(copied)
        return copied

    return copy(tree, 0)


def _scalar(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if value is None or isinstance(value, int | float):
        return value
    return value.isoformat() if isinstance(value, date) else str(value)


def _key(key: Any) -> str:
    scalar = _scalar(key)
    return scalar if isinstance(scalar, str) else json.dumps(scalar)
