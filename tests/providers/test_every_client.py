"""What the manual promises of any model holds for each provider's client."""

import asyncio
import json
import traceback

import groq
import httpx
import pytest
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_openai import ChatOpenAI

from agentica_graph import (
    ConfigurationError,
    Controller,
    MicroAgentica,
    Operation,
    ProviderError,
    Vendor,
)
from agentica_graph.cli import checkup
from tests.providers.servers.base import CACHED_TOKENS, KEY, Answer, Failure
from tests.providers.servers.gemini import Gemini
from tests.providers.servers.groq import Groq
from tests.providers.servers.mistral import Mistral
from tests.providers.servers.ollama import Ollama
from tests.providers.servers.openai import OpenAIChat, OpenAIResponses
from tests.providers.support import calling, every_provider, first, played

NO_RETRIES = {"max_retries": 0}


@every_provider
def test_options_and_headers_reach_the_server(kind):
    options = {"max_tokens": 777, "extra_headers": {"X-Team": "blue"}, "timeout": 30}
    options |= {"tool_choice": "auto"} | ({} if kind is Gemini else {"extra_query": {"team": "7"}})
    with played(kind, reasons=False, options=options) as (server, trial):
        checkup.nested_call(trial)
    assert not server.refusals
    for request in server.requests:
        assert request.headers["X-Team"] == "blue" and ": 777" in json.dumps(request.body)
        assert "team=7" in request.path or kind is Gemini


def test_an_option_that_a_client_cannot_send_is_refused_at_once():
    with Gemini(first()) as server, pytest.raises(ConfigurationError, match="extra_query"):
        Vendor(server.model(), options={"extra_query": {"team": "7"}})


@every_provider
@pytest.mark.parametrize(("status", "is_transient"), [(403, False), (503, True)])
def test_an_error_has_its_status_and_its_words_but_no_key(kind, status, is_transient):
    secret = {"extra_headers": {"X-Api-Key": "gateway-secret"}}
    failure = Failure(status, "No gateway-secret" + f" or {KEY}" * (kind is not Ollama))
    settings = {"model": NO_RETRIES, "options": secret, "backoff": lambda *_: None}
    with (
        played(kind, lambda _: failure, reasons=False, **settings) as (server, trial),
        pytest.raises(ProviderError) as caught,
    ):
        trial.agent().conversate("Hi")
    error, told = caught.value, "".join(traceback.format_exception(caught.value))
    assert (error.status, error.transient, len(server.heard)) == (status, is_transient, 1)
    assert error.said.startswith("No [redacted]")
    assert KEY not in told and "gateway-secret" not in told


@every_provider
def test_the_vendor_learns_from_a_refusal(kind):
    too_long = first(Failure(400, "The description is too long."))
    tool = Operation("pay", "word " * 500, execute=print)
    with kind(too_long) as server:
        MicroAgentica(server.model(), [Controller("bank", [tool])]).conversate("Hi")
    assert [len(heard.tools["pay"]["description"]) for heard in server.heard] == [2500, 1024]


@every_provider
def test_one_model_serves_sync_and_async_turns_on_any_loop(kind):
    with played(kind, plan="micro", reasons=False, backoff=lambda *_: None) as (server, trial):
        agent = trial.agent()

        async def notebook():
            return agent.conversate("Hi").text, (await agent.aconversate("Hi")).text

        assert [asyncio.run(notebook()) for _ in range(2)] == [("Hello.", "Hello.")] * 2
    assert len(server.requests) == 4


@every_provider
def test_callbacks_get_the_cached_tokens(kind):
    with (
        played(kind, plan="micro", reasons=False) as (_, trial),
        get_usage_metadata_callback() as counter,
    ):
        trial.agent().conversate("Hi")
    [counted] = counter.usage_metadata.values()
    assert counted["input_token_details"]["cache_read"] == CACHED_TOKENS


@every_provider
def test_a_schema_and_its_arguments_keep_their_meaning(kind):
    """What clients have been seen to change: references, optional keys, null, and JSON as text."""
    note = {"type": ["string", "null"]}
    patch = {"type": "object", "properties": {"note": note, "price": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"patch": {"$ref": "#/$defs/pet_patch"}}}
    given, received = {"patch": {"note": None}, "text": '{"a": 1}'}, []
    schema["properties"]["text"] = {"type": "string"}
    edit = Operation(
        "edit", "Edit.", {**schema, "$defs": {"pet_patch": patch}}, execute=received.append
    )
    with kind(first(calling(("edit", given)), Answer("Done."))) as server:
        MicroAgentica(server.model(), [Controller("pets", [edit])]).conversate("Clear the note")
    heard = server.heard[0].tools["edit"]["parameters"]
    shown = heard["properties"]["patch"]
    shown = heard["$defs"]["pet_patch"] if shown == {"$ref": "#/$defs/pet_patch"} else shown
    assert list(shown["properties"]) == ["note", "price"] and "null" in str(shown["properties"])
    assert not shown.get("required") and not heard.get("required")
    assert received == [given] and not server.refusals


def test_ollama_is_told_in_words_of_the_limits_that_its_server_drops():
    schema = {"type": "object", "properties": {"count": {"type": "integer", "minimum": 2}}}
    with Ollama(first(), reasons=True) as server:
        vendor = Vendor(server.model(num_ctx=9000, reasoning=None), options={"temperature": 0})
        order = Operation("order", "", schema, execute=print)
        agent = MicroAgentica(vendor, [Controller("shop", [order])])
        agent.conversate("Hi"), agent.conversate("Hi")
    assert "at least 2" in str(server.heard[0].tools)
    assert server.requests[0].body["options"] == {"num_ctx": 9000, "temperature": 0}
    assert server.heard[1].messages[1].thoughts == [1]


@pytest.mark.parametrize("kind", [OpenAIChat, OpenAIResponses])
def test_a_sync_http_client_is_used_where_it_is_the_only_one(kind):
    sent = []
    with (
        httpx.Client(event_hooks={"request": [sent.append]}) as client,
        played(kind, model={"http_client": client}) as (_, trial),
    ):
        checkup.nested_call(trial)
    assert len(sent) == 3


@every_provider
def test_a_subclass_with_defaults_of_its_own_is_served_as_well(kind):
    options = {"max_tokens": 777, "extra_headers": {"X-Team": "blue"}}
    with kind(first(), reasons=True) as server:
        model = server.model()
        model.__class__ = type("Ours", (type(model),), {"greet": lambda _: "Hi"})
        checkup.correction(checkup.Checkup(lambda: Vendor(model, options=options)))
    assert len(server.refusals) == (kind.__name__ == "Azure")
    assert server.requests[-1].headers["X-Team"] == "blue"


def test_groq_is_asked_through_the_client_that_the_user_gave():
    with Groq(first()) as usual, Groq(first()) as gateway:
        own = groq.AsyncGroq(base_url=gateway.url, api_key=KEY).chat.completions
        MicroAgentica(usual.model(async_client=own)).conversate("Hi")
    assert (len(usual.requests), len(gateway.requests)) == (0, 1)


def test_a_password_in_ollamas_address_is_sent_and_not_logged(caplog):
    caplog.set_level("INFO")
    with Ollama(first()) as server:
        MicroAgentica(server.model(base_url=server.url.replace("//", "//me:hush@"))).conversate(
            "Hi"
        )
    assert server.requests[0].headers["Authorization"] == "Basic bWU6aHVzaA=="
    assert "/api/chat" in caplog.text and "hush" not in caplog.text


def test_another_server_gets_the_token_limit_under_the_name_that_the_user_gave():
    with played(Mistral, plan="micro") as (server, _):
        model = ChatOpenAI(
            base_url=f"{server.url}/v1",
            api_key=KEY,
            model="mistral-small-latest",
            stream_usage=False,
        )
        MicroAgentica(Vendor(model, options={"max_tokens": 5})).conversate("Hi")
    assert server.requests[0].body["max_tokens"] == 5
