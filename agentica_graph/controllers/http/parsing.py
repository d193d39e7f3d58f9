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
MAX_VALUES = 4_000_000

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
    except yaml_rs.YAMLDecodeError:
        from .tolerant_yaml import load_yaml

        return load_yaml(text)


def plain_copy(tree: Any, place: str, visit: Callable[[JsonObject], None]) -> Any:
    """Copy a tree as JSON, with aliases expanded, and show each object to `visit`."""
    values, characters = MAX_VALUES, MAX_BYTES
    extents: dict[int, tuple[int, int]] = {}

    def copy(node: Any, depth: int) -> Any:
        nonlocal values, characters
        if type(node) is str:
            characters -= len(node)
            return node
        if not isinstance(node, dict | list | tuple | Mapping):
            return _scalar(node)
        if depth > MAX_DEPTH:
            raise Flaw(place, _TOO_DEEP)
        # A repeated part that cannot fit is refused before it is expanded again.
        needed = extents.get(id(node), (len(node), 0))
        if needed[0] > values or needed[1] > characters:
            raise Flaw(
                place,
                f"With its aliases expanded it is past the limit of {MAX_VALUES:,} values "
                f"or {MAX_BYTES // 2**20} MB of text.",
            )
        before = values, characters
        values -= len(node)
        copied: Any
        if isinstance(node, list | tuple):
            copied = [copy(member, depth + 1) for member in node]
        else:
            copied = {
                key if type(key) is str else _key(key): copy(member, depth + 1)
                for key, member in node.items()
            }
            visit(copied)
        extents[id(node)] = before[0] - values, before[1] - characters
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
