"""A turn: the path that it took, beside what each node did."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from langgraph.graph import END, START

from .._agent.turn import Turn
from .._base.jsonvalue import JsonObject
from .._data.state import Call
from .._runtime.visit import Visit
from .arguments import marked_arguments
from .diagram import Diagram, diagram_of
from .markup import Markup, image, tag
from .palette import FILLS, GREEN, GREY, RED
from .records import call_line, entry_body, request_body
from .svg import to_svg
from .widgets import RULE, bar, chip, code, coloured, counted, line, muted, words

_INDENT = "margin-left:22px"


def turn_view(turn: Turn) -> Markup:
    visits = turn._visits
    diagram = diagram_of(
        turn._graph, xray=any(each.inner_node or _corrects(each) for each in visits)
    )
    _mark_path(diagram, visits, turn._next)
    longest = max((visit.seconds for visit in visits), default=0) or 1
    rows = [_totals(visits, turn._next)]
    for place, visit in enumerate(visits):
        edits = _edits(visits[place - 1], visit) if place else ()
        details = [*edits, *_details(visit)]
        rows.append(_row(place + 1, visit, _colour(diagram, visit), longest, details))
    rows += (
        tag("div", call_line(call.operation.name, call.arguments, muted("waits: ")), style=_INDENT)
        for call in turn.pending
    )
    picture = image(to_svg(diagram, captions=False), "The path of the turn")
    return tag(
        "div",
        tag("div", *rows, style="flex:1 1 380px;min-width:0"),
        tag("div", picture, style="flex:0 1 auto;max-width:400px;margin:4px 0 0 16px"),
        style="display:flex;flex-wrap:wrap;align-items:flex-start",
    )


def _mark_path(diagram: Diagram, visits: Sequence[Visit], coming: Sequence[str]) -> None:
    """`coming` are the nodes that would run next: none, if the turn has ended."""
    places = [(place, visit.node) for place, visit in enumerate(visits, 1)]
    names = [name for name, _ in groupby([*(name for _, name in places), *(coming or [END])])]
    diagram.follow([START, *names])
    for node in diagram.nodes.values():
        node.visits = [place for place, name in places if name == node.id]
        node.reached &= node.kind == "terminal" or bool(node.visits)
        if node.inside and node.kind != "yours":
            own = [visit for visit in visits if visit.node == node.id]
            loop = ["correct", "check"] if any(map(_corrects, own)) else []
            if node.id in coming and own and own[-1] is visits[-1]:  # stepping, and still inside
                node.inside.follow([START, "check", *(loop or ["correct"])])
                node.inside.nodes["correct"].reached = bool(loop)
            else:
                node.inside.follow([START, "check", *loop, END] if own else [])


def _colour(diagram: Diagram, visit: Visit) -> str:
    node = diagram.nodes.get(visit.node)
    if node and node.inside and visit.inner_node:
        node = node.inside.nodes.get(visit.inner_node)
    return FILLS[node.kind] if node else GREY


def _corrects(visit: Visit) -> bool:
    return visit.node == "validate" and bool(_events(visit, "request"))


def _totals(visits: Sequence[Visit], coming: Sequence[str]) -> Markup:
    totals = [
        counted(len(visits), "step"),
        counted(sum(len(_events(visit, "request")) for visit in visits), "request"),
        _tokens(visits),
        _duration(sum(visit.seconds for visit in visits)),
    ]
    stopped = [tag("b", f" · next: {', '.join(coming)}")] if coming else []
    return tag("div", muted(" · ".join(totals)), *stopped, style="padding:4px 0")


def _row(place: int, visit: Visit, colour: str, longest: float, details: list[Markup]) -> Markup:
    name = visit.inner_node or visit.node
    cost = [_duration(visit.seconds), *([_tokens([visit])] if visit.usage else [])]
    heading = line(
        tag("span", muted(str(place)), style="display:inline-block;width:22px"),
        tag("span", chip(name, colour), style="display:inline-block;min-width:92px"),
        bar(visit.seconds / longest, colour),
        muted(" ", " · ".join(cost)),
    )
    body = tag("div", *details, style=_INDENT)
    return tag("div", heading, body, style=f"border-top:{RULE};padding:4px 0")


def _edits(previous: Visit, visit: Visit) -> Iterator[Markup]:
    """What was changed by hand between two nodes."""
    left: JsonObject = {**previous.state, **previous.update}
    if left["stack"] != visit.state["stack"]:
        yield line(muted("edited first: "), _spelt(visit.state["stack"]))
    arguments = {call["id"]: call["arguments"] for call in left["calls"]}
    for call in visit.state["calls"]:
        if arguments.get(call["id"]) != call["arguments"]:
            yield call_line(call["name"], call["arguments"], muted("edited first: "))


def _details(visit: Visit) -> Iterator[Markup]:
    update, histories = visit.update, visit.update.get("histories", ())
    for history in histories:
        if history["type"] not in ("select", "cancel"):
            yield line(entry_body(history))
    earlier = {call["id"]: call for call in visit.state["calls"]}
    for call in update.get("calls", ()):
        yield from _progress(call, earlier.get(call["id"]))
    if "stack" in update and update["stack"] != visit.state["stack"]:
        yield _stack_change(visit.state["stack"], update["stack"], histories)
    for key, label in (("need", "needs "), ("problem", "stops the turn: ")):
        if update.get(key):
            yield line(muted(label), words(update[key]))
    answers = {each["request_id"]: each["completion"] for each in _events(visit, "response")}
    for request in _events(visit, "request"):
        yield request_body(request["body"], answers.get(request["id"]))


def _failed_attempts(call: Call, before: Call | None) -> Iterator[Markup]:
    known = len(before["attempts"]) if before else 0
    for number, attempt in enumerate(call["attempts"][known:], known + 1):
        verdict = coloured(RED, f"✗ attempt {number} ")
        yield line(verdict, tag("b", code(attempt["name"])), muted(" ", attempt["message"]))
        # A function's refusal is both the message and the one error.
        errors = [
            error
            for error in attempt["errors"]
            if error["path"] != "$input" or error["expected"] not in attempt["message"]
        ]
        yield marked_arguments(attempt["arguments"], errors)


def _progress(call: Call, before: Call | None) -> Iterator[Markup]:
    """What became of a call in one node."""
    yield from _failed_attempts(call, before)
    if call == before:
        return
    name = tag("b", code(call["name"]))
    is_newly_approved = call.get("approved") not in (None, before and before.get("approved"))
    if call["status"] == "proposed":
        edited = muted("edited: ") if is_newly_approved else ""
        yield call_line(call["name"], call["arguments"], edited)
    elif call["status"] == "refused":
        yield line(coloured(RED, "✗ "), name, muted(" is refused "), words(call.get("reason", "")))
    elif is_newly_approved:
        yield line(coloured(GREEN, "✓ "), name, muted(" may run"))
    elif call["status"] == "valid":
        number = len(call["attempts"]) + 1
        verdict = coloured(GREEN, f"✓ attempt {number} " if number > 1 else "✓ ")
        repairs = f" once repaired: {'; '.join(call['repairs'])}" if "repairs" in call else ""
        yield line(verdict, name, muted(" is valid", repairs))
        if number > 1 or (before and before["arguments"] != call["arguments"]):
            yield marked_arguments(call["arguments"])
    elif call["status"] == "asked":
        yield line(muted("asks the user: "), words(call.get("question", "")))


def _stack_change(
    before: Sequence[JsonObject], after: Sequence[JsonObject], histories: Sequence[JsonObject]
) -> Markup:
    reasons = dict.fromkeys(
        each["selection"]["reason"] for each in histories if "selection" in each
    )
    why = muted(" ", "; ".join(filter(None, reasons)))
    return line(muted("stack "), _spelt(before), " → ", _spelt(after), why)


def _spelt(stack: Sequence[JsonObject]) -> Markup:
    return code(f"[{', '.join(entry['operation']['name'] for entry in stack)}]")


def _events(visit: Visit, type: str) -> list[JsonObject]:
    return [event for event in visit.reporter.events if event["type"] == type]


def _tokens(visits: Sequence[Visit]) -> str:
    spent = [visit.usage.get("aggregate", {}) for visit in visits]
    total = sum(each.get("total", 0) for each in spent)
    if not any(each.get("unreported") for each in spent):
        return counted(total, "token")
    return f"over {counted(total, 'token')}" if total else "tokens unknown"


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"
