"""How a scripted model is told the date and the time."""

from datetime import UTC, datetime

import pytest
from pydantic import AwareDatetime

from agentica_graph import Agentica, ClassController, Config, Controller, Operation, plans
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.lean.support import LARGE, SMALL, Warehouse, breaks
from tests.model.support import both_ways, played, reply
from tests.office import Office, mails, saved

IN_UTC = {"timezone": "UTC"}


def sent_at(*times):
    return [{"type": "text", "role": "user", "text": "Hi", "created_at": time} for time in times]


def said(request):
    return [message["content"] for message in request.messages if message["role"] == "user"]


def time_of(turn, form="%a %Y-%m-%d"):
    return datetime.fromisoformat(turn[0].created_at).astimezone(UTC).strftime(form)


@pytest.mark.parametrize("plan", [None, plans.micro, plans.lean], ids=["default", "micro", "lean"])
def test_the_date_is_in_the_system_message_and_the_users_words_stand_alone(plan):
    office = Office()
    agent = office.agent(*mails()[bool(plan) :], config=IN_UTC, **{"plan": plan} if plan else {})
    turn = agent.conversate("Mail Kim")

    assert office.ran == [("send_mail", "kim")]
    for request in office.model.requests:
        assert f"Today is {time_of(turn)}" in request.messages[0]["content"]
        assert said(request) == ["Mail Kim"]


@pytest.mark.parametrize("kind", [datetime, AwareDatetime])
def test_only_a_request_whose_tools_take_a_time_is_told_the_time_of_day(kind):
    def remind(at: kind) -> None:
        """Set a reminder."""

    model = ScriptedModel(selects("remind"), calls("remind", at="2030-01-01T09:00:00Z"), says("OK"))
    agent = Agentica(model, [ClassController("diary", [remind])], config=Config(**IN_UTC))
    time = time_of(agent.conversate("Remind me in an hour"), "%H:%M")

    assert [time in said(request)[0] for request in model.requests] == [False, True, False]


@pytest.mark.parametrize(
    ("name", "setting", "is_told"),
    [
        *((name, None, True) for name in ("when", "start_time", "dueAt", "timestamp", "send_at")),
        *((name, None, False) for name in ("text", "seat", "format", "runtime")),
        ("wann", True, True),
        ("when", False, False),
    ],
)
def test_a_plain_argument_gets_the_time_by_its_name_or_by_the_setting(name, setting, is_told):
    schema = {"type": "object", "properties": {name: {"type": "string"}}}
    diary = Controller(
        "diary", [Operation("note", "Take a note, and tell its time.", schema, execute=print)]
    )
    model, config = ScriptedModel(says("OK")), Config(time_of_day=setting, **IN_UTC)
    turn = Agentica(model, [diary], plan=plans.lean, config=config).conversate("In an hour")

    assert (time_of(turn, "%H:%M") in said(model.requests[0])[0]) == is_told


def test_the_time_stands_between_the_functions_that_were_found_and_the_users_words():
    warehouse, model = Warehouse(LARGE), ScriptedModel(says("OK"))
    name = warehouse.agent(model=model).operations[0].name
    time = time_of(warehouse.agent(model=model, config=IN_UTC).conversate(name), "%H:%M")

    [text] = said(model.requests[0])
    assert text.index("</functions>") < text.index(time) < text.rindex(name)


def test_a_message_of_an_earlier_day_has_its_date():
    office = Office()
    agent = office.agent(says("Hi."), histories=sent_at("2026-03-01T09:00:00.000Z"), config=IN_UTC)
    turn = agent.conversate("And now?")

    [request] = office.model.requests
    assert time_of(turn) in request.messages[0]["content"]
    assert "Sun 2026-03-01" in said(request)[0] and time_of(turn) not in said(request)[0]


@pytest.mark.parametrize("fillers", [SMALL, LARGE])
def test_a_lean_conversation_restored_on_a_later_day_keeps_its_start(fillers):
    warehouse, model = Warehouse(fillers), ScriptedModel(says("Hello."), says("Hello."))
    first = warehouse.agent(model=model, config=IN_UTC)
    day = time_of(first.conversate("Hi"))
    later = [*saved(first), *sent_at("2099-03-01T09:00:00.000Z")]
    warehouse.agent(model=model, config=IN_UTC, histories=later).conversate("Hi")

    assert breaks(model.requests) == []
    assert day in model.requests[1].messages[0]["content"]
    assert "Sun 2099-03-01" in said(model.requests[1])[1]
    assert ("09:00" in said(model.requests[1])[1]) == (fillers == LARGE)


@both_ways
@pytest.mark.parametrize("opening", ["", "<think>Hm.</think>\n"])
def test_an_echo_of_the_stamp_is_dropped_from_calls_and_answers(stream, opening):
    echo = f"{opening}[Clock, for reference only: 09:00]\n"
    written = '{"name": "pay", "arguments": {"amount": 1}}'
    replies = (reply(echo + text, finish="stop") for text in (written, "[Clock] is paid."))

    one = played(*replies, stream=stream)

    assert "".join(one.shown) == one.turn.text == "[Clock] is paid."
    assert [done.success for done in one.turn if done.type == "execute"] == [True]


@both_ways
def test_an_answer_ends_where_the_model_begins_to_invent_later_messages(stream):
    invented = "I will pay.\n\n[Clock, for reference only: 09:02]\nIt is paid, as payment 4567."

    one = played(reply(invented, finish="stop"), stream=stream)

    assert "".join(one.shown).strip() == one.turn.text == "I will pay."


@both_ways
def test_an_answer_that_quotes_the_stamp_in_a_sentence_stays_whole(stream):
    answer = "Your message says [Clock, for reference only: 09:00], so it is morning."

    one = played(reply(answer, finish="stop"), stream=stream)

    assert "".join(one.shown) == one.turn.text == answer
