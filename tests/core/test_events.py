import asyncio
import json
import threading

import pytest

from agentica_graph import Agentica, ConfigurationError, TokenUsage, Vendor, build_graph
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import mails, saved
from tests.wire import ModelServer, chunks_of, delta


def held_back(heard):
    """A reply whose second word is sent only when a listener has heard the first."""
    for place, chunk in enumerate(chunks_of(says("Hello there."))):
        assert place != 2 or heard.wait(20)
        yield chunk


@pytest.mark.parametrize("listener_kind", ["plain", "async"])
@pytest.mark.parametrize("turn_kind", ["sync", "async"])
def test_text_reaches_a_listener_while_it_streams(office, listener_kind, turn_kind):
    heard, chunks = threading.Event(), []

    def plain(event):
        for chunk in event.stream:
            chunks.append(chunk)
            heard.set()

    async def asynchronous(event):
        async for chunk in event.stream:
            chunks.append(chunk)
            heard.set()
        chunks.append(await event.ajoin())

    with ModelServer(held_back(heard)) as server:
        agent = Agentica(server.model(), office.controllers())
        agent.on("assistantMessage", plain if listener_kind == "plain" else asynchronous)
        agent.conversate("Hi") if turn_kind == "sync" else asyncio.run(agent.aconversate("Hi"))

    assert chunks == ["Hello ", "there."] + ["Hello there."] * (listener_kind == "async")


def test_plain_listeners_of_a_sync_turn_run_on_the_callers_thread(office):
    threads = set()
    agent = office.agent(*mails())
    for event_type in ("select", "execute", "describe"):
        agent.on(event_type, lambda _: threads.add(threading.current_thread()))
    agent.conversate("Mail Kim")
    assert threads == {threading.current_thread()}


def test_text_events_cover_both_roles_and_describe_carries_its_results(office):
    agent, seen = office.agent(says("Hello there."), *mails()), []
    agent.on("text", lambda event: seen.append((event.type, event.role, event.text)))
    agent.on("describe", lambda event: seen.append(event.to_json()))

    agent.conversate("Hi")
    turn = agent.conversate("Mail Kim")

    assert seen[:2] == [("text", "user", "Hi"), ("text", "assistant", "Hello there.")]
    assert (seen[3]["text"], seen[3]["done"], seen[3]["id"]) == ("Sent.", True, turn[-1].id)
    assert seen[3]["executes"] == turn[-1].to_json()["executes"]


def test_request_and_response_events_show_the_wire_but_no_secrets(office):
    options = {"extra_headers": {"X-Team-Key": "team-secret"}, "temperature": 0.3}
    events = []
    with ModelServer(*mails()) as server:
        agent = Agentica(Vendor(server.model(), options=options), office.controllers())
        agent.on("request", events.append).on("response", events.append)
        agent.conversate("Mail Kim")

    requests, responses = events[::2], events[1::2]
    assert [event.source for event in requests] == ["select", "call", "describe"]
    assert [event.body for event in requests] == server.requests
    assert [event.request_id for event in responses] == [event.id for event in requests]
    assert responses[2].join()["choices"][0]["message"]["content"] == "Sent."
    assert responses[2].stream[1]["choices"][0]["delta"] == {"content": "Sent."}
    assert (server.headers[0]["X-Team-Key"], server.requests[0]["temperature"]) == (
        "team-secret",
        0.3,
    )
    everything = json.dumps([event.to_json() for event in events])
    assert "team-secret" not in everything and "test-key-123" not in everything


def test_a_call_listener_may_change_the_arguments_which_are_then_checked(office):
    agent = office.agent(
        selects("book_room"),
        calls("book_room", people=1),
        calls("book_room", people=9),
        says("OK."),
    )
    agent.on("call", lambda event: event.arguments.update(people=event.arguments["people"] - 5))

    agent.conversate("Book a room")

    assert office.ran == [("book_room", 4)]


def test_a_listener_cannot_break_the_turn_or_the_record(office, caplog):
    def vandal(event):
        event.arguments.clear()
        raise RuntimeError("oops")

    agent = office.agent(*mails()).on("execute", vandal).on("describe", lambda _: 1 / 0)

    assert agent.conversate("Mail Kim").text == "Sent."
    assert saved(agent)[2]["arguments"] == {"to": "kim"}
    assert [record.exc_info[0] for record in caplog.records] == [RuntimeError, ZeroDivisionError]


def test_off_removes_a_listener_and_an_unknown_type_raises(office):
    agent, seen = office.agent(says("One."), says("Two.")), []
    agent.on("userMessage", seen.append).conversate("1")
    agent.off("userMessage", seen.append).conversate("2")

    assert [event.text for event in seen] == ["1"]
    for method in (agent.on, agent.off):
        with pytest.raises(ConfigurationError, match="Choose from userMessage"):
            method("user_message", print)


def test_usage_is_counted_by_stage_from_saved_json_or_into_a_shared_object(office):
    shared = TokenUsage()
    with ModelServer(*mails(), says("Hi."), says("Hi.")) as server:
        first, second = (
            Agentica(server.model(), office.controllers(), token_usage=shared) for _ in "12"
        )
        first.conversate("Mail Kim")
        second.conversate("Hi")
        third = Agentica(server.model(), office.controllers(), token_usage=shared.to_json())
        assert third.token_usage == shared
        third.conversate("Hi")

    assert first.token_usage is shared
    assert (shared.aggregate.total, shared.select.total, shared.call.total) == (480, 240, 120)
    assert (third.token_usage.aggregate.total, third.token_usage.select.total) == (600, 360)
    assert shared.to_json()["describe"] == {
        "total": 120,
        "input": {"total": 100, "cached": 10},
        "output": {"total": 20, "reasoning": 5, "accepted_prediction": 0, "rejected_prediction": 0},
    }


@pytest.mark.parametrize("kind", ["scripted", "openai"])
def test_only_text_for_the_user_enters_the_messages_stream(office, kind):
    first = [selects("book_room"), says("How many?")]
    second = [says("Nothing to cancel."), selects(), calls("book_room", people=0)]
    script = [*first, *second, says("Oops.") | calls("book_room", people=2), says("It is booked.")]
    with ModelServer(*script * (kind == "openai")) as server:
        model = server.model() if kind == "openai" else ScriptedModel(*script)
        graph = build_graph(model, office.controllers()).compile()
        state = graph.invoke({"prompt": "Book a room"})
        parts = list(graph.stream({**state, "prompt": "Two"}, stream_mode=["messages", "custom"]))

    messages = [part for mode, part in parts if mode == "messages"]
    assert [message.content for message, _ in messages] == ["It ", "is ", "booked."]
    assert {metadata["langgraph_node"] for _, metadata in messages} == {"describe"}
    events = [part["type"] for mode, part in parts if mode == "custom"]
    assert [each for each in events if each not in ("request", "response")] == [
        *("userMessage", "call", "validate", "call", "execute", "cancel", "describe")
    ]


def test_unicode_line_separators_in_streamed_text_are_kept():
    chunk = json.dumps(delta("stop", content="one\u2028two\x85three"), ensure_ascii=False)
    with ModelServer([chunk, "[DONE]"]) as server:
        assert Agentica(server.model(), []).conversate("Hi").text == "one\u2028two\x85three"
