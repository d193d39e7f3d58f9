"""HTML for histories, events, operations and token usage."""

from collections.abc import Sequence

from .._base.jsonvalue import JsonObject
from .._data.content import text_of
from .._data.operations import Operation
from .._data.usage import STAGES, TokenUsage, unreported_note
from .arguments import marked_arguments
from .markup import Markup, joined, tag
from .palette import GREEN, RED
from .widgets import (
    code,
    coloured,
    counted,
    folded,
    json_block,
    json_text,
    json_value,
    line,
    muted,
    table,
    words,
)

_MOST_ROWS = 200
_SUMMARY_LENGTH = 140


def entries_table(entries: Sequence[JsonObject]) -> Markup:
    """The latest histories or events, one a row."""
    shown = entries[-_MOST_ROWS:]
    earlier = [line(muted(f"{len(entries) - len(shown):,} earlier ones are not shown"))]
    rows = table([muted(entry["type"]), entry_body(entry)] for entry in shown)
    return joined([*(earlier if len(shown) < len(entries) else []), rows])


def entry_body(entry: JsonObject) -> Markup:
    match entry:
        case {"type": "userMessage", "contents": contents}:
            others = (muted(f" [{part['type']}]") for part in contents if part["type"] != "text")
            return joined([words(text_of(contents)), *others])
        case {"text": str(text)}:
            return words(text)
        case {"selection": selection}:
            reason = muted(" ", selection.get("reason", ""))
            return joined([code(selection["operation"]["name"]), reason])
        case {"type": "execute"}:
            return _execution(entry)
        case {"type": "validate", "operation": operation, "result": result}:
            arguments = marked_arguments(result["data"], result["errors"])
            return joined([code(operation["name"]), arguments])
        case {"type": "request", "body": body}:
            return request_body(body)
    return json_value({key: entry[key] for key in entry if key not in ("type", "id", "created_at")})


def request_body(body: JsonObject, answer: JsonObject | None = None) -> Markup:
    """Exactly what the model was sent, folded away, and what it answered."""
    sizes = [counted(len(body.get("messages", ())), "message")]
    if body.get("tools"):
        sizes.append(counted(len(body["tools"]), "tool"))
    reply = [folded(muted("reply"), json_block(answer))] if answer else []
    return folded(muted(f"request: {', '.join(sizes)}"), json_block(body), *reply)


def call_line(name: str, arguments: JsonObject | str, mark: str = "") -> Markup:
    return _beside(joined([mark, tag("b", code(name))]), json_value(arguments))


def operations_table(operations: Sequence[Operation]) -> Markup:
    shown = operations[:_MOST_ROWS]
    rows = (
        [code(each.name), each.controller, _origin(each), _effect(each), _summary(each.description)]
        for each in shown
    )
    rest = [line(muted(f"and {len(operations) - len(shown):,} more"))]
    head = ["name", "controller", "from", "effect", "description"]
    return joined([table(rows, head), *(rest if len(shown) < len(operations) else [])])


def operation_card(operation: Operation) -> Markup:
    about = [operation.controller, _origin(operation), _effect(operation)]
    return joined(
        [
            line(tag("b", code(operation.name)), muted(" ", " · ".join(filter(None, about)))),
            line(words(operation.description)),
            folded(muted("parameters"), json_block(operation.parameters)),
        ]
    )


def usage_table(usage: TokenUsage) -> Markup:
    stages = [stage for stage in STAGES if getattr(usage, stage).total]
    rows = []
    for stage in [*stages, "aggregate"]:
        spent = getattr(usage, stage)
        counts = spent.input.total, spent.input.cached, spent.output.total, spent.output.reasoning
        cells = [stage, *(f"{count:,}" for count in (*counts, spent.total))]
        rows.append([tag("b", cell) for cell in cells] if stage == "aggregate" else cells)
    shown = table(rows, ["tokens", "input", "cached", "output", "reasoning", "total"], numbers=True)
    return joined([shown, muted(note)]) if (note := unreported_note(usage)) else shown


def _execution(execute: JsonObject) -> Markup:
    mark = coloured(GREEN, "✓ ") if execute["success"] else coloured(RED, "✗ ")
    outcome = muted("returned") if execute["success"] else coloured(RED, "failed")
    if execute.get("repeated"):
        outcome = muted("not run again; it had returned")
    call = call_line(execute["operation"]["name"], execute["arguments"], mark)
    return joined([call, _beside(outcome, json_value(execute.get("value"), _gist(execute)))])


def _gist(execute: JsonObject) -> str | None:
    match execute:
        case {"protocol": "http", "value": {"status": status, "body": body}}:
            return f"{status} {json_text(body)}"
    return None


def _beside(label: str, content: str) -> Markup:
    left = tag("span", label, style="white-space:nowrap;margin-right:8px")
    right = tag("div", content, style="min-width:0")
    return tag("div", left, right, style="display:flex;align-items:baseline")


def _origin(operation: Operation) -> str:
    return f"{operation.method} {operation.path}" if operation.method else operation.protocol


def _effect(operation: Operation) -> str:
    return (
        "reads" if operation.read_only else "may delete" if operation.destructive else "may write"
    )


def _summary(description: str) -> str:
    first = description.strip().partition("\n")[0]
    return first if len(first) <= _SUMMARY_LENGTH else f"{first[:_SUMMARY_LENGTH]}…"
