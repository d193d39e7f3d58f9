"""Installed as a user would, into a clean environment outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agentica_graph.testing import calls, says, selects
from tests.wire import ModelServer

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[1]
PROGRAM = """
import agentica_graph
from agentica_graph.testing import ScriptedModel, says
agent = agentica_graph.Agentica(ScriptedModel(says("Hello.")), [])
print(agent.conversate("Hi").text, agent.draw().svg[:4], agentica_graph.__file__)
"""


def run(*command, cwd, check=True, **settings):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENAI_")}
    ran = subprocess.run(
        command, cwd=cwd, env=environment | settings, capture_output=True, text=True
    )
    assert not check or ran.returncode == 0, ran.stdout + ran.stderr
    return ran


def uv(*arguments, cwd):
    return run(sys.executable, "-m", "uv", "--system-certs", *arguments, cwd=cwd)


def install(folder, *requirements):
    uv("venv", "--python", sys.executable, "env", cwd=folder)
    uv("pip", "install", "--python", "env", *requirements, cwd=folder)
    return folder / "env" / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--python", sys.executable, "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_one_package_with_its_prompts_and_types(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"agentica_graph"}
    assert {"agentica_graph/py.typed", "agentica_graph/prompts/select.md"} <= set(names)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_library_and_the_demo_run(source, wheel, tmp_path):
    programs = install(tmp_path, wheel if source == "wheel" else f"git+{ROOT.as_uri()}")

    output = run(programs / "python", "-c", PROGRAM, cwd=tmp_path).stdout
    assert output.startswith(f"Hello. <svg {tmp_path}")
    script = [selects("get_order"), calls("get_order", order_id=1001), says("It is delivered.")]
    with ModelServer(*script) as server:
        demo = run(
            programs / "agentica-graph",
            "demo",
            "Order 1001?",
            cwd=tmp_path,
            OPENAI_BASE_URL=server.url,
        )
    assert '"status":"delivered"' in demo.stdout and demo.stdout.endswith("It is delivered.\n")
    without_extra = run(programs / "agentica-graph", "demo", "Hi", cwd=tmp_path, check=False)
    assert without_extra.returncode == 1 and 'pip install ".[local]"' in without_extra.stderr


def test_the_lowest_versions_that_we_declare_work(tmp_path):
    project = ["-r", ROOT / "pyproject.toml", "--all-extras", "-e", ROOT]
    programs = install(tmp_path, "--resolution", "lowest-direct", *project)

    tests = [
        "agentica",
        "core",
        "stored",
        "test_docs.py",
        "test_cli.py",
        "http",
        "retrieval",
        "safety/test_approval.py",
    ]
    command = ["-m", "pytest", "-q", "-p", "no:cacheprovider", *(f"tests/{each}" for each in tests)]
    assert " passed" in run(programs / "python", *command, cwd=ROOT, AGENTICA_GRAPH_DATA="").stdout
