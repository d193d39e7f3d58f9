import json
import sys

import pytest

from agentica_graph import ConfigurationError, McpController

from .server import STDIO
from .support import call, names, text


@pytest.mark.parametrize(("encoding", "key"), [("utf-8-sig", "mcpServers"), ("utf-16", "servers")])
def test_a_file_gives_a_controller_for_each_enabled_server(
    tmp_path, monkeypatch, mcp_url, sse_url, encoding, key
):
    monkeypatch.setenv("TEAM", "blue")
    servers = {
        "http": {"type": "streamable-http", "url": mcp_url, "headers": {"X-Team": "${TEAM}"}},
        "sse": {"type": "sse", "url": sse_url, "headers": {"X-Team": "${NO_TEAM:-red}"}},
        "off": {"command": "${NO_COMMAND}", "disabled": True},
    }
    file = tmp_path / "mcp.json"
    file.write_text(json.dumps({key: servers}), encoding)
    teams = {}
    for controller in McpController.from_file(file):
        with controller:
            teams[controller.name] = text(call(controller, "header", name="x-team"))
    assert teams == {"http": "blue", "sse": "red"}


def test_a_file_starts_a_program(tmp_path):
    entry = {"command": sys.executable, "args": STDIO.args, "env": {"PORT": 1, "DEBUG": True}}
    file = tmp_path / "mcp.json"
    file.write_text(json.dumps({"mcpServers": {"py": entry | {"disabledTools": ["crash"]}}}))
    [controller] = McpController.from_file(str(file))
    with controller:
        assert "pid" in names(controller)
        assert "crash" not in names(controller)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ('{\n// mine\n"mcpServers": {}}', "line 2"),
        ("[]", "lists no server"),
        ('{"mcpServers": {"a": {}, "a": {}}}', "'a' appears twice"),
        ('{"mcpServers": {"a": "npx"}}', "Server 'a'.* must be an object"),
        ('{"mcpServers": {"a": {}}}', 'either a "command" or a "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', '"args" is wrong'),
        ('{"mcpServers": {"a": {"command": "${NO_COMMAND}"}}}', "NO_COMMAND is not set"),
        ('{"mcpServers": {"a": {"command": "no-such-program"}}}', "'a'.*no-such-program"),
    ],
)
def test_a_faulty_file_names_the_cause(tmp_path, content, message):
    file = tmp_path / "mcp.json"
    if content:
        file.write_text(content)
    with pytest.raises(ConfigurationError, match=message):
        McpController.from_file(file)
