"""Build an agent's graph."""

from collections.abc import Iterable, Mapping

from .. import plans
from .._base.errors import ConfigurationError
from .._data.config import Config
from .._graph.builder import GraphBuilder
from .._model.models import ChatModel
from .._model.vendor import Vendor
from .._runtime.bound_node import Node
from ..controllers.base import Controller


def build_graph(
    model: ChatModel | Vendor | str,
    controllers: Iterable[Controller] = (),
    *,
    config: Config | None = None,
    nodes: Mapping[str, Node | bool | None] | None = None,
    plan: plans.Plan = plans.agentica,
) -> GraphBuilder:
    """The agent as a `StateGraph`, for you to extend and compile.

    Args:
        model: A LangChain chat model, or a `Vendor` that wraps one.
        controllers: The functions.
        nodes: Replacements for `initialize`, `cancel`, `select`, `call` and `describe`. The first
            and the last also take True or False.
        plan: Lays out the nodes and edges: `plans.agentica`, `plans.micro` or your own.
    """
    builder = GraphBuilder(model, controllers, config=config, nodes=nodes)
    plan(builder)
    builder.bindings.describes = "describe" in builder.nodes
    if builder.config.approve and "approve" not in builder.nodes:
        raise ConfigurationError(
            "Config(approve=...) needs `nodes.approve` between validate and execute in your plan."
        )
    return builder
