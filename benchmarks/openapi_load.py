"""CPU time and peak memory from a file to a ready agent, beside other libraries.

    python -m venv peers && peers/bin/pip install fastmcp openapi-core pyyaml
    python -m benchmarks.openapi_load --peers peers/bin/python

Each run is a new process, and the libraries take turns. Imports are timed apart. The peers read
YAML with libyaml. @agentica/core is left out: it loads none of the three within a minute.
"""

import argparse
import gzip
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FILES = ("stripe.yaml", "github.json", "kubernetes.json")
BASE_URL = "http://api.example.test"


def read(path: Path) -> Any:
    import yaml

    with path.open("rb") as file:
        return json.load(file) if path.suffix == ".json" else yaml.load(file, yaml.CSafeLoader)


def agentica_graph() -> Callable[[Path], object]:
    from agentica_graph import Agentica, HttpController
    from agentica_graph.testing import ScriptedModel

    def load(path: Path) -> object:
        agent = Agentica(ScriptedModel(), [HttpController("api", path, base_url=BASE_URL)])
        return agent.graph, agent.operations

    return load


def fastmcp() -> Callable[[Path], object]:
    import fastmcp.server.providers.openapi
    import httpx2

    client = httpx2.AsyncClient(base_url=BASE_URL)
    return lambda path: fastmcp.FastMCP.from_openapi(read(path), client=client)


def openapi_core() -> Callable[[Path], object]:
    import socket

    from openapi_core import OpenAPI

    def refuse(*_: object, **__: object) -> Any:
        raise OSError("This benchmark is offline.")

    # It would fetch any URL that a `$ref` names.
    socket.getaddrinfo = refuse
    return lambda path: OpenAPI.from_dict(read(path))


LIBRARIES = {prepare.__name__: prepare for prepare in (agentica_graph, fastmcp, openapi_core)}


def measure(library: str, path: Path) -> None:
    load = LIBRARIES[library]()
    imported = time.process_time()
    load(path)
    seconds = time.process_time() - imported
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([seconds, imported, megabytes]))


def main() -> None:
    from .openapi_data import data_folder

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python of an environment that has the peers")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    pythons = dict.fromkeys(LIBRARIES if options.peers else (), options.peers)
    pythons["agentica_graph"] = sys.executable
    with tempfile.TemporaryDirectory() as scratch:
        for name in FILES:
            path = Path(scratch, name)
            path.write_bytes(gzip.decompress((data_folder() / f"openapi/{name}.gz").read_bytes()))
            runs: dict[str, list[list[float]]] = {library: [] for library in pythons}
            for library in list(pythons) * options.runs:
                command = [pythons[library], __file__, library, str(path)]
                done = subprocess.run(command, capture_output=True, text=True)
                if done.returncode == 0:
                    runs[library].append(json.loads(done.stdout))
            for library, figures in runs.items():
                medians = map(statistics.median, zip(*figures, strict=True))
                row = (
                    "{:6.2f} s, imports {:.2f} s, {:.0f} MB".format(*medians)
                    if figures
                    else "failed"
                )
                print(f"{name:16} {library:15} {row}", flush=True)


if __name__ == "__main__":
    main() if __package__ else measure(sys.argv[1], Path(sys.argv[2]))
