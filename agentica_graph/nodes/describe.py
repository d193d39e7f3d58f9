"""Tell the user what the results mean."""

from .._data.state import State, Update
from .._runtime.context import NodeContext


async def describe(state: State, ctx: NodeContext) -> Update:
    """Explain this round's results to the user."""
    if not ctx.executions:
        return Update()
    # Older results are left out, so the model cannot retell them.
    return ctx.reply(await ctx.aask(about=ctx.executions, stream=True))
