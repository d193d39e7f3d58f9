"""A schema's demands in a few words, for feedback and for descriptions."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

from .._base.jsonvalue import JsonObject, dumps
from .walk import keys_in, listed, types_in

_MOST_OPTIONS = 20
_QUOTE_LIMIT = 200

_LIMITS = {
    "const": "exactly {}",
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "greater than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "minProperties": "at least {} keys",
    "maxProperties": "at most {} keys",
    "uniqueItems": "no repeated items",
    "contains": "an item that fits {}",
    "minContains": "at least {} items that fit `contains`",
    "maxContains": "at most {} items that fit `contains`",
    "not": "anything that does not fit {}",
    "default": "by default {}",
}
_EXAMPLES = {
    "date": "2025-01-31",
    "date-time": "2025-01-31T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "P1DT2H",
    "uri": "https://example.com/page",
}


def limit_text(keyword: str, value: Any) -> str:
    if keyword == "pattern":
        return f"text that matches {value}"
    if keyword == "format":
        example = f", such as {_EXAMPLES[value]}" if value in _EXAMPLES else ""
        return f"the format {value}{example}"
    if keyword == "enum":
        return f"one of {', '.join(map(dumps, value))}"
    text = _LIMITS.get(keyword, keyword + " {}").format(dumps(value))
    return text.removesuffix("s") if value == 1 and keyword in _LIMITS else text


def one_of(options: Sequence[Any], given: Any = None) -> str:
    """The allowed values. In a long list the nearest come first, and the rest are counted."""
    if len(options) == 1:
        return limit_text("const", options[0])
    if len(options) <= _MOST_OPTIONS:
        return limit_text("enum", options)
    texts = [option for option in options if isinstance(option, str)]
    near = nearest(given, texts, most=5) if isinstance(given, str) else []
    shown = [*near, *(option for option in options if option not in near)][:_MOST_OPTIONS]
    return f"{limit_text('enum', shown)} and {len(options) - len(shown)} more"


def summary(parts: Sequence[JsonObject]) -> str:
    """What kind of value the schemas want, such as `string, in the format date`."""
    options = [option for part in parts for option in listed(part, "enum")]
    options += [part["const"] for part in parts if "const" in part]
    types = types_in(parts)
    if options and len(types) < 2:
        return one_of(options)
    text = " or ".join(types) or "a value"
    if len(formats := {part["format"] for part in parts if "format" in part}) == 1:
        text += f" in {limit_text('format', formats.pop())}"
    if types == ["object"] and 0 < len(keys := keys_in(parts)) <= _MOST_OPTIONS:
        text += f" with the keys {', '.join(keys)}"
    return text


def nearest(word: str, known: Iterable[str], most: int = 1) -> list[str]:
    """The names that a wrong one may stand for, whatever their case."""
    by_folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word[:_QUOTE_LIMIT].casefold(), by_folded, most)
    return [by_folded[match] for match in matches]


def clipped(text: str) -> str:
    """Long text by its two ends, since a flaw is most often at one of them."""
    half = _QUOTE_LIMIT // 2
    return text if len(text) <= _QUOTE_LIMIT else f"{text[:half]} ... {text[-half:]}"
