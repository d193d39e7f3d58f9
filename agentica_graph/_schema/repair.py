"""Mend what has only one reading, with no model request. Nothing is completed or guessed.

- No arguments are read as `{}`, unless the reply was cut off.
- One object is taken out of a fence, prose or a string. Two objects, bare keys, stray braces,
  template tokens and a key with two values are left for feedback.
- An object or array inside a string is decoded, unless a string is allowed there.
- "3" and "false" become a number and a boolean, and 3.0 an integer. "007", "1,000" and digits that
  a float would lose are left for feedback. So is 2134 for a string, as it may have lost a zero.
- A refused null for an optional key is left out, in a read or under a strict schema, and the model
  is told so with the result.
- A key of an HTTP call goes into `query` or `body`, if it stands outside and just one declares it.
  Those groups are our invention. The API's own objects mean something, so no key is moved into one.

tests/feedback/test_repair.py checks that valid arguments stay unchanged, and that no proper prefix
of a call's JSON runs. The empty prefix is the exception: if the server reports the call as
finished, it cannot be told from a call with no arguments.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from .._base.jsonvalue import JsonObject, dumps, input_path
from .faults import Fault
from .numbers import LARGEST_EXACT, numbers_in, settle_long_numbers, takes_only_integers
from .parsing import UnreadableArguments, parse_arguments, parse_json
from .typetext import GROUPS
from .validation import Validator
from .walk import JSON_TYPES, Path, keys_in, parts_at, value_at

# Around the object there may be a fence and prose, but nothing that could be more JSON.
_BEFORE = re.compile(r'[^{}\[\]"<]*')
_AFTER = re.compile(r'\s*(?:`+\s*)?(?:[^\W\d_](?:(?!"\s*:|<[|/])[^{}])*)?')
_MOST_LAYERS = 4
_NULL_DROPPED = ": left out, as it was null"


def read_arguments(written: JsonObject | str) -> tuple[JsonObject, list[str]]:
    """The arguments as an object, and what had to be undone to get at it."""
    if isinstance(written, str) and written.strip() in ("", "null"):
        return {}, ["$input: read nothing as {}"]
    try:
        return parse_arguments(written), []
    except UnreadableArguments:
        if isinstance(written, str):
            with suppress(ValueError, RecursionError):
                return _extract_object(written.strip())
        raise


def _extract_object(text: str) -> tuple[JsonObject, list[str]]:
    if text.startswith('"'):
        return parse_arguments(json.loads(text)), ["$input: decoded from a string"]
    start = text.index("{")
    end = json.JSONDecoder().raw_decode(text, start)[1]
    if not (_BEFORE.fullmatch(text, 0, start) and _AFTER.fullmatch(text, end)):
        raise ValueError
    return parse_arguments(text[start:end]), ["$input: taken out of the text around it"]


def repaired(
    validator: Validator,
    arguments: JsonObject,
    restore: Callable[[JsonObject], JsonObject] = lambda arguments: arguments,
    *,
    drops_nulls: bool = False,
    is_http: bool = False,
) -> tuple[JsonObject, list[str]]:
    """The arguments with values in their declared types, and a note of each change.

    `restore` gives keys their declared names, also in what decoding brings to light. The
    arguments that are passed in may be edited. `drops_nulls` is for where a null that the schema
    refuses can only mean "not given".
    """
    repairs: list[str] = []
    for _ in range(_MOST_LAYERS):
        arguments = restore(arguments)
        repairs += _move_into_groups(validator.schema, arguments) if is_http else ()
        repairs += settle_long_numbers(
            validator.schema, arguments, is_marked=validator.pydantic_rules
        )
        faults = {
            fault.path: fault for fault in validator.faults(arguments) if _may_be_repaired(fault)
        }
        changes = list(_decode_strings(arguments, faults))
        changes += _drop_nulls(validator, arguments, faults) if drops_nulls else ()
        if not changes:
            break
        repairs += changes
    for path, number in list(numbers_in(arguments)):
        # 3.0 is a valid integer in JSON Schema, but not to `range` or in a URL.
        if _is_whole(float(number)) and takes_only_integers(parts_at(validator.schema, path)):
            value_at(arguments, path[:-1])[path[-1]] = int(number)
            repairs.append(f"{input_path(path)}: read {number} as {int(number)}")
    return arguments, repairs


def dropped_nulls(repairs: Iterable[str]) -> list[str]:
    """The places of the nulls that these repairs left out."""
    return [note.removesuffix(_NULL_DROPPED) for note in repairs if note.endswith(_NULL_DROPPED)]


def _move_into_groups(schema: JsonObject, arguments: JsonObject) -> Iterator[str]:
    declared = keys_in(parts_at(schema, ()))
    for key in [key for key in arguments if key not in declared]:
        homes = [group for group in GROUPS if key in keys_in(parts_at(schema, (group,)))]
        if len(homes) != 1:
            continue
        group = arguments.get(homes[0], {})
        if isinstance(group, dict) and key not in group:
            arguments[homes[0]] = group | {key: arguments.pop(key)}
            yield f"{input_path([key])}: moved into {input_path(homes)}"


def _may_be_repaired(fault: Fault) -> bool:
    return fault.sure and bool(fault.path) and fault.keyword in ("type", "enum")


def _decode_strings(arguments: JsonObject, faults: dict[Path, Fault]) -> Iterator[str]:
    for path, fault in faults.items():
        if not isinstance(fault.value, str):
            continue
        text = fault.value.strip()
        try:
            value = parse_json(text.lower() if text in ("True", "False") else text)
        except UnreadableArguments:
            continue
        if not isinstance(value, Decimal) and _is_wanted(value, fault):
            value_at(arguments, path[:-1])[path[-1]] = value
            is_nested = isinstance(value, dict | list)
            change = (
                "decoded from a string" if is_nested else f"read {dumps(text)} as {dumps(value)}"
            )
            yield f"{input_path(path)}: {change}"


def _is_wanted(value: Any, fault: Fault) -> bool:
    kind = JSON_TYPES[type(value)]
    if kind in ("string", "null"):
        return False
    if fault.keyword == "enum":
        return any(type(option) is type(value) and option == value for option in fault.wanted)
    if kind == "integer" or (kind == "number" and _is_whole(value)):
        return "integer" in fault.wanted or "number" in fault.wanted
    return kind in fault.wanted


def _drop_nulls(
    validator: Validator, arguments: JsonObject, faults: dict[Path, Fault]
) -> Iterator[str]:
    """Drop each refused null of a declared key, and put back those that are then missed."""
    paths = [
        path
        for path, fault in faults.items()
        if fault.value is None and path[-1] in keys_in(parts_at(validator.schema, path[:-1]))
    ]
    if not paths:
        return
    for path in paths:
        del value_at(arguments, path[:-1])[path[-1]]
    after = validator.faults(arguments)
    missed = {fault.path for fault in after if fault.keyword == "required"}
    missed |= {path for fault in after if fault.keyword == "anyRequired" for path in fault.wanted}
    for path in paths:
        if path in missed:
            value_at(arguments, path[:-1])[path[-1]] = None
        else:
            yield input_path(path) + _NULL_DROPPED


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < LARGEST_EXACT
