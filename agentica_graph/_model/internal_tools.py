"""The tools through which the model steers the agent. The first three are Agentica's."""

from dataclasses import dataclass, field

from .._base.jsonvalue import JsonObject
from .exchange import Tool


@dataclass(frozen=True)
class Dispatcher(Tool):
    """A tool through which the functions that it `reaches` are called."""

    reaches: frozenset[str] = field(default=frozenset(), compare=False, repr=False)


def _object(**properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(properties)}


_TEXT = {"type": "string"}
_FUNCTIONS = _object(functions={"type": "array", "items": _object(reason=_TEXT, name=_TEXT)})

GET_FUNCTIONS = Tool("getApiFunctions", "Get the functions that can act for the user.", _object())
SELECT_FUNCTIONS = Tool("selectFunctions", "Pick functions from the list.", _FUNCTIONS)
CANCEL_FUNCTIONS = Tool("cancelFunctions", "Drop functions that are not needed.", _FUNCTIONS)
REQUEST_FUNCTIONS = Tool(
    "requestFunctions",
    "Get more functions, when a step of the task needs one that you lack.",
    _object(need={"type": "string", "description": "What they must be able to do."}),
)

CALL_FUNCTION = Dispatcher(
    "callFunction",
    "Call a function whose signature you have seen.",
    _object(name=_TEXT, arguments={"type": "object", "additionalProperties": True}),
)
# It queries the stored value, so it works after a restart, a restore or a compaction. Each read is
# a `note` history. `plans.lean` always offers it. Elsewhere a request that has tools and shows a
# shortened result does, and `ctx.aask` answers the reads itself, so a node never sees them.
READ_RESULT = Tool(
    "readResult",
    "Read a result that was shortened or left out.",
    _object(
        id=_TEXT,
        query={
            "type": "string",
            "description": "JMESPath; a table is a list of objects. @ is all.",
        },
    ),
)
# As `plans.lean` offers it: its arguments are open, so that a change of type changes no tool.
FINAL_ANSWER = Tool(
    "finalAnswer",
    "Give the answer in the form that the latest message shows. If it shows none, use words.",
    {"type": "object", "properties": {}, "additionalProperties": True},
)

# No function is offered under these names. The other tools are left out where one has theirs.
INTERNAL_NAMES = frozenset(
    tool.name for tool in (GET_FUNCTIONS, SELECT_FUNCTIONS, CANCEL_FUNCTIONS, REQUEST_FUNCTIONS)
)
