"""A call's arguments as JSON, with each error written where it was found."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._base.errors import ArgumentIssue
from .._base.jsonvalue import input_path
from .markup import Markup, joined, tag
from .palette import RED
from .widgets import block, clipped, coloured, json_text

_Place = tuple[str | int, ...]
_ONE_LINE = 60


def marked_arguments(arguments: Any, errors: Sequence[ArgumentIssue] = ()) -> Markup:
    """A string is the model's raw text, which could not be read as an object."""
    if isinstance(arguments, str):
        return block(_wrong(clipped(arguments)))
    return block(joined(_lines(arguments, (), errors, "", "")))


def _lines(
    value: Any, place: _Place, errors: Sequence[ArgumentIssue], key: str, comma: str
) -> Iterator[str]:
    indent, path = "  " * len(place), input_path(place)
    own = [error for error in errors if error["path"] == path]
    deeper = [error for error in errors if error["path"] != path]
    notes = joined(_note(f"expected {error['expected']}") for error in own)
    text = json_text(value)
    if not isinstance(value, dict | list) or not (deeper or len(text) > _ONE_LINE):
        notes = joined([notes, *(_note(_missing(error, path)) for error in deeper)])
        text = clipped(text)
        yield joined([indent, key, _wrong(text) if errors else text, comma, notes, "\n"])
        return
    is_object = isinstance(value, dict)
    yield joined([indent, key, "{" if is_object else "[", notes, "\n"])
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for count, (step, member) in enumerate(members, 1):
        inner = [error for error in deeper if _is_within(error, input_path([*place, step]))]
        deeper = [error for error in deeper if error not in inner]
        label = f"{json_text(step)}: " if is_object else ""
        yield from _lines(member, (*place, step), inner, label, "," * (count < len(value)))
    for error in deeper:
        yield joined([indent, _note(_missing(error, path)), "\n"])
    yield f"{indent}{'}' if is_object else ']'}{comma}\n"


def _is_within(error: ArgumentIssue, path: str) -> bool:
    return error["path"] == path or error["path"].startswith((f"{path}.", f"{path}["))


def _missing(error: ArgumentIssue, parent: str) -> str:
    name = error["path"].removeprefix(parent).removeprefix(".")
    return f"{name}: expected {error['expected']}"


def _wrong(text: str) -> Markup:
    style = f"background-color:rgba(224,71,76,0.2);border-bottom:2px solid {RED}"
    return tag("span", text, style=style)


def _note(text: str) -> Markup:
    return coloured(RED, f"  ✗ {text}")
