"""A throwaway Gitea on loopback, for the notebook on large catalogues and for tests."""

import atexit
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx

PATH = os.pathsep.join([str(Path(__file__).parents[1] / ".tools/gitea/bin"), *os.get_exec_path()])
PROGRAM = shutil.which("gitea", path=PATH)
MISSING = "Gitea is not installed: put `gitea` on the PATH, or run `make tools`."
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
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
"""


class LocalGitea:
    """Has one user, ada, with one repository, garden. Closing it deletes everything."""

    def __init__(self):
        if not PROGRAM:
            raise RuntimeError(MISSING)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.login = ("ada", secrets.token_hex(16))
        self._home = home = tempfile.mkdtemp()
        Path(home, "app.ini").write_text(SETTINGS.format(port=port))
        gitea = [PROGRAM, "--work-path", home, "--config", f"{home}/app.ini"]
        quietly = {
            "env": {"PATH": PATH, "HOME": home, "USER": "gitea"},
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        add_user = (
            f"admin user create --username ada --password {self.login[1]} "
            "--email ada@example.test --must-change-password=false"
        )
        subprocess.run([*gitea, "migrate"], check=True, **quietly)
        subprocess.run([*gitea, *add_user.split()], check=True, **quietly)
        self._server = subprocess.Popen([*gitea, "web"], **quietly)
        atexit.register(self.close)
        # The retries wait for the server to listen.
        with httpx.Client(
            transport=httpx.HTTPTransport(retries=8), auth=self.login, timeout=60
        ) as client:
            client.post(f"{self.url}/api/v1/user/repos", json={"name": "garden"}).raise_for_status()

    def close(self):
        self._server.kill()
        self._server.wait()
        shutil.rmtree(self._home, ignore_errors=True)
