from contextlib import AsyncExitStack

import pytest

from deploy.stack import POSTGRES, SERVING
from tests.serving.fleet import running_fleet

# Failover in seconds. Aegra's defaults take up to 45.
QUICK_FAILOVER = {
    "LEASE_DURATION_SECONDS": "7",
    "HEARTBEAT_INTERVAL_SECONDS": "1",
    "REAPER_INTERVAL_SECONDS": "1",
}


@pytest.fixture(scope="session")
def aegra():
    if not POSTGRES.is_dir() or not (SERVING.parent / "stamp").exists():
        pytest.skip("Postgres, Redis and Aegra are not installed: run `make tools`")


@pytest.fixture(scope="module")
def fleet(aegra):
    with running_fleet(**QUICK_FAILOVER) as fleet:
        yield fleet


@pytest.fixture
async def connect(fleet):
    """`connect(url, user)` gives a client that is closed when the test ends."""
    async with AsyncExitStack() as clients:

        def connect(url, user="ada"):
            client = fleet.client(url, user)
            clients.push_async_callback(client.aclose)
            return client

        yield connect
