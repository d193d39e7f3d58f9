"""The servers for Anthropic, Bedrock, Gemini and Ollama refuse what they say, and no more."""

import json
from functools import reduce
from operator import add

import httpx
import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.providers.native_refusals import (
    CALL,
    DROP,
    GOOD,
    ISSUED,
    MANUAL,
    OLDER,
    REFUSED,
    RESPONSE,
    WORDS,
    contents,
    declared,
    taking,
)
from tests.providers.servers.anthropic import Anthropic
from tests.providers.servers.base import (
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    Answer,
    Failure,
    Said,
)
from tests.providers.servers.bedrock import Bedrock
from tests.providers.servers.claude_thinking import BINDING_BETA
from tests.providers.servers.gemini import Gemini
from tests.providers.servers.ollama import Ollama

pytestmark = pytest.mark.conformance

SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
REFUND = {"name": "refund", "description": "Refund an order.", "parameters": SCHEMA}
PNG = {"type": "image", "mime_type": "image/png", "base64": "iVBORw0KGgo="}


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


def post(http, server, changes):
    body = {**GOOD[type(server)], **changes}
    key = body.pop("key", KEY)
    if isinstance(server, Bedrock):
        path, headers = f"/model/{body.pop('model')}/converse", {"authorization": f"Bearer {key}"}
    elif isinstance(server, Gemini):
        path = f"/v1beta/models/{body.pop('model')}:generateContent"
        headers = {"x-goog-api-key": key}
    elif isinstance(server, Anthropic):
        path, headers = "/v1/messages", {"x-api-key": key}
    else:
        path, headers = "/api/chat", {}
    return http.post(server.url + path, json=body, headers=headers)


def playing(*answers):
    left = list(answers)
    return lambda heard: left.pop(0)


def greets(heard):
    return Answer("Hi")


@pytest.mark.parametrize("kind", REFUSED)
def test_every_rule_has_a_refused_request(kind):
    assert REFUSED[kind].keys() == kind.rules().keys()


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in REFUSED for name in REFUSED[k]])
def test_a_rule_refuses_its_request(http, kind, name):
    with kind(greets, reasons=True) as server:
        assert post(http, server, {}).status_code == 200
        changes = json.dumps(REFUSED[kind][name])
        if ISSUED in changes:
            changes = changes.replace(ISSUED, *server.signatures.issued)
        response = post(http, server, json.loads(changes))

    assert response.is_error
    assert [rule for rule, _ in server.refusals] == [name]
    assert len(server.heard) == 1


@pytest.mark.parametrize("reasons", [True, False], ids=["reasoning", "plain"])
@pytest.mark.parametrize("streamed", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("kind", REFUSED)
def test_the_plain_client_holds_a_tool_conversation(kind, streamed, reasons):
    brain = playing(
        Answer("I will refund both orders.", (("refund", '{"order": 1}'), ("refund", "{}"))),
        Answer(calls=(("refund", '{"order": 2}'),)),
        Answer("Both orders are refunded."),
        Answer("You are welcome."),
    )
    history = [SystemMessage("Be brief."), HumanMessage([{"type": "text", "text": "Refund."}, PNG])]
    with kind(brain, reasons=reasons) as server:
        model = server.model().bind_tools([REFUND])
        # ChatOllama streams even when it is invoked, unless it is told not to.
        whole = {"stream": False} if kind is Ollama else {}
        for _ in range(4):
            reply = (
                reduce(add, model.stream(history)) if streamed else model.invoke(history, **whole)
            )
            results = [ToolMessage("ok", tool_call_id=call["id"]) for call in reply.tool_calls]
            history += [reply, *(results or [HumanMessage("Thanks.")])]

    def said(number, text="", *calls):
        calls = [("refund", arguments) for arguments in calls]
        return Said("assistant", text, calls, thoughts=[number] if reasons else [])

    heard = server.heard[-1]
    assert not server.refusals
    assert heard.system == "Be brief."
    assert heard.tools == {"refund": {"description": "Refund an order.", "parameters": SCHEMA}}
    assert heard.messages == [
        Said("user", "Refund.", attachments=["image/png"]),
        said(1, "I will refund both orders.", {"order": 1}, {}),
        Said("tool", "ok"),
        Said("tool", "ok"),
        said(2, "", {"order": 2}),
        Said("tool", "ok"),
        said(3, "Both orders are refunded."),
        Said("user", "Thanks."),
    ]
    assert reply.text == "You are welcome."
    usage = reply.usage_metadata
    assert (usage["input_tokens"], usage["output_tokens"]) == (INPUT_TOKENS, OUTPUT_TOKENS)


@pytest.mark.parametrize(
    ("kind", "ending", "sign"),
    [
        (Anthropic, "length", '"stop_reason": "max_tokens"'),
        (Anthropic, "refusal", '"explanation": "Hi"'),
        (Bedrock, "length", '"stopReason": "max_tokens"'),
        (Bedrock, "filter", '"stopReason": "content_filtered"'),
        (Gemini, "length", '"finishReason": "MAX_TOKENS"'),
        (Gemini, "filter", '"finishReason": "SAFETY"'),
        (Ollama, "length", '"done_reason": "length"'),
    ],
)
def test_an_ending_is_reported(http, kind, ending, sign):
    with kind(playing(Answer("Hi", ending=ending))) as server:
        assert sign in post(http, server, {}).text
    assert ending in kind.endings


@pytest.mark.parametrize(
    ("kind", "sign"),
    [(Anthropic, "retry-after"), (Bedrock, "ThrottlingException"), (Gemini, "retryDelay")],
)
def test_a_rate_limit_has_the_providers_form(http, kind, sign):
    with kind(playing(Failure(429))) as server:
        response = post(http, server, {})
    assert response.status_code == 429
    assert sign in f"{response.headers} {response.text}"


def three_turns(model):
    history = [SystemMessage("Be brief.")]
    for _ in range(3):
        history.append(HumanMessage("Hi"))
        history.append(model.invoke(history))
    return [*history, HumanMessage("Bye")]


def thoughts_heard(server):
    return [number for said in server.heard[-1].messages for number in said.thoughts]


@pytest.mark.parametrize(
    ("kept", "accepted"), [([2, 3], True), ([1, 2], True), ([], True), ([1, 3], False)]
)
def test_claude_takes_an_unbroken_run_of_thinking(kept, accepted):
    with Anthropic(greets, reasons=True) as server:
        model = server.model()
        history = three_turns(model)
        for number in {1, 2, 3} - set(kept):
            history[2 * number] = AIMessage("Hi")
        if accepted:
            model.invoke(history)
            assert thoughts_heard(server) == kept
        else:
            with pytest.raises(Exception, match="missing or out of order"):
                model.invoke(history)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Anthropic, {"thinking": DROP, "betas": [BINDING_BETA]}),
        (
            Bedrock,
            {
                "additional_model_request_fields": {
                    "thinking": DROP,
                    "anthropic_beta": [BINDING_BETA],
                }
            },
        ),
    ],
)
def test_claude_drops_the_thinking_after_an_edit_when_asked(kind, settings):
    with kind(greets, reasons=True) as server:
        model = server.model(**settings)
        history = three_turns(model)
        history[3] = HumanMessage("Edited.")
        model.invoke(history)
    assert thoughts_heard(server) == [1]


def test_an_older_claude_does_not_bind_its_thinking():
    with Anthropic(greets, reasons=True) as server:
        model = server.model(model=OLDER, thinking=MANUAL, max_tokens=2048)
        model.invoke([SystemMessage("Edited."), *three_turns(model)[1:]])
    assert thoughts_heard(server) == [1, 2, 3]


@pytest.mark.parametrize(
    "changes",
    [
        contents(
            WORDS, [{**CALL, "thoughtSignature": "skip_thought_signature_validator"}], [RESPONSE]
        ),
        contents(WORDS, [CALL], [RESPONSE], WORDS, WORDS),
    ],
    ids=["dummy", "earlier turn"],
)
def test_gemini_takes_an_unsigned_call_where_its_documents_do(http, changes):
    with Gemini(greets) as server:
        assert post(http, server, changes).status_code == 200
    assert server.unmatched == ["f"]


def test_gemini_hears_both_forms_of_schema_as_json_schema(http):
    schema = {"type": "object", "properties": {"x": {"type": ["string", "null"]}}}
    with Gemini(greets) as server:
        post(http, server, taking({"type": "STRING", "nullable": True}))
        post(http, server, declared(parameters_json_schema=schema))
    assert [heard.tools["f"]["parameters"] for heard in server.heard] == [schema, schema]


def test_ollama_keeps_only_the_keywords_of_its_structs(http):
    def offering(inner):
        return {"type": "object", "properties": {"x": {"properties": {"y": inner}}}}

    function = {"name": "f", "parameters": offering({"type": "integer", "minimum": 1})}
    with Ollama(greets) as server:
        post(http, server, {"tools": [{"type": "function", "function": function}]})
    assert server.heard[0].tools["f"]["parameters"] == offering({"type": "integer"})
