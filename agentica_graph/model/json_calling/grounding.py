"""Tell a value that the conversation gives from one that the model made up.

Asked for an address that nobody gave, a small model writes "123 Main St", and asked about it, says
that the user did. So the check is made here, on the words.
"""

import re

from ...jsonvalue import JsonObject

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
        words = re.findall(r"\w+", value.casefold())
        found = sum(_has_word(word, said) for word in words)
        return 2 * found > len(words) if words else bool(value) and value in said
    if isinstance(value, list):
        return all(is_grounded(item, schema.get("items") or {}, said) for item in value)
    return True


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
    words = _SMALL_NUMBERS[int(number)] if number in range(13) else _LARGE_NUMBER
    return re.search(rf"\b({words})\b", said) is not None
