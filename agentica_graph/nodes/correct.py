"""Have the model correct one call."""

from ..calls import corrected, feedback_on, refused
from ..context import NodeContext
from ..state import Call


async def correct_call(call: Call, ctx: NodeContext) -> Call:
    """Show the model its failed attempts. It calls again, or asks the user."""
    last = call["attempts"][-1]
    operation = ctx.visit.catalogue.named(call["name"])
    known = operation is not None and last["error"] != "UnknownFunction"
    tools = [operation] if operation and known else ctx.offered
    reply = await ctx.aask(tools=tools, feedback=[feedback_on(each) for each in call["attempts"]])
    names = {tool.name for tool in tools}
    others = [(each["name"], each["arguments"]) for each in ctx.calls if each["id"] != call["id"]]
    candidates = [corrected(call, each, reply.vendor_fields) for each in reply.calls]
    # A model may write its whole reply again, with the calls that were already accepted.
    candidates.sort(
        key=lambda each: (each["name"] not in names, (each["name"], each["arguments"]) in others)
    )
    if candidates and (candidates[0]["name"] in names or not known):
        return {**candidates[0], "by_node": True} if known else candidates[0]
    text = reply.text.strip()
    if text and not reply.calls and "{" not in text:
        return {**call, "status": "asked", "question": text}
    return refused(call, last["error"], last["message"], last["errors"], retry=ctx.config.retry)
