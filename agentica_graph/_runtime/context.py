"""All that a node needs: what it may read, a way to ask the model, and the updates it can make."""

import json
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, cast

from pydantic_core import to_jsonable_python

from .._base.concurrency import run_sync
from .._base.errors import ConfigurationError, TurnStopped
from .._base.jsonvalue import JsonObject
from .._calls.calls import new_call
from .._calls.catalogue import no_such_function
from .._data.config import Config
from .._data.content import text_of
from .._data.histories import Execute, History, OperationRef, Selection, new_entry, this_turn, typed
from .._data.operations import Operation
from .._data.state import Call, State, Update
from .._model.budget import fitted
from .._model.endings import AT_TOKEN_LIMIT, CAUSES
from .._model.exchange import Feedback, Reply, Request, Tool, ToolCall, tool_for
from ..prompts import default_prompt
from .visit import Asking, Visit

Named = Operation | Selection | OperationRef | str


class NodeContext:
    """The second argument of a node. To test a node alone, get one from `builder.context()`."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self._state: State = visit.state
        self._bindings = visit.bindings

    @property
    def state(self) -> State:
        return self._state

    @property
    def config(self) -> Config:
        return self._bindings.config

    @property
    def operations(self) -> Sequence[Operation]:
        """Every function of the agent."""
        return self.visit.catalogue.operations

    @property
    def context(self) -> Mapping[str, Any]:
        """The `context=` of this run."""
        return self.visit.run_context

    @property
    def prompt(self) -> str:
        """The text of the user's message or, in `select`, what `call` asked more functions for."""
        if self.visit.reselecting:
            return self._state["need"]
        first = self._turn[0] if self._turn else {}
        return text_of(first.get("contents", ()))

    @cached_property
    def histories(self) -> list[History]:
        """The whole conversation, with this turn so far."""
        return typed(self._state["histories"])

    @cached_property
    def stack(self) -> list[Selection]:
        return [Selection.model_validate(entry) for entry in self._state["stack"]]

    @property
    def offered(self) -> list[Operation]:
        """The functions that `call` may use: the stack, and with `until_done` those that ran."""
        if self._bindings.offers_everything:
            return list(self.operations)
        entries = self._state["stack"]
        if self.config.until_done:
            entries = [*(each for each in self._turn if each["type"] == "execute"), *entries]
        found = (self.visit.catalogue.find(entry["operation"]) for entry in entries)
        return list(dict.fromkeys(filter(None, found)))

    @property
    def calls(self) -> list[Call]:
        """This round's calls, which have not run yet."""
        return deepcopy(self._state["calls"])

    @cached_property
    def executions(self) -> list[Execute]:
        """The results that the user has not been told about."""
        return cast(list[Execute], typed(self.visit.untold))

    def operation(self, named: Named) -> Operation:
        """The operation of this name or stack entry."""
        named = named.operation if isinstance(named, Selection) else named
        reference = {"name": named} if isinstance(named, str) else named.to_json()
        if operation := self.visit.catalogue.find(reference):
            return operation
        problem = no_such_function(reference["name"], [each.name for each in self.operations])
        raise ConfigurationError(f"In the {self.visit.node!r} node: {problem}")

    async def aask(
        self,
        instructions: str | None = None,
        *,
        tools: Iterable[Operation | Tool] = (),
        listed: Iterable[Operation] = (),
        about: Sequence[Execute] | None = None,
        note: str = "",
        feedback: Sequence[Feedback] = (),
        stream: bool = False,
    ) -> Reply:
        """Ask the model about the conversation. Its tokens count toward this node's stage.

        Args:
            instructions: The system prompt. By default the one configured for this stage.
            tools: What the model may call. Nothing runs: pass the reply to `propose`.
            listed: Functions to show by name and description.
            about: Show only these results, and no older ones.
            note: Text that varies, which would spoil the provider's cache in the system prompt.
            feedback: Earlier calls of the model that were refused, and why.
            stream: Show the model's words to the user as they arrive.
        """
        stage, histories = self.visit.stage, self._state["histories"]
        if stage == "select" and (problem := self._state.get("problem")):
            raise TurnStopped(problem)  # `cancel` has stopped the turn, and leads only here
        tools, listed = list(tools), list(listed)
        if about is not None:
            ids = {execute.id for execute in about}
            histories = [
                each for each in histories if each["type"] != "execute" or each["id"] in ids
            ]
        request = Request(
            stage=stage,
            common=self._common_prompt(),
            instructions=self._system_prompt(stage) if instructions is None else instructions,
            histories=[
                *self._instructions_for([*tools, *listed]),
                *fitted(histories, self.config.limits),
            ],
            timezone=self.config.timezone,
            tools=[each if isinstance(each, Tool) else tool_for(each) for each in tools],
            listed=listed,
            pending=[entry["operation"]["name"] for entry in self._state["stack"]],
            note=note,
            feedback=feedback,
            needs_text=stream or stage != "select",
        )
        async with Asking(self.visit, stream=stream) as asking:
            reply = await self._bindings.vendor.ask(request, asking)
        is_last_pick = stage in ("select", "cancel") and len(feedback) >= self.config.retry
        if is_last_pick and any(call.flaw == AT_TOKEN_LIMIT for call in reply.calls):
            raise TurnStopped(CAUSES["length"])
        reply.shown_as = asking.shown_as
        return reply

    def ask(self, instructions: str | None = None, **options: Any) -> Reply:
        """`aask`, for a sync node."""
        return run_sync(self.aask(instructions, **options), self.visit.loop)

    def select(self, operations: Named | Iterable[Named], reason: str = "") -> Update:
        """Put functions on the stack. One that is already there is not added again."""
        return Update(select=self._entries(operations, reason))

    def cancel(self, operations: Named | Iterable[Named], reason: str = "") -> Update:
        """Take functions off the stack, one entry for each time that they are named."""
        return Update(cancel=self._entries(operations, reason))

    def propose(self, what: Named | Reply, arguments: Mapping[str, Any] | None = None) -> Update:
        """Propose one call, or all the calls of a reply. They run if they pass validation."""
        if isinstance(what, Reply):
            return Update(propose=[new_call(call, what.vendor_fields) for call in what.calls])
        text = json.dumps(dict(arguments or {}), default=to_jsonable_python)
        call = new_call(ToolCall(self.operation(what).name, text), {})
        return Update(propose=[{**call, "by_node": True}])

    def reply(self, answer: str | Reply) -> Update:
        """Say something to the user. In `describe`, it is the description of the results."""
        reply = Reply(text=answer) if isinstance(answer, str) else answer
        if not isinstance(reply, Reply):
            raise ConfigurationError(
                f"In the {self.visit.node!r} node: reply with a text, not {answer!r}."
            )
        # While `call` waits for more functions, the one answer of the turn is still to come.
        if not reply.text.strip() or self.visit.reselecting:
            return Update()
        history = new_entry("assistantMessage", text=reply.text.strip() + reply.mark)
        if reply.mark:
            history["cut_off"] = True
        if self.visit.stage == "describe":
            history |= {"type": "describe", "executes": [each["id"] for each in self.visit.untold]}
        elif reply.calls:
            history["interim"] = True
        if self._bindings.initializes and self._state.get("ready"):
            history["ready"] = True  # or a restored conversation would initialize again
        if reply.vendor_fields and not reply.calls:
            history["assistant"] = reply.vendor_fields
        return Update(histories=[{**history, "id": reply.shown_as or history["id"]}])

    @cached_property
    def _turn(self) -> Sequence[JsonObject]:
        return this_turn(self._state["histories"])

    def _entries(self, operations: Named | Iterable[Named], reason: str) -> list[JsonObject]:
        many = [operations] if isinstance(operations, Named) else operations
        return [{"operation": self.operation(each).to_json(), "reason": reason} for each in many]

    def _instructions_for(self, shown: Sequence[Operation | Tool]) -> list[JsonObject]:
        """What the controllers of these functions, and of this turn's results, tell the model."""
        controllers = [each for each in self._bindings.controllers if each.instructions]
        if not controllers:
            return []
        names = {each.controller for each in shown if isinstance(each, Operation)}
        names |= {each["operation"]["controller"] for each in self._turn if "operation" in each}
        template = default_prompt("instructions")
        return [
            new_entry(
                "systemMessage", text=f"{template.replace('$name', each.name)}\n{each.instructions}"
            )
            for each in controllers
            if each.name in names
        ]

    def _common_prompt(self) -> str:
        common = self._system_prompt("common")
        is_tuned = self._bindings.vendor.calling == "json_schema" and "common" not in self._prompts
        if is_tuned or self.config.locale in common:
            return common
        return f"{common} {self._localized(default_prompt('locale'))}"

    def _system_prompt(self, name: str) -> str:
        prompt = self._prompts.get(name)
        if prompt is None:
            folder = "json_schema/" if self._bindings.vendor.calling == "json_schema" else ""
            prompt = default_prompt(folder + name)
        elif callable(prompt):
            prompt = prompt(self.executions if name == "describe" else self.histories)
        return self._localized(prompt)

    @property
    def _prompts(self) -> Mapping[str, Any]:
        return cast(Mapping[str, Any], self.config.prompts)

    def _localized(self, text: str) -> str:
        return text.replace("$locale", self.config.locale).replace(
            "$timezone", self.config.timezone
        )
