import json

import pytest
import typer
from typer.testing import CliRunner

from agentica_graph.cli.inspect import inspect

from .support import document, parameter


@pytest.fixture
def run(tmp_path):
    source = document(parameters=[parameter("$q", schema={"type": "string", "enum": []})])
    source["paths"]["/\x1b[2J"] = {"get": {}}
    (path := tmp_path / "api.json").write_text(json.dumps(source))
    app = typer.Typer()
    app.command()(inspect)
    return lambda *options, file=path: CliRunner().invoke(app, [str(file), *options], color=True)


def test_it_lists_functions_costs_and_problems(run):
    result = run()
    tokens, *route = result.output.splitlines()[1].split()
    assert (result.exit_code, route) == (0, ["act", "GET", "/things"])
    assert int(tokens) == json.loads(run("--json").output)["functions"][0]["tokens"] > 0
    assert "#/paths/~1things/get/parameters/0/schema/enum: [] is no valid" in result.output
    assert "\x1b" not in result.output


def test_it_prints_one_function_as_the_model_sees_it(run):
    query = json.loads(run("act").output)["parameters"]["properties"]["query"]
    assert list(query["properties"]) == ["q"]
    assert "Try act." in run("acts").output


def test_it_fails_on_an_unreadable_document_and_strictly_on_a_problem(run):
    missing = run(file="absent.yaml")
    assert (missing.exit_code, run("--strict").exit_code) == (1, 1)
    assert "no such file" in missing.output
