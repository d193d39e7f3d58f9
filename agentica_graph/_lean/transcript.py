"""What a request shows of a conversation. It follows from the stored histories alone.

Later histories only add to it, so each request begins with the one before, in any process.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import countOf, itemgetter
from typing import Self

from .._data.config import Limits
from .._data.histories import StoredHistory
from .._model.budget import with_files_as_text
from .._model.clock import FUNCTIONS_END
from .._model.results import json_text
from .._model.truncating import ends_of, truncated
from .results import old_result_text, result_limit, result_text
from .toolset import Toolset

_OLD_ARGUMENT_BYTES = 1000
FUNCTIONS_HEADING = "Functions:\n"
# Without it, a small model often writes its call between these same tags, as text.
_HOW_TO_CALL = "To run one, call callFunction with its name and arguments.\n"
REASONING = ("assistant", "vendor_fields")


@dataclass(frozen=True)
class Window:
    """A conversation as its latest compaction left it. The numbers are places in `histories`."""

    histories: Sequence[StoredHistory]
    summary: str = ""
    since: int = 0
    whole_since: int = 0
    compacted_at: int = 0
    result_bytes: int | None = None
    lost_results: int = 0  # those of a start that was not restored

    @classmethod
    def of(cls, histories: Sequence[StoredHistory]) -> Self:
        places = range(len(histories) - 1, -1, -1)
        at = next((place for place in places if histories[place]["type"] == "compaction"), None)
        if at is None:
            return cls(histories)
        latest = histories[at]
        whole_since = _place_of(latest["whole_since"], histories, at)
        since = _place_of(latest["since"], histories, whole_since)
        lost = max(0, latest["results"] - count_results(histories[:at]))
        most_bytes = latest.get("result_bytes")
        return cls(histories, latest["summary"], since, whole_since, at, most_bytes, lost)

    @property
    def results(self) -> dict[str, StoredHistory]:
        """By the ids that the model knows them by."""
        executes = (history for history in self.histories if history["type"] == "execute")
        return {f"r{number}": done for number, done in enumerate(executes, self.lost_results + 1)}

    @property
    def notes(self) -> str:
        """The notes that the model can still see, each from the start of a line."""
        whole = range(self.whole_since, len(self.histories))
        places = (place for place in whole if self.histories[place]["type"] == "note")
        return "".join(f"\n{self.note_at(place)}" for place in places)

    def note_at(self, place: int) -> str:
        text = self.histories[place]["text"]
        most_bytes = self.result_bytes if place < self.compacted_at else None
        return ends_of(text, most_bytes) if most_bytes else text

    def limit_at(self, place: int, limits: Limits) -> int:
        """The most bytes that are shown of the result at a place."""
        return (place < self.compacted_at and self.result_bytes) or result_limit(limits)


def count_results(histories: Sequence[StoredHistory]) -> int:
    return countOf(map(itemgetter("type"), histories), "execute")


def _place_of(history_id: str, histories: Sequence[StoredHistory], last: int) -> int:
    """A conversation may have been restored without its start."""
    return next((at for at in range(last, -1, -1) if histories[at]["id"] == history_id), 0)


def transcript(window: Window, toolset: Toolset, limits: Limits) -> list[StoredHistory]:
    """The histories for a request, with each result as the note that answers its call."""
    shown = _with_functions_first(_shown(window, toolset, limits))
    first = next((at for at, entry in enumerate(shown) if entry["type"] == "userMessage"), None)
    if window.summary and first is not None:
        summary = f"[Not from the user. A summary of the earlier turns:\n{window.summary}]"
        contents = [{"type": "text", "text": summary}, *shown[first]["contents"]]
        shown[first] = {**shown[first], "contents": contents}
    return shown


def _with_functions_first(histories: Iterable[StoredHistory]) -> list[StoredHistory]:
    """The functions that were found for a message go in front of it, between tags.

    As a note in brackets after it, a small model answers in brackets too, and makes no call.
    """
    shown: list[StoredHistory] = []
    for history in histories:
        is_note = history["type"] == "note" and "call" not in history
        follows_message = bool(shown) and shown[-1]["type"] == "userMessage"
        if is_note and follows_message and history["text"].startswith(FUNCTIONS_HEADING):
            functions = history["text"].removeprefix(FUNCTIONS_HEADING)
            text = f"<functions>\n{functions}{_HOW_TO_CALL}{FUNCTIONS_END}"
            contents = [{"type": "text", "text": text}, *shown[-1]["contents"]]
            shown[-1] = {**shown[-1], "contents": contents}
        else:
            shown.append(history)
    return shown


def _shown(window: Window, toolset: Toolset, limits: Limits) -> Iterator[StoredHistory]:
    gone = window.histories[: window.since]
    yield from [history for history in gone if history["type"] == "systemMessage"]
    number, has_begun = window.lost_results + count_results(gone), False
    for place, history in enumerate(window.histories[window.since :], window.since):
        kind, is_old = history["type"], place < window.whole_since
        number += kind == "execute"
        if kind == "systemMessage":
            # Joining the system prompt would change the start of the request.
            yield {**history, "type": "note"} if has_begun and not is_old else history
        elif kind == "userMessage":
            has_begun = True
            yield with_files_as_text(history)
        elif kind == "execute":
            if is_old:
                text = old_result_text(history, number)
            else:
                text = result_text(history, number, window.limit_at(place, limits))
            call = toolset.written(history["operation"]["name"], arguments_text(history, is_old))
            answer: StoredHistory = {**history, "type": "note", "call": call, "text": text}
            yield _without_reasoning(answer) if is_old else answer
        elif kind == "note" and not is_old:
            yield {**history, "text": window.note_at(place)}
        elif kind in ("assistantMessage", "describe"):
            yield _without_reasoning(history) if is_old else history


def arguments_text(execute: StoredHistory, is_old: bool) -> str:
    text = json_text(execute["arguments"])
    if is_old and len(text) > _OLD_ARGUMENT_BYTES:
        cut = truncated(execute["arguments"], _OLD_ARGUMENT_BYTES)
        return json_text(cut) if isinstance(cut, dict) else "{}"
    return text


def _without_reasoning(history: StoredHistory) -> StoredHistory:
    """It is billed as input, and no provider checks that of an old turn."""
    if history.keys().isdisjoint(REASONING):
        return history
    return {**history, "assistant": {}, "vendor_fields": {}}
