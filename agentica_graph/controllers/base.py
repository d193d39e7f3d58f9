"""A controller: a named set of operations."""

from collections.abc import Iterable, Sequence
from typing import Self

from ..concurrency import run_sync
from ..errors import ConfigurationError
from ..operations import Operation


class Controller:
    """A named set of operations. The name must be unique within an agent."""

    def __init__(self, name: str, operations: Iterable[Operation]) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ConfigurationError(
                f"A controller's first argument is its name, such as 'shop', not {name!r}."
            )
        self.name = name
        self.operations = operations

    @property
    def operations(self) -> Sequence[Operation]:
        """The operations. Assign new ones, and every agent offers them from its next step."""
        return self._operations

    @operations.setter
    def operations(self, operations: Iterable[Operation]) -> None:
        named: dict[str, Operation] = {}
        for operation in operations:
            if not isinstance(operation, Operation):
                raise ConfigurationError(
                    f"Controller {self.name!r} takes Operation objects, not {operation!r}. "
                    "For plain functions use ClassController."
                )
            if operation.function in named:
                raise ConfigurationError(
                    f"Controller {self.name!r} has two functions named {operation.function!r}. "
                    "Rename one, or move it to another controller."
                )
            named[operation.function] = operation.named(operation.name, self.name)
        self._operations = tuple(named.values())

    async def aclose(self) -> None:
        """End connections and child processes. A later call opens them again."""

    def close(self) -> None:
        run_sync(self.aclose())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {len(self.operations)} operations>"
