import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentica_graph import (
    Agentica,
    ClassController,
    Config,
    HttpController,
    InvalidArguments,
    Limits,
    MicroAgentica,
    read_only,
)
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import executes, mails, saved, stacked
from tests.wire import ModelServer, serving


def call_once(function, *later_replies, **config):
    model = ScriptedModel(calls(function.__name__), *later_replies)
    agent = MicroAgentica(model, [ClassController("own", [function])], config=Config(**config))
    return agent.conversate("Go"), model


@pytest.mark.parametrize(
    ("limits", "replies", "message"),
    [
        (Limits(requests=1), 1, "limit of 1 model requests.\n\n- Not done: `send_mail`"),
        (Limits(requests=2), 2, "limit of 2 model requests.\n\n- Done: `send_mail"),
        (Limits(tokens=200), 2, "budget of 200 tokens.\n\n- Done: `send_mail"),
    ],
)
def test_a_limit_ends_the_turn_with_a_message_and_the_next_turn_starts_afresh(
    office, limits, replies, message
):
    with ModelServer(*mails()[:replies], says("Hello.")) as server:
        agent = Agentica(server.model(), office.controllers(), config=Config(limits=limits))
        assert message in agent.conversate("Mail Kim").text
        assert agent.token_usage.aggregate.total == 120 * replies and stacked(agent) == []
        assert agent.conversate("Hi").text == "Hello."


def test_a_limit_reached_in_a_correction_runs_nothing(office):
    script = [selects("book_room"), calls("book_room", people=0)]
    turn = office.agent(*script, config={"limits": Limits(requests=2)}).conversate("Book")
    assert "Not done: `book_room" in turn.text and office.ran == []


def test_a_users_call_node_that_never_ends_is_stopped(office):
    nodes = {
        "select": lambda state, ctx: ctx.select("send_mail"),
        "call": lambda state, ctx: ctx.propose("free_rooms"),
        "describe": False,
    }
    turn = office.agent(nodes=nodes, config={"limits": Limits(rounds=3)}).conversate("Go")
    assert len(office.ran) == 3 and "(3 times)" in turn.text


@pytest.mark.parametrize(
    ("mark", "name"), [(read_only, "TimeoutError"), (lambda same: same, "OutcomeUnknown")]
)
def test_a_call_that_hangs_is_timed_out(mark, name):
    @mark
    async def hang() -> None:
        await asyncio.Event().wait()

    turn, _ = call_once(hang, limits=Limits(call_seconds=0.05))

    assert executes(turn)[0].value["name"] == name and "timed out after 0.05 seconds" in turn.text


def test_a_huge_result_is_shortened_for_the_model_only():
    rows = {
        "rows": [{"id": number, "text": "x" * 100} for number in range(40_000)],
        "next": "page-2",
    }

    def export() -> dict:
        return rows

    turn, model = call_once(export, says("Many."))

    [shown] = model.requests[1].results
    assert executes(turn)[0].value == rows
    assert 5_000 < len(json.dumps(shown, separators=(",", ":"))) <= 20_000
    assert shown["rows"][0] == rows["rows"][0] and shown["next"] == "page-2"
    assert shown["rows"][-1] == f"... {40_001 - len(shown['rows'])} more items left out"


JSON = st.recursive(
    st.none() | st.integers(-9, 9) | st.text(max_size=5).map(lambda text: text * 150),
    lambda inner: (
        st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=9), inner, max_size=6)
    ),
    max_leaves=20,
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(JSON)
def test_a_result_of_any_shape_is_stored_within_the_cap(value):
    def export() -> object:
        return value

    [execute] = executes(call_once(export, says("Done."), limits=Limits(stored_bytes=500))[0])

    assert len(json.dumps(execute.value, ensure_ascii=False, separators=(",", ":")).encode()) <= 500
    assert execute.shortened == (execute.value != value)


def test_a_long_conversation_stays_in_its_budget_and_the_record_stays_whole():
    def report() -> list[str]:
        return ["a line of the report"] * 150

    with ModelServer(*[calls("report"), says("Here it is.")] * 30) as server:
        config = Config(limits=Limits(context_tokens=3000))
        agent = MicroAgentica(server.model(), [ClassController("own", [report])], config=config)
        for number in range(30):
            agent.conversate(f"Report {number}")

    sent = [request["messages"][1:] for request in server.requests[::2]]
    assert max(len(json.dumps(messages)) for messages in sent) < 3000 * 4 * 1.2
    results = [each["content"] for each in sent[5] if each["role"] == "tool"]
    assert sent[5][0]["content"].startswith("Report 0") and "left out" in results[0]
    assert "left out" not in results[-1]
    assert sent[-1][0]["role"] == "user" and not sent[-1][0]["content"].startswith("Report 0")
    assert [each["value"] for each in saved(agent) if "value" in each] == [report()] * 30


def test_the_model_gets_an_errors_type_and_message_or_the_applications_words():
    def connect() -> None:
        raise PermissionError("The password hunter2 is wrong.")

    _, model = call_once(connect, says("It failed."))
    assert model.requests[1].results == [
        {"error": {"name": "PermissionError", "message": "The password hunter2 is wrong."}}
    ]
    turn, model = call_once(connect, says("It failed."), error_text=lambda _: "Not available.")
    assert "Not available." in model.requests[1].text
    assert "hunter2" not in model.requests[1].text + json.dumps(turn.to_json())


@pytest.mark.parametrize("error", [asyncio.CancelledError, SystemExit, StopAsyncIteration])
def test_a_function_cannot_end_the_turn_by_what_it_raises(error):
    async def leave() -> None:
        raise error

    turn, _ = call_once(leave, says("It failed."))
    assert (executes(turn)[0].value["name"], turn.text) == (error.__name__, "It failed.")


def test_a_refusal_by_the_function_shares_the_budget_of_attempts():
    def pick() -> None:
        raise InvalidArguments("Not that one.")

    turn, model = call_once(pick, calls("pick"), says("It failed."), retry=2)

    assert "Not that one." in model.requests[1].text
    assert executes(turn)[0].value["message"].startswith("Gave up after 2 attempts")


NOTES = {
    "openapi": "3.1.0",
    "info": {"title": "Notes", "version": "1"},
    "paths": {
        "/notes": {
            "post": {
                "operationId": "note",
                "requestBody": {"content": {"application/json": {"schema": {"type": "integer"}}}},
            }
        }
    },
}


@pytest.fixture
def notes():
    """An API that answers with the status that it is sent."""
    with serving(
        lambda request: request.send_json({"why": "See the manual."}, request.body)
    ) as url:
        yield [HttpController("notes", NOTES, base_url=url)]


@pytest.mark.parametrize(
    ("statuses", "config"),
    [
        ([400, 422, 200], {}),
        ([422, 422, 422], {}),
        ([404], {}),
        ([422], {"correct_http_errors": False}),
        ([422], {"retry": 1}),
    ],
)
def test_http_400_and_422_are_corrected_within_the_same_budget(notes, statuses, config):
    with ScriptedModel(*(calls("note", body=each) for each in statuses), says("Done.")) as model:
        [execute] = executes(MicroAgentica(model, notes, config=Config(**config)).conversate("Go"))

    assert (execute.value["status"], execute.success) == (statuses[-1], statuses[-1] == 200)
    assert "See the manual." in model.requests[1].text


def test_a_call_corrected_after_a_422_needs_approval_again(notes):
    model = ScriptedModel(calls("note", body=422), calls("note", body=200))
    agent = MicroAgentica(model, notes, config=Config(approve="writes"))
    agent.conversate("Go")
    assert [call.arguments for call in agent.resume(approve=True).pending] == [{"body": 200}]
