"""Plans: functions that lay nodes and edges on an empty builder."""

from collections.abc import Callable, Hashable
from typing import Any, get_args

from langgraph.graph import END, START

from . import nodes, routing
from ._base.errors import ConfigurationError
from ._graph.builder import GraphBuilder

__all__ = ["agentica", "micro"]

Plan = Callable[[GraphBuilder], object]


def agentica(builder: GraphBuilder) -> None:
    """Agentica's routing: select, call, describe, and again while picks remain."""
    has_initialize = "initialize" in builder.agents
    builder.add_node("receive", nodes.receive)
    for name in ("initialize", "cancel", "select"):
        if name in builder.agents:
            builder.add_node(name, builder.agents[name])
    _add_calling(builder, can_select=True)

    onward = {"functions pending": "cancel", "stack empty": "select"}
    builder.add_edge(START, "receive")
    first = {"not ready": "initialize"} if has_initialize else {}
    _route(builder, "receive", routing.route_after_receive, first | onward)
    if has_initialize:
        _route(builder, "initialize", routing.route_after_initialize, onward)
    builder.add_edge("cancel", "select")
    _route(builder, "select", routing.route_after_select, {"picked": "call"})


def micro(builder: GraphBuilder) -> None:
    """MicroAgentica: two requests a turn, with every function offered at once and no stack."""
    for name in ("initialize", "cancel", "select"):
        if (
            builder.agents.get(name) not in (None, getattr(nodes, name))
            or "initialize" in builder.agents
        ):
            raise ConfigurationError(
                "The two-request mode has no initialize, cancel or select node to replace. "
                "Use Agentica for those."
            )
    builder.bindings.offers_everything = True
    builder.add_node("receive", nodes.receive)
    _add_calling(builder, can_select=False)
    builder.add_edge(START, "receive")
    builder.add_edge("receive", "call")


def _add_calling(builder: GraphBuilder, *, can_select: bool) -> None:
    """From `call` to the end of the turn."""
    describes, until_done = "describe" in builder.agents, builder.config.until_done
    builder.add_node("call", builder.agents["call"])
    builder.add_node("validate", nodes.validate)
    if builder.config.approve:
        builder.add_node("approve", nodes.approve)
        builder.add_edge("approve", "execute")
    builder.add_node("execute", nodes.execute)
    if describes:
        builder.add_node("describe", builder.agents["describe"])
    builder.add_node("give_up", nodes.give_up)

    after_call = {"proposed": "validate"}
    if until_done and can_select:
        after_call["needs functions"] = "select"
    if until_done or not describes:
        after_call["results untold"] = "describe" if describes else END
    _route(builder, "call", routing.route_after_call, after_call)
    after_validate = {
        "unsettled": "validate",
        "settled": "approve" if builder.config.approve else "execute",
    }
    _route(builder, "validate", routing.route_after_validate, after_validate)

    after_execute = {"check again": "validate", "asked": END}
    again = {"functions left": "call"} if can_select else {}
    if until_done:
        _route(builder, "execute", routing.route_after_execute, after_execute | {"results": "call"})
    elif describes:
        after_execute["results"] = "describe"
        _route(builder, "execute", routing.route_after_execute, after_execute)
    else:
        after_execute |= {"done": END, **again}
        _route(builder, "execute", routing.route_after_silent_execute, after_execute)
    if describes and until_done:
        _route(builder, "describe", routing.route_after_summary, {})
    elif describes:
        _route(builder, "describe", routing.route_after_describe, again)
    builder.add_edge("give_up", END)


def _route(
    builder: GraphBuilder, source: str, router: Callable[[Any], str], targets: dict[str, str]
) -> None:
    """Add conditional edges. "answered" and "stuck" lead to the same places from every node."""
    conditions = get_args(router.__annotations__["return"])
    endings = {"answered": END, "stuck": "give_up"}
    edges: dict[Hashable, str] = {
        condition: target
        for condition, target in (targets | endings).items()
        if condition in conditions
    }
    builder.add_conditional_edges(source, routing.Inline(router), edges)
