"""A part of a plan: two tables, which are laid over those of other parts."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args, get_type_hints

from langgraph.graph import END, START

from .. import nodes as built_in
from .._base.errors import ConfigurationError
from .._runtime.bound_node import Node
from .._runtime.loop import Loop
from ..routing import Inline
from .builder import GraphBuilder

# The order in which nodes are added, and so drawn.
_BUILT_IN = (
    *("receive", "initialize", "cancel", "select", "call"),
    *("validate", "approve", "execute", "describe", "give_up"),
)
# These arise only in some plans, so they need not lead anywhere.
_OPTIONAL = frozenset({"not ready", "needs functions", "functions left", "results untold"})


@dataclass(frozen=True, kw_only=True)
class Part:
    """Some of a plan's routing. Join parts with `|`, where the later wins, and pass it as `plan=`.

        audit = Part(nodes={"log": log}, after={"log": "describe"}, leads={"results": "log"})
        Agentica(model, controllers, plan=EXECUTION | SELECTION | ROUNDS | audit)

    Attributes:
        after: What follows each node: another node, or a router that names a condition.
        leads: Where each condition leads.
        nodes: The functions for the names in `after` that are not built in.
        loop: How the turn goes round. By default as `Config.until_done` says.
    """

    after: Mapping[str, str | Callable[[Any], str]] = field(default_factory=dict)
    leads: Mapping[str, str] = field(default_factory=dict)
    nodes: Mapping[str, Node] = field(default_factory=dict)
    loop: Loop | None = None

    def __or__(self, other: "Part") -> "Part":
        return Part(
            after={**self.after, **other.after},
            leads={**self.leads, **other.leads},
            nodes={**self.nodes, **other.nodes},
            loop=other.loop or self.loop,
        )

    def __call__(self, builder: GraphBuilder) -> None:
        """Lay the nodes and edges on an empty builder."""
        self._check_choices(builder.agents)
        for name in filter(self.after.__contains__, _BUILT_IN):
            node = self.nodes.get(name) or builder.agents.get(name) or getattr(built_in, name)
            builder.add_node(name, node, role=name)
        for name in self.nodes:
            if name not in _BUILT_IN:
                builder.add_node(name, self.nodes[name])
        for source, onward in self.after.items():
            if isinstance(onward, str):
                builder.add_edge(source, onward)
            else:
                builder.add_conditional_edges(source, Inline(onward), self._ends(source, onward))
        loop = replace(self.loop or builder.setup.loop, selects="select" in builder.setup.roles)
        builder.setup = replace(builder.setup, loop=loop)

    def _check_choices(self, agents: Mapping[str, Node]) -> None:
        """A choice made with `nodes=` is never passed over in silence."""
        for name, node in agents.items():
            is_chosen = name == "initialize" or node is not getattr(built_in, name)
            if is_chosen and name not in self.after:
                raise ConfigurationError(
                    f"This plan has no {name} node to replace. The default plan has all five; "
                    "the two-request mode has only call and describe."
                )
        if "describe" in self.after and "describe" not in agents:
            raise ConfigurationError("This plan needs describe. Without it, use SILENT_ROUNDS.")

    def _ends(self, source: str, router: Callable[[Any], str]) -> dict[Hashable, str]:
        conditions = get_args(_return_type(router))
        if not conditions:
            raise ConfigurationError(f"The router after {source!r} needs a `Literal` return type.")
        places = {*self.after, *self.nodes, END} - {START}
        ends = {word: self.leads[word] for word in conditions if self.leads.get(word) in places}
        if lost := [word for word in conditions if word not in ends and word not in _OPTIONAL]:
            raise ConfigurationError(
                f"After {source!r}, the condition {lost[0]!r} leads to no node of this plan. "
                "Add a part that says where it leads, such as ROUNDS for 'results'."
            )
        return ends


def _return_type(router: Callable[[Any], str]) -> object:
    declared = getattr(router, "__annotations__", {}).get("return")
    return get_type_hints(router)["return"] if isinstance(declared, str) else declared
