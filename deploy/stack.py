"""Start Postgres, Redis and instances of the agent on loopback, until Ctrl-C."""

import argparse
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

_HERE = Path(__file__).resolve().parent
POSTGRES = _HERE.parent / ".tools" / "postgres" / "bin"
SERVING = _HERE.parent / ".tools" / "serving" / "bin"

_START_SECONDS = 120
_STOP_SECONDS = 40  # Aegra gives its running turns 30


class StackError(Exception):
    pass


class Stack:
    """Inside a `with` block, a Postgres and a Redis, and the instances added to them.

    Args:
        folder: Holds the database, the logs and the secrets, which are made on first use.
        settings: More environment variables for the instances.
    """

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        self.folder = folder.resolve()
        self.settings = dict(settings or {})
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._running:
            self.settings |= {
                "AGENT_JWT_SECRET": self._secret("jwt"),
                "DATABASE_URL": self._start_postgres(),
                "REDIS_URL": self._start_redis(),
            }
            self._running = self._running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def add_instance(self, port: int = 0, **settings: str) -> str:
        """Start an instance, and return its URL, which is also its key in `processes`."""
        port = free_port(port)
        url = f"http://127.0.0.1:{port}"
        environment = {**os.environ, **self.settings, **settings}
        environment |= {"HOST": "127.0.0.1", "PORT": str(port)}
        command = [SERVING / "python", _HERE / "instance.py"]
        self.processes[url] = self._start(
            f"instance-{port}", command, lambda: is_listening(port), env=environment
        )
        return url

    def token_for(self, user: str) -> str:
        command = [SERVING / "python", _HERE / "auth.py", user]
        environment = {**os.environ, **self.settings}
        return subprocess.check_output(command, env=environment, text=True).strip()

    def _start_postgres(self) -> str:
        password, port = self._secret("postgres"), free_port()
        data = self.folder / "postgres"
        # Postgres refuses to run as root.
        owner: Any = {"user": "nobody"} if os.geteuid() == 0 else {}
        if not (data / "PG_VERSION").exists():
            data.mkdir(exist_ok=True)
            if owner:
                shutil.chown(data, **owner)
                shutil.chown(self.folder / "postgres.secret", **owner)
            create = [POSTGRES / "initdb", "-D", data, "-U", "postgres", "-E", "UTF8"]
            create += ["-A", "scram-sha-256", "--pwfile", self.folder / "postgres.secret"]
            subprocess.run(create, check=True, stdout=subprocess.DEVNULL, cwd=data, **owner)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        self.processes["postgres"] = self._start(
            "postgres",
            [POSTGRES / "postgres", "-D", data, *address, "-k", "", "-N", "300"],
            lambda: subprocess.call([POSTGRES / "pg_isready", "-q", *address]) == 0,
            cwd=data,
            **owner,
        )
        return f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"

    def _start_redis(self) -> str:
        password, port = self._secret("redis"), free_port()
        # In a file, because anyone can read a command line.
        config = self.folder / "redis.conf"
        config.touch(0o600)
        config.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
        self.processes["redis"] = self._start(
            "redis", [SERVING / "redis-server", config], lambda: is_listening(port), cwd=self.folder
        )
        return f"redis://:{password}@127.0.0.1:{port}"

    def _secret(self, name: str) -> str:
        path = self.folder / f"{name}.secret"
        if not path.exists():
            path.touch(0o600)
            path.write_text(secrets.token_hex(32))
        return path.read_text()

    def _start(
        self, name: str, command: Sequence[str | Path], is_ready: Callable[[], bool], **options: Any
    ) -> subprocess.Popen[bytes]:
        process = start(command, self.folder / f"{name}.log", is_ready, **options)
        self._running.callback(stop, process)
        return process


def start(
    command: Sequence[str | Path], log: Path, is_ready: Callable[[], bool], **options: Any
) -> subprocess.Popen[bytes]:
    """Start a server and wait for it. Ctrl-C does not reach it, so servers stop in order."""
    with log.open("w") as file:
        process = subprocess.Popen(
            command, stdout=file, stderr=file, start_new_session=True, **options
        )
    deadline = time.monotonic() + _START_SECONDS
    try:
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                ending = "\n".join(log.read_text().strip().splitlines()[-8:])
                raise StackError(f"{log.stem} did not start. The end of {log}:\n{ending}")
            time.sleep(0.1)
    except BaseException:
        stop(process)
        raise
    return process


def stop(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise StackError(f"Port {wanted} cannot be used. Choose another with --port.") from error


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=1, choices=range(1, 6))
    parser.add_argument("--port", type=int, default=2026, help="of the first instance")
    parser.add_argument("--data", type=Path, default=_HERE / ".data", help="kept between starts")
    parser.add_argument("--user", action="append", help="print a token for this user (default: me)")
    options = parser.parse_args()
    if not POSTGRES.is_dir() or not SERVING.is_dir():
        sys.exit("Postgres, Redis or Aegra is not installed. `make serve` installs them.")
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), Stack(options.data) as stack:
            # One after another, because the first sets up the database.
            for number in range(options.instances):
                print(f"Serving on {stack.add_instance(options.port + number)}")
            for user in options.user or ["me"]:
                print(f"Token for {user}: {stack.token_for(user)}")
            print(f"The logs are in {stack.folder}. Ctrl-C stops everything.", flush=True)
            while True:
                signal.pause()
    except StackError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
