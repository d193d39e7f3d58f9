"""The built-in nodes. Each is `async fn(state, ctx)`, to use in a plan, wrap or test alone."""

from .._guards.approve import approve
from .._guards.execute import execute
from .._guards.receive import receive
from .._guards.validate import validate
from .call import call
from .cancel import cancel
from .describe import describe
from .give_up import give_up
from .initialize import initialize
from .select import select

__all__ = [
    "approve",
    "call",
    "cancel",
    "describe",
    "execute",
    "give_up",
    "initialize",
    "receive",
    "select",
    "validate",
]
