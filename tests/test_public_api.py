"""The public names are a promise. Add to `public_api.txt`; never change or remove a line of it.

`python -m tests.test_public_api` prints the surface as it is now.
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import typer.main
from pydantic import BaseModel

from agentica_graph.cli import app

ROOT = Path(__file__).parents[1]
MODULES = [
    "agentica_graph",
    *(
        f"agentica_graph.{name}"
        for name in [
            "controllers.http",
            "demo",
            "display",
            "evaluation",
            "local",
            "nodes",
            "plans",
            "retrieval",
            "routing",
            "serving",
            "testing",
            "types",
        ]
    ),
]
# Attributes that only the library itself uses.
INTERNAL = re.compile(
    r"NodeContext.visit|GraphBuilder.bindings|Operation.named|Tool.shown|Reply.mark"
    r"|Vendor.(ask|declared|endpoints|check_attachments)|ProviderError.is_any_of"
    r"|.*Event.of|.*\.(is_met|matches|names|catalogues)"
)


def parameters(path, function):
    """A line for each parameter, with its place if it can be given by position."""
    listed = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for place, each in enumerate(listed):
        position = f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        yield f"{path}({each.name}{'' if each.default is each.empty else '='}{position})"


def members(path, kind):
    own = [each for each in kind.__mro__ if each.__module__.startswith("agentica_graph")]
    names = {name for each in own for name in [*vars(each), *inspect.get_annotations(each)]}
    names.update(*(re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(each)) for each in own))
    is_ours_to_build = path.rpartition(".")[0] != "agentica_graph.types" and kind.__name__ not in (
        "Turn",
        "NodeContext",
        "Report",
        "Trial",
    )
    has_init = "__init__" in names and (
        dataclasses.is_dataclass(kind) or not issubclass(kind, BaseModel)
    )
    if is_ours_to_build and has_init:
        yield from parameters(path, kind.__init__)
    for name in sorted(names):
        if not name.startswith(("_", "model_")) and not INTERNAL.fullmatch(
            f"{kind.__name__}.{name}"
        ):
            yield f"{path}.{name}"
            if inspect.isroutine(member := getattr(kind, name, None)) and callable(member):
                yield from parameters(f"{path}.{name}", member)


def surface():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isclass(value):
                yield from members(path, value)
            elif inspect.isfunction(value):
                yield from parameters(path, value)
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            for option in [*parameter.opts, *parameter.secondary_opts]:
                yield f"agentica-graph {name} {option}"


def test_the_public_surface_is_the_pinned_one():
    assert set(surface()) == set((ROOT / "tests" / "public_api.txt").read_text().splitlines())


def test_the_reference_names_everything_that_is_public():
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text()))
    names = {name for module in MODULES for name in importlib.import_module(module).__all__}
    assert names - words == set()


if __name__ == "__main__":
    print(*surface(), sep="\n")
