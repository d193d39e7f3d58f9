"""A module for each library. Its `build` gives a function that opens a conversation by name.

A conversation takes the user's message, and gives the text that was streamed to the application.
"""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import NamedTuple

from ..functions import Function, Setup

MODEL = "scripted"
API_KEY = "unused"

Conversation = Callable[[str], Awaitable[str]]
Open = Callable[[str], Conversation]


class Build(NamedTuple):
    setup: Setup
    functions: list[Function]
    url: str
    database: str
    stack: AsyncExitStack
