"""The builder: a `StateGraph` that knows an agent's model and functions."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, Self, cast, get_type_hints

from langchain_core.runnables import Runnable
from langgraph.graph import END, StateGraph
from typing_extensions import is_typeddict

from .. import nodes as built_in
from .._base.errors import ConfigurationError
from .._calls.catalogue import Controllers
from .._data.config import Config
from .._data.content import UserContent, to_contents
from .._data.histories import new_entry
from .._data.state import State
from .._data.usage import STAGES
from .._model.models import ChatModel
from .._model.vendor import Vendor
from .._runtime.bindings import Bindings
from .._runtime.bound_node import BoundNode, Node, stage_of
from .._runtime.context import NodeContext
from .._runtime.visit import Visit
from ..controllers.base import Controller
from .compiled import AgentGraph

_SWITCHABLE = ("initialize", "describe")
_LANGGRAPH_PARAMETERS = {"config", "runtime", "store", "writer"}


class GraphBuilder(StateGraph[State, Any, State, State]):
    """A `StateGraph` whose `add_node` also takes `fn(state, ctx)`. `build_graph` makes it.

    Attributes:
        agents: The five agents as chosen with `nodes=`, by name. One that is off is absent.
    """

    def __init__(
        self,
        model: ChatModel | Vendor | str,
        controllers: Iterable[Controller] = (),
        *,
        config: Config | None = None,
        nodes: Mapping[str, Node | bool | None] | None = None,
    ) -> None:
        super().__init__(State)
        if not isinstance(config, Config | None):
            raise ConfigurationError(f"Pass config=Config(...), not a {type(config).__name__}.")
        self.config = config or Config()
        self.agents = _chosen_agents(nodes or {})
        vendor = model if isinstance(model, Vendor) else Vendor(model)
        self.bindings = Bindings(vendor, Controllers(controllers), self.config)

    def add_node(self, node: Any, action: Any = None, **options: Any) -> Self:
        """Add a node. Runnables, and functions that take LangGraph's arguments, go unchanged."""
        function = node if action is None else action
        if _is_for_langgraph(function):
            return super().add_node(node, action, **options)
        name = node if isinstance(node, str) else function.__name__
        if name == "initialize" or function is built_in.initialize:
            self.bindings.initializes = True
        if schema := _state_schema(function):
            options.setdefault("input_schema", schema)
        bound = BoundNode(name, function, self.bindings, self.channels.keys)
        return super().add_node(name, bound, **options)

    def insert_before(self, existing: str, name: str, node: Any) -> Self:
        """Add a node that takes over every edge into `existing`, and leads to it."""
        self._check_place(existing, also=END)
        if existing == "receive":
            raise ConfigurationError(
                "`receive` reads the input, so it comes first. Use insert_after('receive', ...)."
            )
        for source, branches in self.branches.items():
            if any(branch.ends is None for branch in branches.values()):
                raise ConfigurationError(
                    f"The router after {source!r} could skip {name!r}, as it does not say where "
                    "it leads. Give it a `path_map`, or a `Literal` return type."
                )
        self.add_node(name, node)
        moved = {existing: name}
        self.edges = {(start, moved.get(end, end)) for start, end in self.edges}
        self.waiting_edges = {(starts, moved.get(end, end)) for starts, end in self.waiting_edges}
        for branches in self.branches.values():
            for key, branch in branches.items():
                ends = {word: moved.get(end, end) for word, end in (branch.ends or {}).items()}
                branches[key] = branch._replace(ends=ends)
        return self.add_edge(name, existing)

    def insert_after(self, existing: str, name: str, node: Any) -> Self:
        """Add a node that follows `existing`, and takes over every edge out of it."""
        self._check_place(existing)
        self.add_node(name, node)
        moved = {existing: name}
        self.edges = {(moved.get(start, start), end) for start, end in self.edges}
        self.waiting_edges = {
            (tuple(moved.get(start, start) for start in starts), end)
            for starts, end in self.waiting_edges
        }
        self.branches[name] = self.branches.pop(existing, {})
        return self.add_edge(existing, name)

    def compile(self, *args: Any, **options: Any) -> AgentGraph:
        """As `StateGraph.compile`. The graph draws itself, with no network."""
        graph = super().compile(*args, **options)
        # LangGraph names the class that it builds, and offers no way to choose another.
        graph.__class__ = AgentGraph
        return cast(AgentGraph, graph)

    def context(
        self, node: str, prompt: UserContent | None = None, state: State | None = None
    ) -> NodeContext:
        """A context for trying a node alone: `my_select(ctx.state, ctx)`."""
        state = state or {}
        if prompt is not None:
            message = new_entry("userMessage", contents=to_contents(prompt))
            state = {**state, "histories": [*state.get("histories", ()), message]}
        visit = Visit(self.bindings, node, stage_of(node), state)
        visit.loop = None  # a notebook cell has a running loop, and may still call `ask`
        return NodeContext(visit)

    def _check_place(self, existing: str, also: str | None = None) -> None:
        if existing not in self.nodes and existing != also:
            raise ConfigurationError(
                f"There is no {existing!r} node in this graph. Choose from {', '.join(self.nodes)}."
            )


def _chosen_agents(choices: Mapping[str, Node | bool | None]) -> dict[str, Node]:
    for name, choice in choices.items():
        if name not in STAGES:
            raise ConfigurationError(
                f"There is no {name!r} node to replace. Choose from {', '.join(STAGES)}, "
                "or add a new one with `builder.add_node()`."
            )
        is_off = choice is False or choice is None
        if not (callable(choice) or choice is True or (is_off and name in _SWITCHABLE)):
            raise ConfigurationError(
                f"The {name!r} node must be a function, not {choice!r}. "
                f"Only {' and '.join(_SWITCHABLE)} can be switched off."
            )
    chosen = {name: choices.get(name, name != "initialize") for name in STAGES}
    return {
        name: choice if callable(choice) else getattr(built_in, name)
        for name, choice in chosen.items()
        if callable(choice) or choice
    }


def _is_for_langgraph(function: Any) -> bool:
    if isinstance(function, Runnable) or not callable(function):
        return True
    later_parameters = list(inspect.signature(function).parameters)[1:]
    return not _LANGGRAPH_PARAMETERS.isdisjoint(later_parameters)


def _state_schema(function: Node) -> type | None:
    """A node adds keys to the state by annotating it with a subclass of `State`."""
    try:
        hint = get_type_hints(function).get(next(iter(inspect.signature(function).parameters)))
    except (NameError, TypeError, StopIteration):
        return None
    return (
        hint
        if is_typeddict(hint) and State.__annotations__.keys() < hint.__annotations__.keys()
        else None
    )
