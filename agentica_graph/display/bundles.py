"""What a notebook shows for each of the library's objects."""

from typing import Any

from .._agent.agent import Agentica
from .._agent.steps import Step
from .._agent.turn import Turn
from .._data.histories import Entry
from .._data.operations import Operation
from .._data.usage import TokenUsage
from .drawing import Drawing
from .markup import Markup
from .records import entries_table, operation_card, operations_table, usage_table
from .timeline import turn_view
from .widgets import page

_MOST_REPRS = 20


def mimebundle(shown: Any) -> dict[str, str]:
    """The forms in which to show an object, by media type."""
    if isinstance(shown, Agentica):
        return Drawing(shown.graph)._repr_mimebundle_()
    html = _html(shown)
    return {"text/plain": _text(shown), **({"text/html": str(page(html))} if html else {})}


def _html(shown: Any) -> Markup | None:
    match shown:
        case Step():
            return turn_view(shown._turn)
        case Turn() if shown._visits:
            return turn_view(shown)
        case Operation():
            return operation_card(shown)
        case TokenUsage():
            return usage_table(shown)
        case Entry():
            return entries_table([shown.to_json()])
        case [_, *_] if all(isinstance(each, Operation) for each in shown):
            return operations_table(shown)
        case [_, *_] if all(isinstance(each, Entry) for each in shown):
            return entries_table([each.to_json() for each in shown])
    return None


def _text(shown: Any) -> str:
    if not isinstance(shown, list):
        return repr(shown)
    rest = [f"... {len(shown) - _MOST_REPRS} more"] if len(shown) > _MOST_REPRS else []
    return "[" + ",\n ".join([*map(repr, shown[:_MOST_REPRS]), *rest]) + "]"
