"""Connection pools for model requests, shared by all agents of a process."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, partial

import httpx2
import openai

from ..._base.concurrency import LoopLocal

# A pool looks at all its connections for each request, so several small ones cost far less than
# one that is large.
_REQUESTS_A_POOL = 32

_certificates = cache(httpx2.create_ssl_context)  # loading them takes longer than a turn


class _Pools(AsyncExitStack):
    """The pools of one event loop."""

    def __init__(self, proxy: str | None) -> None:
        super().__init__()
        self._proxy = proxy
        self.in_flight: Counter[httpx2.AsyncClient] = Counter()

    def with_room(self) -> httpx2.AsyncClient:
        for pool, requests in self.in_flight.items():
            if requests < _REQUESTS_A_POOL:
                return pool
        pool = openai.DefaultAsyncHttpxClient(proxy=self._proxy, verify=_certificates())
        self.push_async_callback(pool.aclose)
        return pool


@cache
def _pools(proxy: str | None) -> LoopLocal[_Pools]:
    return LoopLocal(partial(_Pools, proxy))


@asynccontextmanager
async def borrowed_pool(proxy: str | None) -> AsyncIterator[httpx2.AsyncClient]:
    """A pool of the running loop, for one request."""
    pools = await _pools(proxy).get()
    pool = pools.with_room()
    pools.in_flight[pool] += 1
    try:
        yield pool
    finally:
        pools.in_flight[pool] -= 1
