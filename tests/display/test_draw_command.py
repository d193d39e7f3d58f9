import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from agentica_graph.cli import app

from .support import svg_words

PROGRAM = """
from agentica_graph import Agentica, build_graph
from agentica_graph.testing import ScriptedModel

def mine(state): ...

builder = build_graph(ScriptedModel(), nodes={"select": mine})
graph = builder.compile()
agent = Agentica(ScriptedModel(), nodes={"select": mine})
if __name__ == "__main__":
    raise SystemExit("the program ran")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    Path("app.py").write_text(PROGRAM)


def draw(*arguments):
    return CliRunner().invoke(app, ["draw", *arguments])


def test_it_writes_the_picture_with_no_key():
    result = draw("out.svg", "--xray", "--approve", "--initialize", "--until-done")

    assert result.exit_code == 0
    words = set(svg_words(Path("out.svg").read_text(encoding="utf-8")))
    assert {"correct", "approve", "initialize", "needs functions"} <= words


def test_with_no_file_it_prints_text():
    assert "\nselect\n" in draw().output
    assert "receive\n  ▼\ncall\n" in draw("--micro").output


@pytest.mark.parametrize("name", ["builder", "graph", "agent"])
def test_it_draws_the_graph_of_a_program(name):
    assert "select  [swapped: mine]" in draw("--graph", f"app.py:{name}").output


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["out.png"], ".svg, .mmd or .txt"),
        (["nowhere/out.svg"], "No such file"),
        (["--graph", "app.py"], "file.py:object"),
        (["--graph", "other.py:agent"], "No such file"),
        (["--graph", "app.py:other"], "defines no 'other'"),
        (["--graph", "app.py:mine"], "not a function"),
        (["--graph", "app.py:agent", "--micro"], "its own settings"),
    ],
)
def test_a_mistake_gets_a_message(arguments, told):
    result = draw(*arguments)

    assert result.exit_code != 0
    assert told in result.output
