"""The builder: a `StateGraph` that knows an agent's model and functions."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, Self, get_type_hints

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langgraph.graph import StateGraph
from typing_extensions import is_typeddict

from . import nodes as built_in
from .bindings import Bindings
from .catalogue import Controllers
from .config import Config
from .content import UserContent, to_contents
from .context import NodeContext
from .controllers.base import Controller
from .errors import ConfigurationError
from .histories import new_entry
from .model.vendor import Vendor
from .runnable import BoundNode, Node, stage_of
from .state import State
from .usage import STAGES
from .visit import Visit

_SWITCHABLE = ("initialize", "describe")
_LANGGRAPH_PARAMETERS = {"config", "runtime", "store", "writer"}


class GraphBuilder(StateGraph[State, Any, State, State]):
    """A `StateGraph` whose `add_node` also takes `fn(state, ctx)`. `build_graph` makes it.

    Attributes:
        agents: The five agents as chosen with `nodes=`, by name. One that is off is absent.
    """

    def __init__(
        self,
        model: BaseChatModel | Vendor,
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
