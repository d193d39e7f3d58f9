"""The commands that the manual gives, as a user runs them."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from langgraph_sdk import get_client

from deploy.stack import SERVING, free_port, is_listening, start, stop
from tests.serving.bank import DONE, GREETING, open_bank
from tests.serving.fleet import ROOT, new_thread, run, saying, transcript

pytestmark = pytest.mark.integration

LANGGRAPH = ROOT / ".tools" / "langgraph-dev" / "bin" / "langgraph"
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


@contextmanager
def local_stack(folder, settings):
    """Yields the URL and the token that the command prints, and ends it with Ctrl-C."""
    command = [SERVING / "python", ROOT / "deploy/stack.py", "--port", "0", "--data", folder]
    log = folder / "command.log"
    process = start(command, log, lambda: "Ctrl-C" in log.read_text(), env=os.environ | settings)
    servers = psutil.Process(process.pid).children()
    try:
        yield re.search(r"Serving on (\S+)\nToken for me: (\S+)", log.read_text()).groups()
    finally:
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert len(servers) == 3
    assert not any(server.is_running() for server in servers)


async def test_one_command_serves_the_demo_shop_and_keeps_its_threads(aegra, tmp_path):
    with TemporaryDirectory() as name, open_bank(tmp_path) as (_, wiring):
        folder = Path(name)
        folder.chmod(0o755)  # Postgres may run as another user
        model = {key: value for key, value in wiring.items() if key.startswith("OPENAI")}
        with local_stack(folder, model) as (url, token):
            login = {"api_key": None, "headers": {"Authorization": f"Bearer {token}"}}
            async with get_client(url=url, **login) as client:
                thread = await new_thread(client)
                await run(client, thread, saying("Hi"))
        with local_stack(folder, model) as (url, _):
            async with get_client(url=url, **login) as client:
                assert await transcript(client, thread) == ["Hi", GREETING]

        assert {path.stat().st_mode & 0o777 for path in folder.glob("*.secret")} == {0o600}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"DATABASE_URL": ""}, "Set DATABASE_URL"),
        ({"AGENT_JWT_SECRET": "secret"}, "Set AGENT_JWT_SECRET"),
        ({"AEGRA_CONFIG": "misspelt.json"}, "No authentication handler"),
    ],
)
def test_an_instance_that_is_set_up_wrongly_does_not_start(fleet, tmp_path, changes, message):
    (tmp_path / "misspelt.json").write_text(json.dumps({"auth": {"path": "./atuh.py:auth"}}))

    ended = subprocess.run(
        [SERVING / "python", ROOT / "deploy/instance.py"],
        env=os.environ | fleet.settings | changes | {"PORT": "0"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert ended.returncode == 1
    assert message in ended.stderr


@pytest.mark.skipif(not LANGGRAPH.exists(), reason="`langgraph dev` is absent: run `make tools`")
async def test_langgraph_dev_chats_streams_and_pauses(tmp_path):
    # A copy, because the server keeps its threads in its working folder.
    shutil.copy(ROOT / "langgraph.json", tmp_path)
    (tmp_path / "deploy").mkdir()
    shutil.copy(ROOT / "deploy/graph.py", tmp_path / "deploy")
    port = free_port()
    command = [LANGGRAPH, "dev", "--host", "127.0.0.1", "--port", str(port)]
    with open_bank(tmp_path) as (bank, wiring):
        server = start(
            [*command, "--no-browser", "--no-reload"],
            tmp_path / "dev.log",
            lambda: is_listening(port),
            cwd=tmp_path,
            env=os.environ | OFFLINE | wiring | {"AGENT_API_TOKENS": "", "AGENT_EDITABLE": "1"},
        )
        try:
            async with get_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:
                thread = await new_thread(client)
                parts = await run(client, thread, saying("Hi"), stream_mode="messages-tuple")
                await run(client, thread, saying("Pay Ann"))
                assert not bank.payments["Ann"]
                await run(client, thread, command={"resume": True})
                said = await transcript(client, thread)

                # What Studio asks for, to draw the graph and to edit a thread.
                [agent] = await client.assistants.search()
                drawing = await client.assistants.get_graph(agent["assistant_id"], xray=True)
                schemas = await client.assistants.get_schemas(agent["assistant_id"])
                await client.threads.update_state(thread, {"need": "edited"})
                edited = await client.threads.get_state(thread)
        finally:
            stop(server)

    assert "".join(p.data[0]["content"] for p in parts if p.event == "messages") == GREETING
    assert said == ["Hi", GREETING, "Pay Ann", DONE]
    assert len(bank.payments["Ann"]) == 1
    assert {"select", "validate:check"} <= {node["id"] for node in drawing["nodes"]}
    assert "messages" in schemas["input_schema"]["properties"]
    assert "messages" in schemas["state_schema"]["properties"]
    assert edited["values"]["need"] == "edited"
