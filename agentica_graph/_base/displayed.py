"""Rich displays in notebooks. The drawing code is imported only when a notebook asks for it."""

from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


class Displayed:
    def _repr_mimebundle_(self, **_: object) -> Any:
        return import_module("agentica_graph.display").mimebundle(self)


class DisplayedList(Displayed, list[T]):
    """A list of histories or operations, which a notebook shows as one table."""
