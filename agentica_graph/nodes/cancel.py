"""Drop pending functions that the user no longer wants."""

from .._data.state import State, Update
from .._model.endings import CAUSES
from .._model.internal_tools import CANCEL_FUNCTIONS
from .._runtime.context import NodeContext
from ..nodekit import ask_to_pick


async def cancel(state: State, ctx: NodeContext) -> Update:
    """Show the model the stack, and drop what the user's message withdraws or rules out."""
    if not ctx.stack:
        return Update()
    pending = [ctx.operation(entry) for entry in ctx.stack]
    picked = await ask_to_pick(ctx, CANCEL_FUNCTIONS, pending)
    if picked.reply.ending and not picked.entries:  # it may have been about to drop some
        return Update(problem=CAUSES[picked.reply.ending])
    return Update(cancel=picked.entries)
