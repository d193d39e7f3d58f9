"""Decide which of the model's text is for the user, as it streams.

Reasoning in `<think>` tags is not, nor is an opening echo of our time stamp. Nor is a call written
as text, or a later stamp, so whatever may be the start of one is held back until the reply ends.

Where a chat template writes the opening `<think>` itself, the reasoning cannot be known as it
streams, and is only kept out of the saved answer.

After a broken stream, the retry shows only what follows the text that the user has seen. The
history holds only the complete reply.
"""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from operator import eq

from .clock import STAMP_START
from .exchange import Tool
from .stray_calls import CALL_TAGS

_OPEN, _CLOSE = "<think>", "</think>"
_THOUGHT = re.compile(rf"\s*{_OPEN}.*?(?:{_CLOSE}|\Z)\s*|.*?\n{_CLOSE}\n\s*", re.DOTALL)
_STAMP = re.compile(rf"(?:\s*{re.escape(STAMP_START)}[^\]]*\]?\s*)*")
_ENDS_OF_ASIDES = {_OPEN: _CLOSE, STAMP_START: "]"}
_OBJECTS = ('{"name"', '{"function"', '{"type":"function"', '{"arguments"', '{"parameters"')
_JSON_STARTS = tuple(
    f"{fence}{bracket}{start}"
    for fence in ("", "```", "```json")
    for bracket in ("", "[")
    for start in (*_OBJECTS, "{'name'")
)
_SUSPECT = re.compile(r"[<\[{`]")
_LOOKAHEAD = 80
_SENTENCE = re.compile(r".*(?:[.!?]\s|\n)", re.DOTALL)


def split_thought(text: str) -> tuple[str, str]:
    """The reasoning at the start of a text, with its tags, and the rest."""
    thought = _THOUGHT.match(text) if "think>" in text else None
    return (thought[0], text[thought.end() :]) if thought else ("", text)


def without_stamp(text: str) -> str:
    return _STAMP.sub("", text, count=1)


def before_next_stamp(text: str) -> str:
    """A model that begins a line with our stamp goes on to invent later messages and results."""
    own, stamp, _ = text.partition(f"\n{STAMP_START}")
    return own.rstrip() if stamp else text


class Words:
    """The text of one reply, over all attempts at it. Nothing is shown twice."""

    def __init__(self, show: Callable[[str], None], tools: Sequence[Tool]) -> None:
        self._show = show
        in_python = (f"[{tool.name}(" for tool in tools)
        stamp = STAMP_START.replace(" ", "")
        self._starts = (stamp, *CALL_TAGS, *(_JSON_STARTS if tools else ()), *in_python)
        self._shown: list[str] = []
        self._repeat, self._repeated = "", 0
        self.restart()

    def restart(self) -> None:
        """Begin an attempt. What it repeats of the one that broke is not shown again."""
        self._repeat = "".join(self._shown) + self._repeat[self._repeated :]
        self._repeated, self._shown = 0, []
        self._waiting = self._end_of_aside = ""
        self._state = "start"

    def add(self, text: str) -> None:
        if self._state == "words" and not self._waiting and not _SUSPECT.search(text):
            self._emit(text)
        elif self._state != "held":
            self._waiting += text
            self._advance()

    def finish(self, text: str) -> None:
        """Show what was held back of the reply's final text."""
        shown = "".join(self._shown)
        if (text := text.lstrip()).startswith(shown) and text != shown:
            self._emit(text[len(shown) :])

    def _advance(self) -> None:
        if self._state == "start":
            self._waiting = self._waiting.lstrip()
            if start := next(filter(self._waiting.startswith, _ENDS_OF_ASIDES), None):
                self._state, self._end_of_aside = "aside", _ENDS_OF_ASIDES[start]
            elif not any(start.startswith(self._waiting) for start in _ENDS_OF_ASIDES):
                self._state = "words"
        if self._state == "aside":
            _, closed, rest = self._waiting.partition(self._end_of_aside)
            self._waiting = rest if closed else self._waiting[-len(self._end_of_aside) :]
            if closed:
                self._state = "start"
                self._advance()
        elif self._state == "words":
            self._emit_until_call()

    def _emit_until_call(self) -> None:
        text, end = self._waiting, len(self._waiting)
        for suspect in _SUSPECT.finditer(text):
            start = "".join(text[suspect.start() : suspect.start() + _LOOKAHEAD].split())
            if start.startswith(self._starts):
                self._state = "held"
            may_grow = len(text) - suspect.start() < _LOOKAHEAD
            if self._state == "held" or (
                may_grow and any(marker.startswith(start) for marker in self._starts)
            ):
                end = suspect.start()
                break
        self._waiting = text[end:]
        if end:
            self._emit(text[:end])

    def _emit(self, text: str) -> None:
        self._shown.append(text)
        if self._repeat.startswith(text, self._repeated):
            self._repeated += len(text)
            return
        rest, self._repeat, self._repeated = self._repeat[self._repeated :], "", 0
        if text.startswith(rest):
            self._show(text[len(rest) :])
        else:
            # Words cannot be taken back. The new wording follows, from the start of its sentence.
            whole = "".join(self._shown)
            agreed = len(whole) - len(text) + sum(takewhile(bool, map(eq, text, rest)))
            sentences = _SENTENCE.match(whole, 0, agreed)
            self._show(f" …\n\n{whole[sentences.end() if sentences else 0 :]}")
