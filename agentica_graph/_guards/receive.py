"""The first node of every turn."""

from collections.abc import Sequence
from typing import Any

from .._base.errors import ConfigurationError
from .._base.jsonvalue import JsonObject, to_json
from .._data.content import check_not_empty, check_text_files, to_contents
from .._data.histories import new_entry
from .._data.stack import changes, stack_after
from .._data.state import State, Update
from .._data.usage import BYTES_PER_TOKEN
from .._runtime.bindings import Bindings
from .._runtime.context import NodeContext
from .leftovers import settle_leftovers

_MESSAGE_TYPES = {"ai": "assistantMessage", "system": "systemMessage"}


async def receive(state: State, ctx: NodeContext) -> Update:
    """Record the user's message, and settle whatever an earlier turn left unfinished."""
    bindings = ctx.visit.bindings
    for controller in bindings.controllers:
        await controller.aopen()
    *earlier, message = _incoming(state)
    check_message(message["contents"], bindings)
    edits = changes(stack_after(state["histories"]), state["stack"], "removed by an edit")
    ctx.visit.silent.update(history["id"] for history in [*edits, *earlier])
    closing = await settle_leftovers(state, ctx)
    update = Update(
        histories=[*edits, *closing, *earlier, message],
        calls=[],
        need="",
        problem="",
    )
    if not bindings.initializes and not bindings.offers_everything:
        update["ready"] = True
    gone = [entry for entry in state["stack"] if not ctx.visit.catalogue.find(entry["operation"])]
    if bindings.offers_everything:  # the stack of a restored conversation has no use here
        return update | {"cancel": [{**entry, "reason": "not needed"} for entry in state["stack"]]}
    return update | {"cancel": [{**entry, "reason": "no longer exists"} for entry in gone]}


def _incoming(state: State) -> list[JsonObject]:
    """The new histories of the input, of which the last is the user's message."""
    if state.get("prompt") is not None:
        histories = [new_entry("userMessage", contents=to_contents(state["prompt"]))]
    else:
        histories = _unseen(state.get("messages", ()), state["histories"])
    if not histories or histories[-1]["type"] != "userMessage":
        raise ConfigurationError(
            "A turn needs {'prompt': ...}, or `messages` that end with a new one from the user."
        )
    return histories


def check_message(contents: Sequence[JsonObject], bindings: Bindings) -> None:
    """Once recorded, a message is sent with every later request, so a bad one must not be."""
    check_not_empty(contents)
    tokens = bindings.config.limits.context_tokens
    check_text_files(contents, tokens and int(tokens * BYTES_PER_TOKEN))
    bindings.vendor.check_attachments(contents)


def _unseen(messages: Sequence[Any], histories: Sequence[JsonObject]) -> list[JsonObject]:
    seen = {history["id"] for history in histories} if messages else set()
    return [
        new_entry("userMessage", id=message.id, contents=to_contents(message.content))
        if message.type == "human"
        else new_entry(_MESSAGE_TYPES[message.type], id=message.id, text=to_json(str(message.text)))
        for message in messages
        if message.id not in seen
        and (message.type == "human" or (message.type in _MESSAGE_TYPES and message.text))
    ]
