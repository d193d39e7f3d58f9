"""How an agent behaves."""

import locale
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal

from .errors import ConfigurationError
from .prompts import PROMPT_NAMES, read_pack

Prompt = str | Callable[[Sequence[Any]], str]


def system_locale() -> str:
    """The system's locale as a language tag, or en-US where it names no language."""
    names = [os.environ.get(variable) for variable in ("LC_ALL", "LC_MESSAGES", "LANG")]
    name = next(filter(None, names), None) or locale.getlocale()[0] or "C"
    language = re.split(r"[.@]", name)[0]
    return "en-US" if language in ("C", "POSIX") else language.replace("_", "-")


def system_timezone() -> str:
    try:
        name = tzlocal.get_localzone_name() or "UTC"
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return "UTC"
    return name


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on one turn. Reaching one ends the turn with a message that says what was done.

    Attributes:
        rounds: Rounds of calls.
    """

    rounds: int = 25

    def __post_init__(self) -> None:
        _check_count("Limits.rounds", self.rounds, least=1)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Settings of an agent.

    Attributes:
        locale: The language to answer in, such as "ko-KR". By default the system's.
        timezone: An IANA name, such as "Asia/Seoul". By default the system's.
        retry: Attempts at a call's arguments, in all. 0 and 1 mean no correction.
        capacity: The most functions that one `select` request lists. More are split into groups.
        eliticism: Whether one more request chooses among the picks of the groups.
        until_done: Whether results go back to `call` until the model answers.
        concurrent_calls: Whether the calls of one reply run together, or one after another.
        prompts: System prompts by agent, plus "common": each a text or a function of the
            histories. Or a folder of Markdown files with those names.
    """

    locale: str = field(default_factory=system_locale)
    timezone: str = field(default_factory=system_timezone)
    retry: int = 3
    capacity: int = 100
    eliticism: bool = True
    until_done: bool = False
    concurrent_calls: bool = True
    prompts: Mapping[str, Prompt] | str | os.PathLike[str] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        _check_count("retry", self.retry, least=0)
        _check_count("capacity", self.capacity, least=1)
        _check_timezone(self.timezone)
        if not isinstance(self.limits, Limits):
            raise ConfigurationError(f"Pass limits=Limits(...), not {self.limits!r}.")
        prompts = self.prompts if isinstance(self.prompts, Mapping) else read_pack(self.prompts)
        _check_prompts(prompts)
        object.__setattr__(self, "prompts", dict(prompts))


def _check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise ConfigurationError(f"{name} must be a whole number from {least} up, not {value!r}.")


def _check_timezone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise ConfigurationError(
            f"There is no time zone {name!r}. Use an IANA name, such as 'Asia/Seoul' or 'UTC'."
        ) from None


def _check_prompts(prompts: Mapping[str, Prompt]) -> None:
    for name, prompt in prompts.items():
        if name not in PROMPT_NAMES:
            hint = " Agentica's 'execute' prompt is 'call' here." if name == "execute" else ""
            raise ConfigurationError(
                f"There is no {name!r} prompt. Choose from {', '.join(PROMPT_NAMES)}.{hint}"
            )
        if not isinstance(prompt, str) and not callable(prompt):
            raise ConfigurationError(
                f"The {name!r} prompt must be a text or a function of the histories."
            )
