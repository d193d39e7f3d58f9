"""A node to insert before `execute`: it stops the turn when a call breaks a rule of yours."""

import json
from collections.abc import Callable
from typing import Any

from agentica_graph import NodeContext, Operation, State, Update

Policy = Callable[[Operation, dict[str, Any]], str | None]


def policy_check(policy: Policy) -> Callable[[State, NodeContext], Update]:
    """`policy(operation, arguments)` objects with a text. Then none of the round's calls runs."""

    def check_policy(state: State, ctx: NodeContext) -> Update:
        for call in ctx.calls:
            if call["status"] != "valid":
                continue
            arguments = call["arguments"]
            # Arguments that a checkpointer could not store, such as huge integers, stay text.
            parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
            if objection := policy(ctx.operation(call["name"]), parsed):
                return Update(problem=objection)
        return Update()

    return check_policy
