"""Each built-in agent's file, copied out of the package, does what the original does."""

import ast
import inspect
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from agentica_graph import Agentica, MicroAgentica, nodekit, nodes
from agentica_graph.plans import EXECUTION, ROUNDS, SELECTION, Part
from agentica_graph.testing import calls, needs, says, selects
from tests.agentica import test_traces
from tests.office import mails

AGENTS = ["initialize", "cancel", "select", "call", "describe"]


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")

    def copied(name):
        file = shutil.copy(inspect.getsourcefile(getattr(nodes, name)), folder / f"my_{name}.py")
        return runpy.run_path(str(file))[name]

    return {name: copied(name) for name in [*AGENTS, "give_up"]}


@pytest.mark.parametrize("name", [*AGENTS, "give_up"])
def test_a_file_uses_only_the_standard_library_and_the_public_names_of_nodekit(name):
    source = Path(inspect.getsourcefile(getattr(nodes, name))).read_text()
    modules, used = set(), set()
    for part in ast.walk(ast.parse(source)):
        match part:
            case ast.Import(names=names):
                modules |= {alias.name for alias in names}
            case ast.ImportFrom(module="agentica_graph.nodekit", names=names):
                used |= {alias.name for alias in names}
            case ast.ImportFrom(module=module, level=level):
                modules.add("." * level + (module or ""))
            case ast.Attribute(value=ast.Name(id="nodekit"), attr=attribute):
                used.add(attribute)
            case ast.Attribute(attr=attribute):
                assert not attribute.startswith("_")

    outside = {module for module in modules if module.split(".")[0] not in sys.stdlib_module_names}
    assert outside <= {"agentica_graph.nodekit"}
    assert used and used <= set(nodekit.__all__)
    assert source.count("\n") < 100


@pytest.mark.parametrize("path", test_traces.TRACES, ids=lambda path: path.stem)
def test_the_copies_play_agenticas_traces(copies, path, monkeypatch):
    def with_copies(kind, names):
        def make(*arguments, nodes, **options):
            on = {name: copies[name] for name in names if nodes.get(name, name != "initialize")}
            return kind(*arguments, nodes=nodes | on, **options)

        monkeypatch.setattr(test_traces, kind.__name__, make)

    with_copies(Agentica, AGENTS)
    with_copies(MicroAgentica, ["call", "describe"])

    test_traces.test_trace(path)


def test_the_copies_work_until_done(copies, office):
    script = selects("free_rooms"), calls("free_rooms"), needs("mail"), *mails()
    chosen = {name: copies[name] for name in AGENTS[1:]}
    agent = office.agent(*script, nodes=chosen, config={"until_done": True})

    assert agent.conversate("Mail Kim the free rooms").text == "Sent."


def test_a_copy_keeps_its_role_under_any_name(copies, office):
    mine = Part(
        nodes={"explain": copies["describe"], "stop": copies["give_up"]},
        leads={"results": "explain", "stuck": "stop"},
    )
    plan = EXECUTION | SELECTION | ROUNDS | mine
    agent = office.agent(*mails(), selects("send_sms"), says(), plan=plan, config={"retry": 1})

    assert agent.conversate("Mail Kim")[-1].type == "describe"
    assert agent.conversate("Text Kim").text.endswith("- Not done: `send_sms`")
