"""Plain JSON, the only kind of value that enters the state."""

import json
import math
from collections.abc import Iterable
from typing import Any

from pydantic_core import to_jsonable_python

JsonObject = dict[str, Any]

# Checkpointers store msgpack, which holds no larger integer.
_STORABLE_INTEGERS = range(-(2**63), 2**64)


def to_json(value: object) -> Any:
    """Convert a Python value to JSON that every checkpointer can store."""
    return _storable(to_jsonable_python(value, bytes_mode="base64", fallback=str))


def _storable(value: Any) -> Any:
    match value:
        case dict():
            return {key: _storable(member) for key, member in value.items()}
        case list():
            return [_storable(member) for member in value]
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case int() if value not in _STORABLE_INTEGERS:
            return str(value)
    return value


def dumps(value: object) -> str:
    """Write JSON in the fewest tokens."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def input_path(steps: Iterable[str | int]) -> str:
    """Spell a place in a call's arguments as Agentica does: `$input.items[0]["unit price"]`."""
    return "$input" + "".join(
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{dumps(step)}]"
        for step in steps
    )
