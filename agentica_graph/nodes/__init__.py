"""The built-in nodes. Each is `async fn(state, ctx)`, to use in a plan, wrap or test alone."""

from .approve import approve
from .call import call
from .cancel import cancel
from .describe import describe
from .execute import execute
from .give_up import give_up
from .initialize import initialize
from .receive import receive
from .select import select
from .validate import validate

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
