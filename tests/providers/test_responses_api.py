"""Which of OpenAI's two APIs is asked, and what the Responses API is sent."""

import json

import pytest
from langchain_openai import ChatOpenAI

from agentica_graph import MicroAgentica, ProviderError, Vendor
from agentica_graph.cli import checkup
from tests.model.support import DONE, Subclass, refusal
from tests.providers.servers.base import KEY, Answer
from tests.providers.servers.openai import Azure, OpenAIResponses
from tests.providers.support import clerk, first, played
from tests.wire import ModelServer

both_paths = pytest.mark.parametrize("client", [ChatOpenAI, Subclass])


def apis(server):
    return [request.path.partition("?")[0].rpartition("/")[2] for request in server.requests]


def vendor_for(server, client, options=None, **settings):
    model = client(
        **{"model": "gpt-6-luna", "base_url": f"{server.url}/v1", "api_key": KEY} | settings
    )
    vendor = Vendor(model, options=options)
    return lambda: vendor


@both_paths
@pytest.mark.parametrize(
    ("name", "settings", "api"),
    [
        ("gpt-6-luna", {}, "responses"),
        ("gpt-5.6-terra", {}, "responses"),
        ("gpt-5.5-pro", {}, "responses"),
        ("gpt-5.4", {"reasoning_effort": "low"}, "responses"),
        ("gpt-5.4", {"options": {"reasoning_effort": "low", "max_tokens": 500}}, "responses"),
        ("gpt-5.4", {"options": {"reasoning": {"effort": "low"}}}, "responses"),
        ("gpt-5.4", {"options": {"max_tokens": 500}}, "completions"),
        ("gpt-5.6-terra", {"reasoning_effort": "none"}, "completions"),
    ],
)
def test_the_api_that_a_model_needs_is_chosen_without_a_refusal(client, name, settings, api):
    with OpenAIResponses(clerk) as server:
        checkup.nested_call(checkup.Checkup(vendor_for(server, client, model=name, **settings)))
    assert apis(server) == [api] * 3


def test_it_is_learnt_once_and_a_restored_thread_stays_on_it(caplog):
    with played(Azure) as (server, trial):
        checkup.restore(trial)
    assert apis(server) == ["completions", *["responses"] * 6]
    assert "set use_responses_api=True" in caplog.text


def test_a_user_who_rules_it_out_is_told_why_the_request_fails():
    with (
        played(OpenAIResponses, model={"use_responses_api": False}) as (server, trial),
        pytest.raises(ProviderError, match="Leave out `use_responses_api=False`"),
    ):
        checkup.nested_call(trial)
    assert apis(server) == ["completions"]


def test_a_gateway_that_lacks_it_is_asked_by_chat_completions():
    with ModelServer(refusal("Not Found", 404), DONE, DONE, check=lambda _: ()) as server:
        agent = MicroAgentica(server.model(model="gpt-5.6-terra"))
        assert [agent.conversate("Hi").text for _ in range(2)] == ["Done."] * 2
    assert ["messages" in body for body in server.requests] == [False, True, True]


@both_paths
@pytest.mark.parametrize(("chosen", "store"), [(None, False), (True, None)])
def test_items_go_back_whole_and_our_own_choice_stores_nothing(client, chosen, store):
    with OpenAIResponses(clerk, reasons=True) as server:
        checkup.second_turn(checkup.Checkup(vendor_for(server, client, use_responses_api=chosen)))
    body = server.requests[3].body
    ours = [item for item in body["input"] if item.get("role") not in ("system", "user")]
    assert [(item["type"], "id" in item) for item in ours] == [
        *[("reasoning", True), ("function_call", True), ("function_call_output", False)],
        *[("reasoning", True), ("message", True)],
    ]
    assert ours[-1]["phase"] == "final_answer" and ours[0]["encrypted_content"]
    assert body.get("store") is store and not server.refusals


@both_paths
def test_an_answer_that_was_edited_goes_back_without_its_old_words(client):
    with OpenAIResponses(first(Answer("The PIN is 4711.")), reasons=True) as server:
        trial = checkup.Checkup(vendor_for(server, client))
        turn = trial.agent().conversate("Hi")
        edited = [
            {**each, "text": "[removed]"} if "text" in each else each for each in turn.to_json()
        ]
        trial.agent(histories=edited).conversate("Again?")
    sent = json.dumps(server.requests[-1].body)
    assert "[removed]" in sent and "4711" not in sent and not server.refusals


def test_listeners_get_the_request_in_the_same_form_on_either_api():
    with played(OpenAIResponses, plan="micro") as (_, trial):
        requests = []
        trial.agent().on("request", requests.append).conversate("Hi")
    assert [message["role"] for message in requests[0].body["messages"]] == ["system", "user"]


def test_json_schema_calling_works_on_it():
    answers = first(Answer('{"kind": "chat"}'), Answer("Hello."))
    with played(OpenAIResponses, answers, calling="json_schema") as (server, trial):
        assert trial.agent(nodes={"initialize": True}).conversate("Hi").text == "Hello."
    assert "kind" in server.heard[0].output_schema["required"]
