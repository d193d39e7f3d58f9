"""A `select` that picks functions by rule, and asks the model only when no rule fits."""

import re
from collections.abc import Awaitable, Callable, Mapping

from agentica_graph import NodeContext, State, Update
from agentica_graph.nodes import select


def rule_select(rules: Mapping[str, str]) -> Callable[[State, NodeContext], Awaitable[Update]]:
    """`rules` gives, for a function's name, a regular expression to look for in the message."""
    patterns = {name: re.compile(rule, re.IGNORECASE) for name, rule in rules.items()}

    async def by_rule(state: State, ctx: NodeContext) -> Update:
        names = [name for name, pattern in patterns.items() if pattern.search(ctx.prompt)]
        return ctx.select(names, reason="a rule matched") if names else await select(state, ctx)

    return by_rule
