"""Values that differ from run to run, such as each user's token."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..errors import ConfigurationError

_run_context: ContextVar[Mapping[str, Any] | None] = ContextVar("run_context", default=None)


@dataclass(frozen=True)
class FromContext:
    """Stands for `context[key]` of the run that makes the call.

    With a template the value is put in its `{}`: `FromContext("token", "Bearer {}")`.
    """

    key: str
    template: str | None = None

    def resolve(self) -> Any:
        context = run_context()
        if self.key not in context:
            raise ConfigurationError(
                f"This run has no {self.key!r} in its context. "
                f"Pass context={{{self.key!r}: ...}} with the message."
            )
        value = context[self.key]
        return value if self.template is None else self.template.replace("{}", str(value))


def run_context() -> Mapping[str, Any]:
    """The `context=` of the run that is checking or making a call."""
    return _run_context.get() or {}


@contextmanager
def using_context(context: Mapping[str, Any] | None) -> Iterator[None]:
    token = _run_context.set(context)
    try:
        yield
    finally:
        _run_context.reset(token)
