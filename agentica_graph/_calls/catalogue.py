"""All the operations of an agent, under the names that the model sees."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._base.errors import ConfigurationError
from .._data.operations import Operation, tool_name, with_suffix
from .._model.internal_tools import INTERNAL_NAMES
from .._schema.validation import validator_for
from ..controllers.base import Controller

_CATALOGUES_KEPT = 64


class Catalogue:
    """The operations at one moment."""

    def __init__(self, groups: Sequence[Sequence[Operation]]) -> None:
        self.groups = groups
        self.operations = _named([operation for group in groups for operation in group])
        self._by_name = {operation.name: operation for operation in self.operations}
        self._by_identity = {(one.controller, one.function): one for one in self.operations}

    def check_schemas(self) -> None:
        """Other schemas come from outside: a flaw there costs only that function's calls."""
        for operation in self.operations:
            if operation.protocol == "class":
                validator_for(operation)

    def named(self, name: str) -> Operation | None:
        return self._by_name.get(name)

    def find(self, reference: Mapping[str, Any]) -> Operation | None:
        """The operation that a history or a stack entry refers to, if it still exists."""
        if reference.get("controller") and "function" in reference:
            return self._by_identity.get((reference["controller"], reference["function"]))
        return self._by_name.get(reference.get("name", ""))


class Controllers:
    """An agent's controllers. Their operations may change, and may differ from user to user."""

    def __init__(self, controllers: Iterable[Controller]) -> None:
        self._controllers = _checked(controllers)
        # A server makes an agent for each conversation, so agents with the same controllers share
        # their catalogues. The first controller holds them, and they go when it does.
        self._catalogues: dict[tuple[int, ...], Catalogue] = (
            self._controllers[0].catalogues if self._controllers else {}
        )
        self.catalogue().check_schemas()

    def __iter__(self) -> Iterator[Controller]:
        return iter(self._controllers)

    def catalogue(self) -> Catalogue:
        groups = [controller.operations for controller in self._controllers]
        key = tuple(map(id, groups))  # safe, as each catalogue keeps its groups alive
        if (catalogue := self._catalogues.get(key)) is None:
            if len(self._catalogues) >= _CATALOGUES_KEPT:
                self._catalogues.clear()
            catalogue = self._catalogues[key] = Catalogue(groups)
        return catalogue


def no_such_function(name: str, known: Sequence[str]) -> str:
    """Say that a name is wrong, and which one may have been meant."""
    nearest = difflib.get_close_matches(name[:200], known, n=3)
    if nearest:
        return f"There is no function {name!r}. Did you mean {' or '.join(nearest)}?"
    choices = f" Choose from {', '.join(known)}." if 0 < len(known) <= 20 else ""
    return f"There is no function {name!r}.{choices}"


def _checked(controllers: Iterable[Controller]) -> tuple[Controller, ...]:
    if not isinstance(controllers, Iterable):
        raise ConfigurationError("Pass the controllers as a list: `[controller]`.")
    controllers = tuple(controllers)
    for controller in controllers:
        if not isinstance(controller, Controller):
            raise ConfigurationError(
                f"{controller!r} is not a controller. Wrap an object or a list of functions: "
                "`ClassController('name', ...)`."
            )
    for name, count in Counter(controller.name for controller in controllers).items():
        if count > 1:
            raise ConfigurationError(f"{count} controllers are named {name!r}. Rename all but one.")
    return controllers


def _named(operations: Sequence[Operation]) -> tuple[Operation, ...]:
    """Only names that clash change: first by the controller's name, then by a suffix."""
    plain = [tool_name(operation.function) for operation in operations]
    counts = Counter([*plain, *INTERNAL_NAMES])
    prefixed = [
        tool_name(f"{operation.controller}_{operation.function}") if counts[name] > 1 else name
        for operation, name in zip(operations, plain, strict=True)
    ]
    counts = Counter(prefixed)
    return tuple(
        operation.named(
            with_suffix(name, f"{operation.controller} {operation.function}")
            if counts[name] > 1 and name != operation.function
            else name,
            operation.controller,
        )
        for operation, name in zip(operations, prefixed, strict=True)
    )
