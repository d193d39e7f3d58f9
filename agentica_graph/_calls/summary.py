"""Say what was done, in words that need no model."""

from collections import Counter
from collections.abc import Sequence

from .._base.jsonvalue import JsonObject
from .calls import raw_text

_CALL_LIMIT = 120


def list_of_calls(histories: Sequence[JsonObject]) -> list[str]:
    """A Markdown list item for each call among the histories."""
    counts = Counter(
        f"- {_verdict(each)}: {spelt(each['operation']['name'], each['arguments'])}"
        for each in histories
        if each["type"] == "execute"
    )
    return [line if count == 1 else f"{line} ({count} times)" for line, count in counts.items()]


def spelt(name: str, arguments: JsonObject | str) -> str:
    text = f"{name} {raw_text(arguments)}" if arguments else name
    text = " ".join(text.replace("`", "'").split())
    return f"`{text}`" if len(text) <= _CALL_LIMIT else f"`{text[:_CALL_LIMIT]}...`"


def _verdict(execute: JsonObject) -> str:
    if execute.get("unknown"):
        return "Outcome unknown, so check whether it took effect"
    if execute.get("repeated"):
        return "Already done, so not repeated"
    return "Done" if execute["success"] else "Failed"
