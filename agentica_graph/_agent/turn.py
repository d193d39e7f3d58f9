"""What one message led to."""

from collections.abc import Sequence
from typing import Any, overload

from .._base.displayed import Displayed
from .._base.jsonvalue import JsonObject
from .._calls.approval import PendingCall
from .._data.histories import AssistantMessage, Describe, History
from .._runtime.visit import Visit


class Turn(Displayed, Sequence[History]):
    """The new histories of a turn, in order. `pending` lists the calls that it paused for."""

    def __init__(
        self,
        histories: Sequence[History],
        visits: Sequence[Visit],
        graph: Any,
        pending: Sequence[PendingCall] = (),
        next_nodes: tuple[str, ...] = (),
    ) -> None:
        self.pending = list(pending)
        self._next = next_nodes
        self._histories = list(histories)
        self._visits = visits
        self._graph = graph

    @property
    def text(self) -> str:
        """The answer. Remarks that the model made on its way count only if there is no other."""
        said = [each for each in self if isinstance(each, AssistantMessage | Describe)]
        answers = [each for each in said if not getattr(each, "interim", False)]
        return "\n\n".join(each.text for each in answers or said)

    def to_json(self) -> list[JsonObject]:
        return [history.to_json() for history in self]

    @overload
    def __getitem__(self, index: int) -> History: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[History]: ...
    def __getitem__(self, index: int | slice) -> History | Sequence[History]:
        return self._histories[index]

    def __len__(self) -> int:
        return len(self._histories)

    def __repr__(self) -> str:
        pending = f", pending={self.pending!r}" if self.pending else ""
        return f"Turn({self._histories!r}{pending})"
