"""Reduce a validator's errors to those that matter: of a union, only the branch that was meant."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jsonschema_rs import ValidationError
from jsonschema_rs import ValidationErrorKind as Kind

from .walk import Path

_MISSING_OR_EXTRA = ("required", "extra")


@dataclass(frozen=True)
class Fault:
    """One thing wrong with a value.

    Attributes:
        keyword: The schema's keyword, or "extra" for a key that is not allowed.
        wanted: The keyword's value: types, options or a limit.
        within: Where a union's branch was chosen: the place in the value, and in the schema.
        sure: False if it depends on which of several fitting branches was meant.
    """

    path: Path
    keyword: str
    wanted: Any
    value: Any
    within: tuple[Path, Path] | None = None
    sure: bool = True


def faults_in(errors: Iterable[ValidationError], arguments: Any) -> list[Fault]:
    return [fault for error in errors for fault in _faults(error, arguments)]


def _faults(error: ValidationError, arguments: Any) -> list[Fault]:
    path, value = _locate(error, arguments)
    kind = error.kind
    match kind:
        case Kind.AnyOf() | Kind.OneOfNotValid():
            branches = [faults_in(errors, arguments) for errors in kind.context]
            return _choose_branch(path, value, tuple(error.schema_path), branches)
        case Kind.OneOfMultipleValid():
            return [Fault(path, "oneOf", None, value)]
        case Kind.Required():
            return [Fault((*path, kind.property), "required", None, None)]
        case Kind.AdditionalProperties() | Kind.UnevaluatedProperties():
            return [Fault((*path, key), "extra", None, value[key]) for key in kind.unexpected]
        case Kind.Constant():
            return [Fault(path, "enum", [kind.expected_value], value)]
        case Kind.PropertyNames():
            key = str(kind.error.instance)
            return [Fault((*path, key), "propertyNames", faults_in([kind.error], key), key)]
    return [Fault(path, kind.name, next(iter(kind.as_dict().values()), None), value)]


def _locate(error: ValidationError, arguments: Any) -> tuple[Path, Any]:
    """The validator's path leaves out an empty key, and has a number for a key of digits."""
    first, *others = places = list(_candidate_places(error.instance_path, (), arguments))
    return next((place for place in places if others and place[1] == error.instance), first)


def _candidate_places(
    steps: Sequence[str | int], path: Path, value: Any
) -> Iterator[tuple[Path, Any]]:
    keys: list[Any] = []
    if not steps:
        yield path, value
    elif isinstance(value, list):
        keys = [step for step in steps[:1] if isinstance(step, int) and step < len(value)]
    elif isinstance(value, dict) and isinstance(steps[0], int):
        keys = [key for key in value if key and key.lstrip("+0") == str(steps[0]).lstrip("0")]
    elif isinstance(value, dict) and steps[0] in value:
        keys = [steps[0]]
    for key in keys:
        yield from _candidate_places(steps[1:], (*path, key), value[key])
    if isinstance(value, dict) and "" in value:
        yield from _candidate_places(steps, (*path, ""), value[""])


def _choose_branch(path: Path, value: Any, union: Path, branches: list[list[Fault]]) -> list[Fault]:
    """Rule out branches by type, then by discriminator, then by keys; take the nearest left."""
    branches = [
        [replace(fault, within=fault.within or (path, (*union, index))) for fault in faults]
        for index, faults in enumerate(branches)
    ]
    fitting = [branch for branch in branches if not _wanted_at(branch, path, "type", "falseSchema")]
    if not fitting:
        types = [name for branch in branches for name in _wanted_at(branch, path, "type")]
        return [Fault(path, "type", list(dict.fromkeys(types)), value)]
    for place in (path, *_discriminators(fitting, path)):
        matching = [branch for branch in fitting if not _wanted_at(branch, place, "enum")]
        if not matching and len(fitting) > 1:
            options = [option for branch in fitting for option in _wanted_at(branch, place, "enum")]
            distinct = list({repr(option): option for option in options}.values())
            return [Fault(place, "enum", distinct, value if place == path else value[place[-1]])]
        fitting = matching or fitting
    fitting = [branch for branch in fitting if not _count_wrong_keys(branch, path)] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if all(len(branch) == 1 and branch[0].keyword == "required" for branch in fitting):
        paths = list(dict.fromkeys(branch[0].path for branch in fitting))
        if len(paths) > 1:
            return [Fault(path, "anyRequired", paths, value)]
    nearest = min(fitting, key=lambda branch: (_count_wrong_keys(branch, path), len(branch)))
    return [
        # What all branches lack, such as a discriminator, is not a matter of one of them.
        replace(fault, within=None)
        if all(_has_fault(branch, fault) for branch in fitting)
        else replace(fault, sure=False)
        for fault in nearest
    ]


def _wanted_at(faults: Sequence[Fault], path: Path, *keywords: str) -> list[Any]:
    """What the faults of these keywords want at one place."""
    found = (fault for fault in faults if fault.path == path and fault.keyword in keywords)
    return [wanted for fault in found for wanted in fault.wanted or ["nothing"]]


def _discriminators(branches: Sequence[Sequence[Fault]], path: Path) -> list[Path]:
    """The members that act as discriminators: some branch allows them just one value."""
    tags = [
        fault.path
        for faults in branches
        for fault in faults
        if fault.keyword == "enum" and fault.path[:-1] == path and fault.path != path
        if len(fault.wanted) == 1
    ]
    return sorted(dict.fromkeys(tags), key=tags.count, reverse=True)


def _count_wrong_keys(faults: Sequence[Fault], path: Path) -> int:
    return sum(fault.keyword in _MISSING_OR_EXTRA and fault.path[:-1] == path for fault in faults)


def _has_fault(faults: Sequence[Fault], fault: Fault) -> bool:
    gist = (fault.path, fault.keyword, fault.wanted)
    return any((other.path, other.keyword, other.wanted) == gist for other in faults)
