"""Models other than ChatOpenAI, each against a scripted server that speaks its protocol."""

import json
import os
import traceback
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from agentica_graph import ConfigurationError, MicroAgentica, ModelError, Vendor
from agentica_graph.testing import calls, says
from tests.model.support import AMOUNT, DONE, Subclass, Trial, both_paths, both_ways, call, reply
from tests.wire import ModelServer, completion, delta, serving

KEY = "test-key-123"
THOUGHT = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
USAGE = {"input_tokens": 7, "output_tokens": 3}


def words(text):
    return {"type": "text", "text": text}


def use(text):
    return {"type": "tool_use", "id": "toolu_1", "name": "pay", "input": text}


def events_of(message, blocks, stop_reason):
    yield {"type": "message_start", "message": message}
    for index, block in enumerate(blocks):
        blank, deltas = {
            "text": lambda b: ({"text": ""}, [{"type": "text_delta", "text": b["text"]}]),
            "tool_use": lambda b: (
                {"input": {}},
                [{"type": "input_json_delta", "partial_json": each} for each in b["input"]],
            ),
            "thinking": lambda b: (
                {"thinking": "", "signature": ""},
                [
                    *({"type": "thinking_delta", "thinking": each} for each in b["thinking"]),
                    {"type": "signature_delta", "signature": b["signature"]},
                ],
            ),
        }[block["type"]](block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    if stop_reason == "overloaded":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    elif stop_reason:
        yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": USAGE}
        yield {"type": "message_stop"}


@contextmanager
def messages_server(*replies):
    """Anthropic's Messages API. A reply is `(blocks, stop_reason)` or `(status, message)`."""
    script, server = list(replies), SimpleNamespace(requests=[])

    def respond(handler):
        server.requests.append(handler.body)
        blocks, ending = script.pop(0)
        message = {"id": "m", "type": "message", "role": "assistant", "model": "c", "usage": USAGE}
        if isinstance(blocks, int):
            handler.send_json({"type": "error", "error": {"message": ending}}, blocks)
        elif handler.body.get("stream"):
            events = events_of(message | {"content": []}, blocks, ending)
            text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            handler.send_response(200)
            handler.send_header("content-type", "text/event-stream")
            handler.send_header("content-length", str(len(text)))
            handler.end_headers()
            handler.wfile.write(text.encode())
        else:
            content = [b | {"input": json.loads(b["input"])} if "input" in b else b for b in blocks]
            handler.send_json(message | {"content": content, "stop_reason": ending})

    with serving(respond) as server.url:
        yield server
    assert not script


def claude(server, **settings):
    model = ChatAnthropic(
        model="claude-sonnet-4-5", base_url=server.url, api_key=KEY, max_retries=1
    )
    return Trial(server, model, AMOUNT, **settings)


FINISHED = ([words("Done.")], "end_turn")


@both_ways
def test_claude_gets_feedback_and_its_thinking_back_also_after_a_restore(stream):
    wrong, right = ([THOUGHT, use(text)] for text in ('{"amount":"x"}', '{"amount":5}'))
    with messages_server((wrong, "tool_use"), (right, "tool_use"), FINISHED, FINISHED) as server:
        one = claude(server, stream=stream).say()
        claude(server, histories=one.saved()).say("And?")
    assert (one.ran, one.shown) == ([{"amount": 5}], ["Done."])
    assert one.agent.token_usage.aggregate.total == 30
    assert bool(server.requests[0].get("stream")) is stream
    assert server.requests[0]["tools"][0]["input_schema"] == AMOUNT
    assert "expected integer" in str(server.requests[1]["messages"][-1])
    for request in (1, 2, 3):
        thought, used = one.sent("assistant", request)[0]["content"]
        assert (thought, used["id"]) == (THOUGHT, "toolu_1")


@pytest.mark.parametrize("text", ['{"amount": 12', ""])
@pytest.mark.parametrize("stop_reason", ["max_tokens", None])
def test_a_call_that_claude_did_not_finish_never_runs(text, stop_reason):
    script = [([use(text)], stop_reason), ([use('{"amount":1200}')], "tool_use"), FINISHED]
    with messages_server(*script) as server:
        assert claude(server).say().ran == [{"amount": 1200}]
    assert "cut off" in str(server.requests[1]["messages"][-1])


@pytest.mark.parametrize("ending", ["overloaded", None])
def test_claudes_broken_stream_is_retried_and_shown_once(ending):
    with messages_server(([words("Do")], ending), FINISHED) as server:
        assert claude(server, backoff=lambda *_: 0).say().shown == ["Done."]


def test_claudes_error_keeps_its_message_gains_a_fix_and_loses_the_key():
    with (
        messages_server((401, f"invalid key {KEY}")) as server,
        pytest.raises(ModelError) as caught,
    ):
        claude(server).say()
    assert "invalid key [redacted]\nCheck the API key" in str(caught.value)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_retries_are_not_multiplied_by_those_of_the_models_own_client():
    with messages_server((500, "a"), (500, "b")) as server, pytest.raises(ModelError, match="b"):
        claude(server).say()


def test_claude_may_be_named_and_needs_its_key_when_the_agent_is_built(monkeypatch, tmp_path):
    with messages_server(FINISHED) as server:
        for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "XDG_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("ANTHROPIC_API_URL", server.url)
        with pytest.raises(ConfigurationError, match="ANTHROPIC_API_KEY"):
            MicroAgentica("anthropic:claude-sonnet-4-5")
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        vendor = Vendor("anthropic:claude-sonnet-4-5")
        assert vendor.model.anthropic_api_url == server.url
        assert MicroAgentica(vendor).conversate("Hi").text == "Done."


@both_ways
def test_a_subclass_of_chat_openai_never_runs_a_cut_off_call(stream):
    with ModelServer(
        reply(calls=[call('{"amount": 12', id="a")]), calls("pay", amount=7), DONE
    ) as server:
        model = Subclass(base_url=server.url, model="m", api_key=KEY)
        assert Trial(server, model, AMOUNT, stream=stream).say().ran == [{"amount": 7}]


def test_empty_arguments_do_not_run_after_an_unknown_finish_reason():
    stopped = replace(calls("pay", ""), finish_reason="guardrail_intervened")
    with ModelServer(stopped, calls("pay", amount=7), DONE) as server:
        model = Subclass(base_url=server.url, model="m", api_key=KEY)
        assert Trial(server, model, {"type": "object"}).say().ran == [{"amount": 7}]


def rewriting(change):
    """A subclass that passes each call through `change`, which may give None to remove it."""

    class Rewriting(Subclass):
        async def _astream(self, *args, **options):
            async for chunk in super()._astream(*args, **options):
                pieces = chunk.message.tool_call_chunks
                chunk.message.tool_call_chunks = list(filter(None, map(change, pieces)))
                yield chunk

    return Rewriting


@pytest.mark.parametrize(
    ("change", "ran"),
    [
        (lambda piece: {**piece, "id": "new"}, [{"amount": 5000}]),
        (lambda piece: {**piece, "args": '{"amount": 100}'}, [{"amount": 100}]),
        (lambda piece: None, []),
    ],
)
def test_the_calls_that_run_are_those_that_a_subclass_gives(change, ran):
    with ModelServer(says("Paying.") | calls("pay", amount=5000), otherwise=DONE) as server:
        model = rewriting(change)(base_url=server.url, model="m", api_key=KEY)
        assert Trial(server, model, AMOUNT).say().ran == ran


def test_a_broken_stream_shows_whatever_a_subclass_calls_its_provider():
    class Renamed(Subclass):
        async def _astream(self, *args, **options):
            async for chunk in super()._astream(*args, **options):
                chunk.message.response_metadata["model_provider"] = "ours"
                yield chunk

    broken = [delta(tool_calls=[{"index": 0, **call("")}])]
    with ModelServer(broken, calls("pay", amount=7), DONE) as server:
        model = Renamed(base_url=server.url, model="m", api_key=KEY)
        assert Trial(server, model, {"type": "object"}).say().ran == [{"amount": 7}]


def test_a_subclass_may_read_the_servers_own_fields():
    class Citing(Subclass):
        def _create_chat_result(self, response, generation_info=None):
            result = super()._create_chat_result(response, generation_info)
            result.generations[0].message.content += f" {response.model_dump()['citations']}"
            return result

    status, body = completion("See")
    with ModelServer((status, {**body, "citations": [7]})) as server:
        model = Citing(base_url=server.url, model="m", api_key=KEY)
        assert Trial(server, model, AMOUNT, stream=False).say().turn.text == "See [7]"


def responses_stream(item, deltas, status="completed"):
    response = {"id": "r", "object": "response", "created_at": 0, "model": "m", "output": []}
    about = {"output_index": 0, "item_id": "i", "content_index": 0}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.added", "item": item, **about}
    yield from ({"type": f"response.{kind}.delta", "delta": text, **about} for kind, text in deltas)
    yield {"type": f"response.{status}", "response": response | {"status": status}}


@both_paths
def test_a_call_that_was_cut_off_on_the_responses_api_never_runs():
    called = {"type": "function_call", "id": "i", "call_id": "c", "name": "pay", "arguments": ""}
    message = {"type": "message", "id": "i", "role": "assistant", "content": []}
    script = [
        responses_stream(called, [("function_call_arguments", '{"amount": 12')], "incomplete"),
        responses_stream(called, [("function_call_arguments", '{"amount": 1200}')]),
        responses_stream(message, [("output_text", "Done.")]),
    ]
    with ModelServer(*script, check=lambda _: ()) as server:
        one = Trial(server, server.model(use_responses_api=True), AMOUNT).say()
    assert (one.ran, one.shown) == ([{"amount": 1200}], ["Done."])
    assert "cut off" in server.requests[1]["input"][-1]["output"]


class Minimal(BaseChatModel):
    """All that LangChain requires of a model: no streaming and no tools."""

    _llm_type = "minimal"

    def _generate(self, messages, stop=None, run_manager=None, **_):
        return ChatResult(generations=[ChatGeneration(message=AIMessage("Hello."))])


def test_a_model_with_no_streaming_answers():
    assert MicroAgentica(Minimal()).conversate("Hi").text == "Hello."


def test_a_model_with_no_tools_is_told_from_a_failure():
    with pytest.raises(ModelError, match="calling='json_schema'"):
        Trial(SimpleNamespace(requests=[]), Minimal(), AMOUNT).say()
