"""Drop pending functions that the user no longer wants."""

from agentica_graph.nodekit import CANCEL_FUNCTIONS, NodeContext, State, Update, pick, takes_role


@takes_role("cancel")
async def cancel(state: State, ctx: NodeContext) -> Update:
    """Show the model the stack, and drop what the user's message withdraws or rules out."""
    if not ctx.stack:
        return Update()
    picked = await pick(ctx, CANCEL_FUNCTIONS, [ctx.operation(entry) for entry in ctx.stack])
    if picked.reply.ending and not picked.entries:  # it may have been about to drop some
        return Update(problem=picked.reply.ending_cause)
    return Update(cancel=picked.entries)
