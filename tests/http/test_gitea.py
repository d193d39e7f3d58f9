"""A real Gitea on loopback, driven by an agent through the document that it publishes."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from agentica_graph import Agentica, Config, FromContext, HttpController
from agentica_graph.testing import ScriptedModel, calls, says, selects

pytestmark = pytest.mark.integration

PROGRAMS = Path(__file__).parents[2] / ".tools/gitea/bin"
PASSWORD = "only-for-this-test"
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = Error
"""


@pytest.fixture
def gitea(tmp_path):
    if not (PROGRAMS / "gitea").exists():
        pytest.skip("Gitea is not in .tools/gitea; `make test-all` installs it")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (settings := tmp_path / "app.ini").write_text(SETTINGS.format(port=port))
    command = [PROGRAMS / "gitea", "--work-path", tmp_path, "--config", settings]
    env = {"PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}", "HOME": str(tmp_path), "USER": "gitea"}
    user = f"--username ada --password {PASSWORD} --email ada@example.test"
    for step in ("migrate", f"admin user create {user} --must-change-password=false"):
        subprocess.run([*command, *step.split()], env=env, check=True)
    server = subprocess.Popen([*command, "web"], env=env)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 60
        while True:
            try:
                httpx.get(f"{url}/api/healthz")
                break
            except httpx.TransportError:
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
        yield url
    finally:
        server.kill()
        server.wait()


@pytest.mark.filterwarnings("ignore:Selecting among")
def test_an_agent_creates_files_uploads_and_pages(gitea):
    auth = {"BasicAuth": ("ada", FromContext("password"))}
    with HttpController("gitea", f"{gitea}/swagger.v1.json", auth=auth) as controller:

        def do(function, **arguments):
            model = ScriptedModel(selects(function), calls(function, **arguments), says("Done."))
            turn = Agentica(model, [controller], config=Config(capacity=1000)).conversate(
                "Go on.", context={"password": PASSWORD}
            )
            [execution] = [history for history in turn if history.type == "execute"]
            assert execution.success, execution.value
            return execution.value

        repo = {"owner": "ada", "repo": "garden"}
        assert do("createCurrentUserRepo", body={"name": "garden"})["status"] == 201
        titles = [f"Water bed {number} & más" for number in range(1, 6)]
        for title in titles:
            do("issueCreateIssue", **repo, body={"title": title})
        file = {"filename": "plan.png", "base64": "iVBORw0KGgoA//6A"}
        upload = do("issueCreateIssueAttachment", **repo, index=1, body={"attachment": file})
        pages = [do("issueListIssues", **repo, query={"page": n, "limit": 2}) for n in (1, 2, 3)]

    stored = httpx.get(upload["body"]["browser_download_url"])
    assert (upload["body"]["name"], stored.content) == (
        "plan.png",
        b"\x89PNG\r\n\x1a\n\x00\xff\xfe\x80",
    )
    assert sorted(issue["title"] for page in pages for issue in page["body"]) == titles
    assert ['rel="next"' in page["headers"]["link"] for page in pages] == [True, True, False]
