"""A scenario: what a user says, and what should follow."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .._data.content import UserContent, check_not_empty, text_of, to_contents
from .expectations import Expectation, expectation_of


@dataclass(frozen=True)
class Message:
    prompt: UserContent
    expect: Expectation | None
    only: bool

    @property
    def text(self) -> str:
        return text_of(to_contents(self.prompt))


class Scenario:
    """A message to the agent, and the calls that it should lead to. `then` adds more messages.

    Args:
        expect: A function's name, `Called`, `NotCalled`, `InOrder`, `AllOf` or `AnyOf`. With none,
            this turn's calls count toward the next expectation.
        only: Whether any other call is a failure.
        name: For the report. By default its messages.
        context: The `context=` of each turn.
    """

    def __init__(
        self,
        prompt: UserContent,
        expect: Expectation | str | None = None,
        *,
        only: bool = False,
        name: str | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self.messages: tuple[Message, ...] = (_message(prompt, expect, only),)
        self.context = context
        self._name = name

    @property
    def name(self) -> str:
        """What reports call it: the name that it was given, or else its messages."""
        return self._name or " / ".join(message.text for message in self.messages)

    def then(
        self, prompt: UserContent, expect: Expectation | str | None = None, *, only: bool = False
    ) -> Self:
        """A copy with one more message."""
        longer = copy.copy(self)
        longer.messages = (*self.messages, _message(prompt, expect, only))
        return longer

    def __repr__(self) -> str:
        return f"Scenario({self.name!r})"


def _message(prompt: UserContent, expect: Expectation | str | None, only: bool) -> Message:
    check_not_empty(to_contents(prompt))
    return Message(prompt, None if expect is None else expectation_of(expect), only)
