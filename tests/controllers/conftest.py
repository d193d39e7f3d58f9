import pytest

from .server import build, serving


@pytest.fixture(scope="session")
def mcp_url():
    with serving(build().streamable_http_app()) as address:
        yield f"{address}/mcp"


@pytest.fixture(scope="session")
def sse_url():
    with serving(build().sse_app()) as address:
        yield f"{address}/sse"
