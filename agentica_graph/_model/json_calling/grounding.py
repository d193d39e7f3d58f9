"""Tell a value that the conversation gives from one that the model made up.

Asked for an address that nobody gave, a small model writes "123 Main St", and asked about it, says
that the user did. So the check is made here, on the words.
"""

import re
from collections.abc import Iterator, Sequence
from math import isclose

from pydantic.alias_generators import to_snake

from ..._base.jsonvalue import JsonObject

_STEM = 5
_SMALL_NUMBERS = (
    "zero",
    "one|first|single",
    "two|second|pair|couple",
    "three|third",
    "four|fourth",
    "five|fifth",
    "six|sixth",
    "seven|seventh",
    "eight|eighth",
    "nine|ninth",
    "ten|tenth",
    "eleven|eleventh",
    "twelve|twelfth|dozen",
)
_LARGE_NUMBER = r"(thir|four|fif|six|seven|eigh|nine|twen|for)(teen|ty)|hundred|thousand|million"
_NUMBER = re.compile(
    r"(\d+(?:\.\d+)?|\.\d+)(?:(?:e|\s*[x*\u00d7]\s*10\^)([-+]?\d{1,2})\b)?\s*(%|\w*)"
)
_SCALES = {"%": 0.01, "percent": 0.01, "k": 1e3, "m": 1e6, "bn": 1e9, "billion": 1e9}
# Nearly every message has one, so they show nothing.
_FILLERS = frozenset({"a", "an", "and", "by", "for", "from", "get", "in", "is", "of", "the", "to"})
# A model completes "Seattle" as "Seattle, WA" where a description asks for that.
_REGION = re.compile(r"(?<=\w), [A-Z]{2}$")


def is_grounded(value: object, schema: JsonObject, said: str) -> bool:
    """Whether `said` holds a number, or most of a text. Other values are taken on trust."""
    if "enum" in schema or "const" in schema or schema.get("format") in ("date", "date-time"):
        return True
    if isinstance(value, bool) or value == schema.get("default"):
        return True
    said = said.casefold()
    if isinstance(value, int | float):
        return _has_number(abs(value), said)
    if isinstance(value, str):
        words = re.findall(r"\w+", _REGION.sub("", value).casefold())
        words = [word for word in words if word not in _FILLERS] or words
        found = sum(_has_word(word, said) for word in words)
        return 2 * found > len(words) if words else bool(value) and value in said
    if isinstance(value, list):
        return all(is_grounded(item, schema.get("items") or {}, said) for item in value)
    return True


def names_another(name: str, chosen: Sequence[str], said: str) -> bool:
    """Whether `said` has a word of a function's name that those already chosen do not explain."""
    explained = " ".join(map(to_snake, chosen))
    return any(
        _has_word(word, said.casefold()) and not _has_word(word, explained)
        for word in _words_of(name)
    )


def bears_out(name: str, said: str, wants: str) -> bool:
    """Whether `said` has a word of a function's name, or the wish that led to it has them all."""
    words = _words_of(name)
    return any(_has_word(word, said.casefold()) for word in words) or all(
        _has_word(word, wants.casefold()) for word in words
    )


def hints_at(label: str, schema: JsonObject, said: str) -> bool:
    """Whether `said` has a word of a field's name, or of one of its enum's members."""
    items = schema.get("items")
    members = (items if isinstance(items, dict) else schema).get("enum", ())
    words = _words_of(label, *(each for each in members if isinstance(each, str)))
    return any(_has_word(word, said.casefold()) for word in words)


def _words_of(*names: str) -> set[str]:
    return {word for name in names for word in re.findall(r"[a-z]{2,}", to_snake(name))} - _FILLERS


def _has_word(word: str, said: str) -> bool:
    if word.isdecimal():
        return word in said or _has_number(float(word), said)
    # Other scripts may have no spaces between words.
    start = r"(?<![a-z])" if word.isascii() else ""
    return re.search(start + re.escape(word[:_STEM].removesuffix("s") or word), said) is not None


def _has_number(number: float, said: str) -> bool:
    # A comma may part two numbers, thousands, or decimals.
    readings = (said, said.replace(",", ""), said.replace(",", "."))
    digits = {found for text in readings for found in re.findall(r"\d+(?:\.\d+)?|\.\d+", text)}
    if any(number == (int(found) if found.isdecimal() else float(found)) for found in digits):
        return True
    if any(isclose(number, scaled) for text in readings for scaled in _scaled_numbers(text)):
        return True
    words = _SMALL_NUMBERS[int(number)] if number in range(13) else _LARGE_NUMBER
    return re.search(rf"\b({words})\b", said) is not None


def _scaled_numbers(text: str) -> Iterator[float]:
    """What "5%", "2k" and "3e-9" stand for."""
    for digits, exponent, unit in _NUMBER.findall(text):
        if exponent or unit in _SCALES:
            yield float(f"{digits}e{exponent or 0}") * _SCALES.get(unit, 1)
