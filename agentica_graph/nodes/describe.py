"""Tell the user what the results mean."""

from agentica_graph.nodekit import NodeContext, State, Update, takes_role


@takes_role("describe")
async def describe(state: State, ctx: NodeContext) -> Update:
    """Explain this round's results to the user. If it says nothing, the calls are listed."""
    if not ctx.executions:
        return Update()
    # Older results are left out, so the model cannot retell them.
    return ctx.reply(await ctx.aask(about=ctx.executions, stream=True))
