"""The one list of tools that every request of a conversation offers."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from .._calls.catalogue import Catalogue
from .._data.histories import WrittenCall
from .._data.scripts import RUN_SCRIPT
from .._data.usage import BYTES_PER_TOKEN
from .._model.exchange import Tool, tool_for
from .._model.internal_tools import CALL_FUNCTION, FINAL_ANSWER, READ_RESULT, REQUEST_FUNCTIONS
from .._model.results import json_text

_MOST_TOKENS = 6000
MOST_TOOLS = 128  # OpenAI refuses more


@dataclass(frozen=True)
class Toolset:
    """If it `dispatches`, the functions are no tools, and are reached through `callFunction`."""

    tools: tuple[Tool, ...]
    dispatches: bool

    def written(self, name: str, arguments: str) -> WrittenCall:
        """A call of a function, as the model is to write it."""
        if not self.dispatches or name in (RUN_SCRIPT.name, FINAL_ANSWER.name):
            return {"name": name, "arguments": arguments}
        envelope = f'{{"name":{json_text(name)},"arguments":{arguments}}}'
        return {"name": CALL_FUNCTION.name, "arguments": envelope}


_toolsets: WeakKeyDictionary[Catalogue, Toolset] = WeakKeyDictionary()


def toolset_of(catalogue: Catalogue) -> Toolset:
    if catalogue not in _toolsets:
        _toolsets[catalogue] = _as_tools(catalogue) or _dispatching(catalogue)
    return _toolsets[catalogue]


def _dispatching(catalogue: Catalogue) -> Toolset:
    names = frozenset(operation.name for operation in catalogue.operations)
    caller = replace(CALL_FUNCTION, reaches=names)
    return Toolset((REQUEST_FUNCTIONS, caller, READ_RESULT), dispatches=True)


def _as_tools(catalogue: Catalogue) -> Toolset | None:
    own = (REQUEST_FUNCTIONS, CALL_FUNCTION, READ_RESULT)
    is_taken = any(catalogue.named(tool.name) for tool in own)
    if is_taken or len(catalogue.operations) >= MOST_TOOLS:
        return None
    tools, room = [], _MOST_TOKENS * BYTES_PER_TOKEN
    for tool in map(tool_for, catalogue.operations):
        tools.append(tool)
        room -= len(json_text([tool.name, tool.description, tool.parameters]))
        if room < 0:
            return None
    return Toolset((*tools, READ_RESULT) if tools else (), dispatches=False)
