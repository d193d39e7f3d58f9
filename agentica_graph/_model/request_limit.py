"""A limit on concurrent model requests, which holds across threads and event loops."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from .._base.concurrency import LoopLocal
from .._base.errors import ConfigurationError

Semaphore = int | threading.Semaphore | asyncio.Semaphore

_POLL_SECONDS = 0.005


class RequestLimit:
    def __init__(self, semaphore: Semaphore | None) -> None:
        if isinstance(semaphore, int) and semaphore > 0:
            semaphore = threading.Semaphore(semaphore)
        if not isinstance(semaphore, threading.Semaphore | asyncio.Semaphore | None):
            raise ConfigurationError(
                f"semaphore must be a number from 1 up, or a Semaphore, not {semaphore!r}."
            )
        self._semaphore = semaphore
        self._queue = LoopLocal(lambda: nullcontext(asyncio.Lock()))

    def slot(self) -> AbstractAsyncContextManager[None]:
        if isinstance(self._semaphore, threading.Semaphore):
            return self._thread_slot(self._semaphore)
        return self._semaphore or nullcontext()

    @asynccontextmanager
    async def _thread_slot(self, semaphore: threading.Semaphore) -> AsyncIterator[None]:
        # A thread's semaphore cannot be awaited, and a blocked worker cannot be cancelled.
        # So the first in line polls, and the others wait their turn.
        async with await self._queue.get():
            while not semaphore.acquire(blocking=False):
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            semaphore.release()
