"""An agent with one recording function, in front of a scripted server."""

import json
from contextlib import contextmanager

import pytest
from langchain_openai import ChatOpenAI

from agentica_graph import Config, Controller, MicroAgentica, Operation, Vendor
from agentica_graph.testing import says
from tests.wire import ModelServer, completion, delta

DONE = says("Done.")
INTEGER, TEXT = {"type": "integer"}, {"type": "string"}

both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
both_paths = pytest.mark.usefixtures("each_path")


class Subclass(ChatOpenAI):
    """Unlike `ChatOpenAI` itself, it is asked through LangChain."""


def record(*required, closed=False, **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return schema | {"additionalProperties": False} if closed else schema


AMOUNT = record("amount", amount=INTEGER, note=TEXT)


class Trial:
    """`ran` has the arguments that reached `pay`, and `shown` each message as it streamed."""

    def __init__(self, server, model, schema, description="Pay.", kind=MicroAgentica, **settings):
        self.server, self.requests = server, server.requests
        self.ran, self.shown, self.refusals = [], [], []
        agent_keys = settings.keys() & {"config", "nodes", "histories"}
        self._agent_settings = {
            "config": Config(),
            **{key: settings.pop(key) for key in agent_keys},
        }
        pay = Operation("pay", description, schema, execute=self._pay)
        self.vendor = Vendor(model, **settings)
        self.agent = kind(self.vendor, [Controller("bank", [pay])], **self._agent_settings)
        for spoken in ("assistantMessage", "describe"):
            self.agent.on(spoken, self._read)
        for refusal in ("validate", "jsonParseError"):
            self.agent.on(refusal, self.refusals.append)

    def say(self, prompt="Pay"):
        self.turn = self.agent.conversate(prompt)
        return self

    @property
    def executes(self):
        return [each.to_json() for each in self.turn if each.type == "execute"]

    @property
    def offered(self):
        return self.requests[-2]["tools"][0]["function"]

    def feedback(self, request=1):
        return self.requests[request]["messages"][-1]["content"]

    def sent(self, role, request=-1):
        return [each for each in self.requests[request]["messages"] if each["role"] == role]

    def saved(self):
        return json.dumps([history.to_json() for history in self.agent.histories])

    def _pay(self, arguments):
        self.ran.append(arguments)
        return "paid"

    async def _read(self, event):
        self.shown.append(await event.ajoin())


@contextmanager
def trial(*replies, schema=AMOUNT, model=None, otherwise=None, **settings):
    with ModelServer(*replies, otherwise=otherwise) as server:
        yield Trial(server, server.model(**model or {}), schema, **settings)


def played(*replies, **settings):
    """One turn, which must use up the replies."""
    with trial(*replies, **settings) as one:
        return one.say()


def call(arguments, name="pay", **fields):
    return {"type": "function", "function": {"name": name, "arguments": arguments}, **fields}


def reply(content=None, calls=(), finish="tool_calls", **fields):
    """A raw reply, streamed or whole as the request asks."""

    def answer(body):
        if not body.get("stream"):
            return completion(content, list(calls) or None, finish, **fields)
        chunks = [delta(**{key: value}) for key, value in fields.items()]
        chunks += [delta(content=character) for character in content or ""]
        chunks += [delta(tool_calls=[{"index": at, **each}]) for at, each in enumerate(calls)]
        return [*chunks, delta(finish), "[DONE]"]

    return answer


def fragments(*pieces):
    """A stream with one delta for each piece of a call."""
    return [*(delta(tool_calls=[piece]) for piece in pieces), delta("tool_calls"), "[DONE]"]


def piece(arguments=None, name=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def refusal(message, status=400, **fields):
    return status, {"error": {"message": message, **fields}}
