"""Drop pending functions that the user no longer wants."""

from ..context import NodeContext
from ..model.internal_tools import CANCEL_FUNCTIONS
from ..state import State, Update
from .picking import ask_to_pick


async def cancel(state: State, ctx: NodeContext) -> Update:
    """Show the model the stack, and drop what the user's message withdraws or rules out."""
    if not ctx.stack:
        return Update()
    pending = [ctx.operation(entry) for entry in ctx.stack]
    picked = await ask_to_pick(ctx, CANCEL_FUNCTIONS, pending)
    return Update(cancel=picked.entries)
