"""Drop pending functions that the user no longer wants."""

from ..context import NodeContext
from ..model.endings import CAUSES
from ..model.internal_tools import CANCEL_FUNCTIONS
from ..state import State, Update
from .picking import ask_to_pick


async def cancel(state: State, ctx: NodeContext) -> Update:
    """Show the model the stack, and drop what the user's message withdraws or rules out."""
    if not ctx.stack:
        return Update()
    pending = [ctx.operation(entry) for entry in ctx.stack]
    picked = await ask_to_pick(ctx, CANCEL_FUNCTIONS, pending)
    if picked.reply.ending and not picked.entries:  # it may have been about to drop some
        return Update(problem=CAUSES[picked.reply.ending])
    return Update(cancel=picked.entries)
