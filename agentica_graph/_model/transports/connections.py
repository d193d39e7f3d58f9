"""HTTP clients for a request, from any event loop."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from typing import Any

import httpx2

from ..._base.concurrency import belongs_to_this_loop, call_function, iterate_in_thread
from .pools import borrowed_pool

# The wait for a reply is bounded by the vendor, which keep-alive bytes do not fool.
CONNECT_TIMEOUT = (10, None, None, None)
# They describe the bytes as they were sent, and not as a client hands them on.
_FRAMING = ("content-length", "content-encoding", "transfer-encoding")


def borrowed_client(
    asynchronous: Any = None, synchronous: Any = None, proxy: str | None = None
) -> AbstractAsyncContextManager[Any]:
    """The user's own client, with its proxy and certificates, or else one of our pools."""
    if proxy or not (asynchronous or synchronous):
        return borrowed_pool(proxy)
    if asynchronous and (not synchronous or belongs_to_this_loop(asynchronous)):
        return nullcontext(asynchronous)
    return httpx2.AsyncClient(transport=_InThread(synchronous))


def client_of_openai_model(model: Any) -> AbstractAsyncContextManager[Any]:
    return borrowed_client(model.http_async_client, model.http_client, model.openai_proxy)


def forwarded(client: Any, request: httpx2.Request, content: bytes) -> Any:
    """The request for another client, which may be of httpx or of httpx2."""
    headers = {name: value for name, value in request.headers.items() if name not in _FRAMING}
    built = client.build_request(request.method, str(request.url), headers=headers, content=content)
    built.extensions |= request.extensions
    return built


def passed_on(response: Any, content: AsyncIterator[bytes], **headers: str) -> httpx2.Response:
    own = {name: value for name, value in response.headers.items() if name not in _FRAMING}
    return httpx2.Response(response.status_code, headers=own | headers, content=content)


class _InThread(httpx2.AsyncBaseTransport):
    """Sends through a sync client."""

    def __init__(self, client: Any) -> None:
        self._client = client

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = forwarded(self._client, request, request.content)
        return read_in_thread(await call_function(self._client.send, sent, stream=True))


def read_in_thread(response: Any) -> httpx2.Response:
    """A sync client's open response, as an async one."""

    def pieces() -> Iterator[bytes]:
        with closing(response):
            yield from response.iter_bytes()

    return passed_on(response, iterate_in_thread(pieces()))
