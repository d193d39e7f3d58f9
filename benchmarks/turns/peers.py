"""The libraries that are compared, and the environment that the peers are installed in."""

import os
import subprocess
import sys
import venv
from importlib.metadata import distributions, version
from pathlib import Path

ROOT = Path(__file__).parents[2]

PEERS = ("langchain", "pydantic_ai", "openai_agents")
TITLES = {
    "ours": "agentica_graph",
    "langchain": "LangChain",
    "pydantic_ai": "Pydantic AI",
    "openai_agents": "OpenAI Agents",
    "floor": "Floor",
}

SWITCHES = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}

_FOLDER = ROOT / ".tools" / "peers"
_PACKAGES = ("langchain", "pydantic-ai-slim[openai]", "openai-agents")
# What both sides use is held to the project's versions, so that only the libraries differ.
_SHARED = (
    "httpx2",
    "langchain-core",
    "langchain-openai",
    "langgraph",
    "langgraph-checkpoint",
    "langgraph-checkpoint-sqlite",
    "openai",
    "pydantic",
)


def environment() -> dict[str, str]:
    return {**os.environ, **SWITCHES}


def python_for(library: str) -> str:
    return str(_FOLDER / "bin" / "python") if library in PEERS else sys.executable


def install() -> None:
    wanted = [*_PACKAGES, *(f"{name}=={version(name)}" for name in _SHARED)]
    stamp = _FOLDER / "installed.txt"
    if stamp.exists() and stamp.read_text().split() == wanted:
        return
    print(f"Installing the peers in {_FOLDER}", file=sys.stderr)
    venv.create(_FOLDER, with_pip=True, symlinks=True)
    command = [python_for(PEERS[0]), "-m", "pip", "install", "-qq", *wanted]
    subprocess.run(command, check=True, env=environment())
    stamp.write_text("\n".join(wanted))


def versions() -> dict[str, str]:
    folders = [str(each) for each in _FOLDER.glob("lib/*/site-packages")]
    found = {each.name: each.version for each in distributions(path=folders)}
    names = [*(name.split("[")[0] for name in _PACKAGES), "langgraph", "openai"]
    return {name: found[name] for name in names}
