"""A `cancel` that listens for a few phrases, with no model request."""

import re

from agentica_graph import NodeContext, State, Update

# Only at the start, and not "cancel" alone: "cancel order 7" is a request, not a withdrawal.
WITHDRAWAL = re.compile(
    r"\W*(?:(?:actually|oh|no)\W+)?(never\s?mind|forget (it|that)|cancel that|start over)\b",
    re.IGNORECASE,
)


def phrase_cancel(state: State, ctx: NodeContext) -> Update:
    """Drop everything that is pending when the user calls it off."""
    if WITHDRAWAL.match(ctx.prompt):
        return ctx.cancel(ctx.stack, reason="the user called it off")
    return Update()
