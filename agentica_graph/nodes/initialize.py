"""The gate before the catalogue: small talk costs no function list."""

from .._data.state import State, Update
from .._model.internal_tools import GET_FUNCTIONS
from .._runtime.context import NodeContext


async def initialize(state: State, ctx: NodeContext) -> Update:
    """Chat until the user wants something done; from then on the conversation is ready."""
    reply = await ctx.aask(tools=[GET_FUNCTIONS], stream=True)
    answered = bool(reply.text.strip()) and not reply.calls
    return ctx.reply(reply) | {"ready": not answered}
