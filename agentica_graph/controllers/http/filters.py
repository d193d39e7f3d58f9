"""Choose operations by tag, method and path."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from http import HTTPMethod

from ..._base.errors import ConfigurationError
from ..._data.operations import Operation

_CHOICES_SHOWN = 40


def matching(
    operations: list[Operation],
    tags: Collection[str] | None,
    methods: Collection[str] | None,
    paths: Collection[str] | None,
) -> list[Operation]:
    """The operations that pass every filter given. A value that matches nothing is a typo."""
    all_tags = {tag for operation in operations for tag in operation.tags}
    all_methods = {*HTTPMethod, *(operation.method or "" for operation in operations)}
    all_paths = {operation.path or "" for operation in operations}
    if tags is not None:
        wanted = _matches("tags", tags, all_tags)
        operations = [operation for operation in operations if wanted.intersection(operation.tags)]
    if methods is not None:
        wanted = _matches("methods", methods, all_methods)
        operations = [operation for operation in operations if operation.method in wanted]
    if paths is not None:
        wanted = _matches("paths", paths, all_paths)
        operations = [operation for operation in operations if operation.path in wanted]
    return operations


def _matches(option: str, patterns: Collection[str], known: set[str]) -> set[str]:
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        pattern = pattern.upper() if option == "methods" else pattern
        hits = {name for name in known if name == pattern or fnmatchcase(name, pattern)}
        if not hits:
            raise ConfigurationError(
                f"{option}= has {pattern!r}, which matches no operation. "
                f"Choose from: {', '.join(sorted(known)[:_CHOICES_SHOWN]) or 'nothing'}."
            )
        found |= hits
    return found
