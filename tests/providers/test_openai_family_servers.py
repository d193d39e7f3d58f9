"""The servers of the OpenAI family refuse what their rules say, and take what is correct."""

import json
from contextlib import closing
from http.client import HTTPConnection

import groq
import openai
import pytest
from langchain_core.messages import HumanMessage

from tests.providers.openai_family_refusals import (
    ASK,
    REFUSALS,
    SCHEMA,
    TOOL,
    called,
    flat_tool,
    result,
)
from tests.providers.servers.base import (
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    Answer,
    Failure,
    Heard,
    Said,
)
from tests.providers.servers.chat_completions import thought
from tests.providers.servers.deepseek import DeepSeek
from tests.providers.servers.groq import Groq
from tests.providers.servers.mistral import Mistral, thinking
from tests.providers.servers.openai import Azure, OpenAIChat, OpenAIResponses

pytestmark = pytest.mark.conformance

# The path and the model of a request to Chat Completions.
CHAT = {
    OpenAIChat: ("/v1/chat/completions", "gpt-5.4-mini"),
    OpenAIResponses: ("/v1/chat/completions", "gpt-5.4-mini"),
    Azure: ("/openai/deployments/assistant/chat/completions?api-version=2024-10-21", None),
    DeepSeek: ("/chat/completions", "deepseek-flash"),
    Groq: ("/openai/v1/chat/completions", "qwen/qwen3.8-27b"),
    Mistral: ("/v1/chat/completions", "mistral-small-latest"),
}
RESPONSES = {
    OpenAIChat: ("/v1/responses", "gpt-5.6-terra"),
    OpenAIResponses: ("/v1/responses", "gpt-5.6-terra"),
    Azure: ("/openai/responses?api-version=2025-04-01-preview", "assistant"),
}
REFUND = Answer(calls=(("refund", '{"order": 7}'),))
SECOND_ROUND = [
    Said("user", "Refund order 7."),
    Said("assistant", calls=[("refund", {"order": 7})], thoughts=[1]),
    Said("tool", "Refunded."),
]
TOOLS_HEARD = {"refund": {"description": "Refund an order.", "parameters": SCHEMA}}

every_server = pytest.mark.parametrize("kind", CHAT)
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


def post(server, *, path=None, key=KEY, **body):
    """Post to Responses if the body has `input`, or else to Chat Completions."""
    at_responses = "input" in body
    usual_path, model = (RESPONSES if at_responses else CHAT)[type(server)]
    if isinstance(server, Azure):
        server.deployed = body.pop("model", "gpt-5.6-terra" if at_responses else "gpt-5.4-mini")
    body = {"model": model, **({} if at_responses else {"messages": [ASK]}), **body}
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        headers = {"authorization": f"Bearer {key}"}
        connection.request("POST", path or usual_path, json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def ask(server, streamed, tools=(TOOL,), **settings):
    """The real client's reply. Unlike the product, it must be told to use Responses."""
    if isinstance(server, OpenAIResponses) or (isinstance(server, Azure) and server.reasons):
        settings["use_responses_api"] = True
    elif isinstance(server, OpenAIChat):
        settings["stream_usage"] = True
    model = server.model(**settings)
    model, messages = model.bind_tools(tools) if tools else model, [HumanMessage("Hello")]
    if not streamed:
        return model.invoke(messages)
    first, *rest = model.stream(messages)
    return first + rest


@every_server
def test_the_table_covers_every_rule(kind):
    assert {name for kinds, name, _ in REFUSALS if kind in kinds} == set(kind.rules())


@pytest.mark.parametrize(
    ("kind", "name", "body"),
    [
        pytest.param(kind, name, body, id=f"{kind.__name__}-{name}")
        for kinds, name, body in REFUSALS
        for kind in kinds
    ],
)
def test_a_rule_refuses(kind, name, body):
    with kind(lambda _: REFUND, reasons=True) as server:
        if callable(body):
            body = {"input": [ASK, *body(*post(server, input=[ASK])[1]["output"])]}
        status, _ = post(server, **body)
    assert [refused for refused, _ in server.refusals] == [name]
    assert status == 401 if name == "api_key" else status in (400, 404, 422)


@pytest.mark.parametrize(
    ("kind", "reasoning"),
    [
        (OpenAIChat, None),
        (Azure, None),
        (DeepSeek, {"reasoning_content": thought(1)}),
        (Groq, {"reasoning": thought(1)}),
        (Mistral, {"content": [thinking(thought(1))]}),
    ],
)
def test_a_correct_chat_is_heard(kind, reasoning):
    opening = [{"role": "system", "content": "Be brief."}, ASK]
    with kind(lambda _: REFUND, reasons=True) as server:
        _, reply = post(server, messages=opening, tools=[TOOL])
        call_id = reply["choices"][0]["message"]["tool_calls"][0]["id"]
        messages = [*opening, called(call_id) | (reasoning or {}), result(call_id)]
        post(server, messages=messages, tools=[TOOL])
    assistant = Said("assistant", calls=SECOND_ROUND[1].calls, thoughts=[1] if reasoning else [])
    said = [SECOND_ROUND[0], assistant, SECOND_ROUND[2]]
    assert server.heard[1] == Heard("Be brief.", TOOLS_HEARD, said)


@pytest.mark.parametrize("kind", RESPONSES)
@pytest.mark.parametrize("way", ["stored", "not stored", "chained"])
def test_correct_items_are_heard(kind, way):
    common = {"instructions": "Be brief.", "tools": [flat_tool()], "store": way != "not stored"}
    with kind(lambda _: REFUND, reasons=True) as server:
        _, reply = post(server, input=[ASK], **common)
        output = {"type": "function_call_output", "call_id": "call_1_0", "output": "Refunded."}
        if way == "chained":
            post(server, input=[output], previous_response_id=reply["id"], **common)
        else:
            post(server, input=[ASK, *reply["output"], output], **common)
    assert server.heard[1] == Heard("Be brief.", TOOLS_HEARD, SECOND_ROUND)


def test_responses_makes_optional_keys_required_unless_told_not_to():
    with OpenAIResponses(lambda _: REFUND) as server:
        post(server, input=[ASK], tools=[flat_tool(strict=None)])
    assert server.heard[0].tools["refund"]["parameters"]["required"] == ["order", "note"]


@every_server
@both_ways
@pytest.mark.parametrize("reasons", [False, True], ids=["plain", "reasoning"])
def test_the_real_client_reads_a_reply(kind, streamed, reasons):
    answer = Answer("I will refund both.", (*REFUND.calls, ("refund", '{"order": 8}')))
    with kind(lambda _: answer, reasons=reasons) as server:
        reply = ask(server, streamed)
    assert reply.text == answer.text
    assert [call["args"] for call in reply.tool_calls] == [{"order": 7}, {"order": 8}]
    usage = reply.usage_metadata
    assert (usage["input_tokens"], usage["output_tokens"]) == (INPUT_TOKENS, OUTPUT_TOKENS)
    reasoning = [block for block in reply.content_blocks if block["type"] == "reasoning"]
    assert bool(reasoning) == (reasons and kind.takes_reasoning_back)
    assert not server.refusals


@every_server
@both_ways
def test_the_real_client_sees_a_cut_off_reply(kind, streamed):
    with kind(lambda _: Answer("It was", ending="length")) as server:
        metadata = ask(server, streamed).response_metadata
    assert metadata.get("finish_reason") == "length" or metadata["status"] == "incomplete"


@both_ways
def test_responses_carries_a_refusal(streamed):
    with OpenAIResponses(lambda _: Answer("I cannot help.", ending="refusal")) as server:
        reply = ask(server, streamed)
    assert [part["refusal"] for part in reply.content if "refusal" in part] == ["I cannot help."]


@every_server
def test_a_rate_limit_has_its_status(kind):
    with kind(lambda _: Failure(429, "Slow down.")) as server:
        status, body = post(server)
    assert (status, body.get("error", body)["message"]) == (429, "Slow down.")


def test_azure_may_filter_the_prompt():
    server = Azure(lambda _: Answer(ending="filter"), filters_prompts=True)
    with server, pytest.raises(openai.BadRequestError) as caught:
        ask(server, streamed=True)
    assert caught.value.code == "content_filter"


@both_ways
@pytest.mark.parametrize(
    ("tools", "call", "words"),
    [
        ((), ("refund", "{}"), "Tool choice is none"),
        ((TOOL,), ("cancel", "{}"), "not in request.tools"),
        ((TOOL,), ("refund", '{"order": 1'), "Failed to parse"),
        ((TOOL,), ("refund", '{"order": "x"}'), "did not match schema"),
    ],
)
def test_groq_fails_a_bad_call(streamed, tools, call, words):
    with Groq(lambda _: Answer(calls=(call,))) as server, pytest.raises(groq.APIError, match=words):
        ask(server, streamed, tools)


def test_groq_reasons_in_the_text_when_there_are_no_tools():
    with Groq(lambda _: Answer("Done."), reasons=True) as server:
        reply = ask(server, streamed=True, tools=())
    assert reply.text == f"<think>\n{thought(1)}\n</think>\n\nDone."
