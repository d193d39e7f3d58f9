"""Time-outs, retries, limits, errors, and the settings of a ChatOpenAI."""

import asyncio
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_openai import ChatOpenAI

from agentica_graph import ConfigurationError, MicroAgentica, ModelError, Vendor, build_graph
from agentica_graph._model.failures import ProviderError, default_backoff
from agentica_graph.testing import ScriptedModel, calls, says
from tests.model.support import DONE, both_paths, played, refusal, trial
from tests.wire import ModelServer, chunks_of, delta, serving

pytestmark = both_paths

KEY = "test-key-123"


def at_once(count, error):
    return 0 if count < 2 else None


def broken(*words):
    """A stream whose connection is lost."""
    yield from (delta(content=word) for word in words)
    raise ConnectionResetError


def test_retry_after_is_honoured_and_the_sdk_adds_no_retries():
    busy = (*refusal("Slow down", 429), {"retry-after": "0"})
    assert played(busy, DONE, model={"max_retries": 1}).turn.text == "Done."
    with trial(busy, busy, model={"max_retries": 1}) as one, pytest.raises(ModelError) as caught:
        one.say()
    assert "Slow down" in str(caught.value) and "semaphore" in str(caught.value)


def test_the_default_backoff_doubles_unless_the_provider_names_a_wait():
    def wait(count, **headers):
        return default_backoff(3)(count, ProviderError("busy", status=503, headers=headers))

    assert wait(0) <= 0.5 < wait(1) <= 1 < wait(2)
    assert wait(3) is None
    assert wait(0, **{"retry-after": "7"}) == 7
    assert wait(0, **{"retry-after-ms": "250"}) == 0.25
    assert 20 < wait(0, **{"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert wait(0, **{"retry-after": "3600"}) is None


def test_a_backoff_function_decides_on_passing_failures_only():
    seen = []

    def backoff(count, error):
        seen.append((count, error.status, error.retry_after))
        return 0

    script = [refusal("a", 500), (*refusal("b", 503), {"retry-after": "9"})]
    script.append(refusal("Pay up", 429, code="insufficient_quota"))
    with trial(*script, backoff=backoff) as one, pytest.raises(ModelError, match="billing"):
        one.say()
    assert seen == [(0, 500, None), (1, 503, 9)]


@pytest.mark.parametrize(
    ("failures", "shown"),
    [
        (lambda: [broken("All is ", "well. It")], "All is well. It was paid."),
        (lambda: [[delta(content="All is")]], "All is well. It was paid."),
        (lambda: [broken("All is well. It"), broken("All")], "All is well. It was paid."),
        (lambda: [broken("All is well. It has")], "All is well. It has …\n\nIt was paid."),
    ],
)
def test_a_broken_stream_is_retried_and_its_text_is_shown_once(failures, shown):
    one = played(*failures(), says("All is well. It was paid."), backoff=at_once)
    assert one.shown == [shown]
    assert one.turn.text == "All is well. It was paid."


@pytest.mark.parametrize(
    "settings",
    [{"timeout": 0.2}, {"model": {"stream_chunk_timeout": 0.2}}, {"model": {"timeout": 0.2}}],
)
def test_a_silent_server_times_out(settings):
    released = threading.Event()

    def stalled():
        yield delta(content="Hm")
        released.wait(20)

    with trial(stalled(), **settings) as one, pytest.raises(ModelError, match=r"(?i)timeout"):
        one.say()
    released.set()


def test_a_slow_stream_that_keeps_coming_does_not_time_out():
    def slow():
        for chunk in chunks_of(says("a b c d e f g h i j")):
            time.sleep(0.1)
            yield chunk

    assert played(slow(), timeout=1).turn.text.endswith("j")


async def test_the_request_limit_holds_until_a_stream_ends():
    open_now, most = set(), []

    def answer(body):
        open_now.add(id(body))
        yield delta(content="Hi")
        time.sleep(0.03)
        most.append(len(open_now))
        open_now.remove(id(body))
        yield delta("stop")

    with ModelServer(otherwise=answer) as server:
        vendor = Vendor(server.model(), semaphore=1)
        await asyncio.gather(*(MicroAgentica(vendor).aconversate("Hi") for _ in range(3)))
    assert most == [1, 1, 1]


@pytest.mark.parametrize(
    "response",
    [
        refusal(f"Wrong key {KEY} or gateway-secret", 401),
        [{"error": {"message": f"Wrong key {KEY} or gateway-secret"}}],
    ],
)
@pytest.mark.parametrize("given_to", ["vendor", "model"])
def test_an_error_that_echoes_a_key_does_not_pass_it_on(response, given_to):
    options = {"extra_headers": {"X-Api-Key": "gateway-secret"}}
    settings = (
        {"options": options} if given_to == "vendor" else {"model": {"model_kwargs": options}}
    )
    with trial(response, **settings) as one, pytest.raises(ModelError) as caught:
        one.say()
    told = "".join(traceback.format_exception(caught.value)) + str(vars(caught.value))
    assert "Wrong key [redacted] or [redacted]" in told
    assert KEY not in told and "gateway-secret" not in told


def test_a_base_url_that_serves_a_page_is_named_as_the_cause():
    def page(handler):
        handler.send_json("<html>Welcome</html>", headers={"content-type": "text/html"})

    with serving(page) as url, pytest.raises(ModelError, match=r"(?s)Welcome.*base URL"):
        MicroAgentica(ChatOpenAI(base_url=url, model="m", api_key=KEY)).conversate("Hi")


@pytest.mark.parametrize(
    ("settings", "streamed"),
    [
        ({"stream": False}, [False, False]),
        ({"model": {"disable_streaming": True}}, [False, False]),
        ({"model": {"streaming": False}}, [False, False]),
        ({"model": {"disable_streaming": "tool_calling"}}, [False, True]),
    ],
)
def test_streaming_can_be_switched_off(settings, streamed):
    one = played(calls("pay", amount=1), DONE, **settings)
    assert [body["stream"] for body in one.requests] == streamed
    assert ["stream_options" in body for body in one.requests] == streamed
    assert (one.shown, one.agent.token_usage.aggregate.total) == (["Done."], 240)


def test_a_model_that_cannot_stream_is_asked_without():
    refused = refusal("Unsupported value: 'stream' does not support true with this model.")
    assert [body["stream"] for body in played(refused, DONE).requests] == [True, False]


def test_a_refusal_that_a_change_does_not_cure_is_raised():
    with trial(otherwise=refusal("bad stream_options")) as one, pytest.raises(ModelError):
        one.say()
    assert len(one.requests) == 2


def test_the_models_settings_and_the_vendors_options_are_sent():
    model = {"model": "o3-mini", "seed": 4, "top_p": 0.5, "extra_body": {"top_k": 2}}
    model["disabled_params"] = {"stream_options": None, "top_p": [0.5], "seed": [9]}
    one = played(DONE, model=model, options={"user": "ada", "extra_headers": {"X-Team": "blue"}})
    [body] = one.requests
    assert (body["seed"], body["top_k"], body["user"]) == (4, 2, "ada")
    assert not body.keys() & {"stream_options", "top_p"}
    assert body["messages"][0]["role"] == "developer"
    assert one.server.headers[0]["X-Team"] == "blue"


def test_a_proxy_is_used_from_one_event_loop_after_another():
    with ModelServer() as direct, ModelServer(DONE, DONE) as proxy:
        agent = MicroAgentica(direct.model(openai_proxy=proxy.url.removesuffix("/v1")))
        for _ in range(2):
            assert asyncio.run(agent.aconversate("Hi")).text == "Done."


def test_a_key_may_be_a_function():
    one = played(DONE, model={"api_key": lambda: "fresh-key"})
    assert one.server.headers[0]["authorization"] == "Bearer fresh-key"


def test_callbacks_see_every_request():
    seen = []

    class Recorder(BaseCallbackHandler):
        def on_chat_model_start(self, *_, **__):
            seen.append("start")

        def on_llm_error(self, error, **_):
            seen.append(getattr(error, "status", None) or error.status_code)

        def on_llm_end(self, response, **_):
            seen.append(response.generations[0][0].message.usage_metadata["total_tokens"])

    with ModelServer(refusal("Oops", 500), DONE) as server:
        graph = build_graph(Vendor(server.model(), backoff=at_once)).compile()
        graph.invoke({"prompt": "Hi"}, {"callbacks": [Recorder()]})
    assert seen == ["start", 500, "start", 120]


def test_a_model_may_be_named_and_needs_its_key_when_the_agent_is_built(monkeypatch):
    with ModelServer(DONE) as server:
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        with pytest.raises(ConfigurationError, match="OPENAI_API_KEY"):
            MicroAgentica("openai:llama3:8b")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        vendor = Vendor("openai:llama3:8b")
        assert vendor.model.openai_api_base == server.url
        assert MicroAgentica(vendor).conversate("Hi").text == "Done."
    assert server.requests[0]["model"] == "llama3:8b"


@pytest.mark.parametrize(
    "setting",
    [
        {"dialect": "gpt"},
        {"calling": "xml"},
        {"timeout": 0},
        {"description_limit": 1.5},
        {"hidden_keywords": "pattern"},
        {"hidden_keywords": ["type"]},
        {"backoff": 3},
        {"semaphore": 0},
    ],
)
def test_a_wrong_setting_is_refused_by_name(setting):
    with pytest.raises(ConfigurationError, match=next(iter(setting))):
        Vendor(ScriptedModel(), **setting)
