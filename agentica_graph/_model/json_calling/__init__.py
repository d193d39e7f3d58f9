"""Ask by JSON-schema output, for models that cannot call tools.

One request of a node becomes a few narrow questions, such as "which function?" and "which
values?", and their answers become the tool calls that the node expects.
"""

from ..exchange import Reply, Request, Send
from ..grounding import Grounding
from ..internal_tools import CANCEL_FUNCTIONS, GET_FUNCTIONS, SELECT_FUNCTIONS
from . import calling, choosing, wording
from .conversation import Conversation

_BY_TOOL = {
    GET_FUNCTIONS.name: choosing.initialize,
    CANCEL_FUNCTIONS.name: choosing.cancel,
    SELECT_FUNCTIONS.name: choosing.select,
}


async def ask(request: Request, send: Send, grounding: Grounding) -> Reply:
    """Answer a request as a model with tool calling would."""
    conversation = Conversation(request, grounding)
    if not request.tools:
        return await wording.answer(conversation, send, request.instructions)
    return await _BY_TOOL.get(request.tools[0].name, calling.call)(conversation, send)
