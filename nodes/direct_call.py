"""A `call` that skips the model when there are no arguments to fill in."""

from agentica_graph import NodeContext, State, Update
from agentica_graph.nodes import call


async def direct_call(state: State, ctx: NodeContext) -> Update:
    """Call a lone pick that only reads and takes no arguments. Leave the rest to the model."""
    if len(ctx.stack) == 1:
        operation = ctx.operation(ctx.stack[0])
        has_run = any(each.operation.name == operation.name for each in ctx.executions)
        if operation.read_only and not operation.parameters.get("properties") and not has_run:
            return ctx.propose(operation)
    return await call(state, ctx)
