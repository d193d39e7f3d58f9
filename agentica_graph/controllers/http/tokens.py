"""Keep access tokens, and share each fetch among the calls that wait for it."""

import asyncio
import threading
import time
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass, field

import httpx

from ..._base.concurrency import has_waiting_caller
from .connection import Connection
from .credentials import Grant, TokenRequest
from .token_requests import TOKEN_SECONDS, Token, TokenRequestFailed, fetch_token

MOST_TOKENS = 1024

# Calls come from any thread. Re-entrant, since garbage collection may end an abandoned fetch.
_lock = threading.RLock()


@dataclass
class _Fetch:
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    # A token, the cause of a failure, or None if the call that fetched was cancelled.
    outcome: Future[Token | str | None] = field(default_factory=Future)

    def __post_init__(self) -> None:
        self.outcome.set_running_or_notify_cancel()  # Now no waiter can cancel it for the others.

    def is_worth_waiting_for(self) -> bool:
        if self.loop is asyncio.get_running_loop():
            return True
        # A sync call may be blocking the very loop that fetches.
        return self.loop.is_running() and not has_waiting_caller()


class Tokens:
    """The tokens of one controller. Each serves only the very request that it was given for."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._kept: OrderedDict[TokenRequest, Token] = OrderedDict()
        self._fetches: dict[TokenRequest, _Fetch] = {}

    async def get(self, request: TokenRequest, refused: Token | None = None) -> Token:
        """A current token other than `refused`, which another call may have replaced already."""
        outcome = None
        while outcome is None:
            with _lock:
                if kept := self._kept.get(request):
                    self._kept.move_to_end(request)
                    if kept is refused:
                        kept.renew_at = 0
                    if time.monotonic() < kept.renew_at:
                        return kept
                fetch = self._fetches.get(request)
                if fetch and fetch.is_worth_waiting_for():
                    waiting = _outcome_of(fetch)
                else:
                    fetch = self._fetches[request] = _Fetch()
                    waiting = self._fetch(request, fetch, kept)
            outcome = await waiting
        if isinstance(outcome, str):
            place = Grant(request.route).shown(httpx.URL(request.url))
            raise TokenRequestFailed(
                f"The token request to {place} failed: {outcome}. The call was not carried out."
            )
        return outcome

    async def _fetch(self, request: TokenRequest, fetch: _Fetch, old: Token | None) -> Token | str:
        outcome = None
        try:
            outcome = await fetch_token(self._connection, request, old.login if old else None)
            return outcome
        finally:
            with _lock:
                if self._fetches.get(request) is fetch:
                    del self._fetches[request]
                if isinstance(outcome, Token):
                    self._kept[request] = outcome
                    if len(self._kept) > MOST_TOKENS:
                        self._kept.popitem(last=False)
            fetch.outcome.set_result(outcome)


async def _outcome_of(fetch: _Fetch) -> Token | str | None:
    try:
        return await asyncio.wait_for(asyncio.wrap_future(fetch.outcome), TOKEN_SECONDS)
    except TimeoutError:
        return "it timed out"
