"""The stack of deploy/, around the bank, and the real client's ways of using it."""

import asyncio
import json
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from langgraph_sdk import get_client

from deploy.stack import Stack
from tests.serving.bank import open_bank, teller

ROOT = Path(__file__).parents[2]


class Fleet(Stack):
    """Serves the example as `agent`, and as `unattended` without approvals."""

    def __init__(self, folder, bank, settings):
        config = json.loads(
            (ROOT / "deploy/aegra.json").read_text().replace("./", f"{ROOT}/deploy/")
        )
        config["graphs"]["unattended"] = f"{ROOT}/tests/serving/graphs.py:unattended"
        (folder / "aegra.json").write_text(json.dumps({**config, "dependencies": [str(ROOT)]}))
        super().__init__(folder, {**settings, "AEGRA_CONFIG": str(folder / "aegra.json")})
        self.bank = bank
        self.token_for = cache(self.token_for)

    def client(self, url, user="ada"):
        headers = {"Authorization": f"Bearer {self.token_for(user)}"}
        return get_client(url=url, api_key=None, headers=headers)


@contextmanager
def running_fleet(model=teller, **settings):
    with TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # Postgres may run as another user
        with (
            open_bank(folder, model) as (bank, wiring),
            Fleet(folder, bank, wiring | settings) as fleet,
        ):
            yield fleet


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


async def new_thread(client):
    return (await client.threads.create())["thread_id"]


async def run(client, thread, input=None, graph="agent", **options):
    """Every part of a run's stream."""
    return [part async for part in client.runs.stream(thread, graph, input=input, **options)]


async def status_of_run(client, thread, input, graph="agent"):
    """How a run ended, from its record, which a stream that starts late can miss."""
    started = await client.runs.create(thread, graph, input=input)
    async with asyncio.timeout(30):
        await client.runs.join(thread, started["run_id"])
    return (await client.runs.get(thread, started["run_id"]))["status"]


async def transcript(client, thread):
    state = await client.threads.get_state(thread)
    return [message["content"] for message in state["values"]["messages"]]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)
