import uuid

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from agentica_graph import Config, ConfigurationError, build_graph
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import executes, mails, stacked, types
from tests.safety.savers import open_saver

WRITES = {"approve": "writes"}
BOOK = [selects("book_room"), calls("book_room", people=2)]


def test_a_write_waits_and_a_read_does_not(office):
    agent = office.agent(
        selects("free_rooms"), calls("free_rooms"), says("North."), *mails(), config=WRITES
    )
    assert agent.conversate("Free rooms?").pending == []

    turn = agent.conversate("Mail Kim")

    assert [(call.name, call.arguments) for call in turn.pending] == [("send_mail", {"to": "kim"})]
    assert agent.pending == turn.pending == agent.resume().pending and len(office.ran) == 1
    assert types(agent.resume(approve=True)) == ["execute", "cancel", "describe"]
    assert agent.pending == [] and office.ran[1] == ("send_mail", "kim")


def test_nobody_is_asked_about_a_call_that_is_invalid(office):
    agent = office.agent(BOOK[0], calls("book_room", people=-5), BOOK[1], config=WRITES)
    assert [call.arguments for call in agent.conversate("Book").pending] == [{"people": 2}]


def test_a_predicate_decides_from_the_operation_or_the_arguments(office):
    large = {"approve": lambda operation, arguments: arguments["people"] > 10}
    assert not office.agent(*BOOK, says("OK."), config=large).conversate("Book").pending
    assert (
        office.agent(BOOK[0], calls("book_room", people=11), config=large)
        .conversate("Book")
        .pending
    )
    by_name = {"approve": lambda operation: operation.name == "free_rooms"}
    assert (
        office.agent(selects("free_rooms"), calls("free_rooms"), config=by_name)
        .conversate("?")
        .pending
    )


def test_each_call_is_approved_edited_or_refused(office):
    three = calls("send_mail", to="a") | calls("send_mail", to="b") | calls("send_mail", to="c")
    agent = office.agent(selects("send_mail"), three, says("Two went."), config=WRITES)
    first, second, third = agent.conversate("Mail them").pending

    assert agent.resume(approve={first.id: True}).pending == [second, third]
    turn = agent.resume(approve={second.id: {"to": "bee"}, third.id: "She has left."})

    assert sorted(office.ran) == [("send_mail", "a"), ("send_mail", "bee")]
    assert [each.success for each in executes(turn)] == [True, True, False]
    assert "She has left." in office.model.requests[-1].text


def test_an_invalid_edit_does_not_run_and_its_correction_is_asked_about(office):
    agent = office.agent(*BOOK, calls("book_room", people=1), says("Booked."), config=WRITES)
    [call] = agent.conversate("Book").pending

    [again] = agent.resume(approve={call.id: {"people": -1}}).pending

    assert (office.ran, again.arguments) == ([], {"people": 1})
    agent.resume(approve=True)
    assert office.ran == [("book_room", 1)]


def test_a_policy_that_changes_cannot_overrule_a_refusal(office):
    allowed = set()
    policy = {"approve": lambda operation: operation.name not in allowed}
    agent = office.agent(*BOOK, says("Not booked."), config=policy)
    agent.conversate("Book")

    allowed.add("book_room")
    agent.resume(approve=False)

    assert office.ran == []


def test_a_new_message_refuses_what_was_waiting_and_carries_on(office):
    agent = office.agent(*BOOK, says("Hello."), config=WRITES)
    agent.conversate("Book")

    turn = agent.conversate("Hi")

    assert (turn.text, office.ran, agent.pending, stacked(agent)) == ("Hello.", [], [], [])
    assert executes(turn)[0].value["name"] == "Refused"


@pytest.mark.parametrize("wrong", ["yes", {"no-such-id": True}, 1])
def test_a_wrong_decision_raises_and_the_call_goes_on_waiting(office, wrong):
    agent = office.agent(*BOOK, config=WRITES)
    with pytest.raises(ConfigurationError, match="No call is waiting"):
        agent.resume(approve=True)
    pending = agent.conversate("Book").pending
    with pytest.raises(ConfigurationError):
        agent.resume(approve=wrong)
    assert agent.pending == pending


def test_a_pause_survives_a_restart(office, database):
    options = {"config": WRITES, "thread_id": uuid.uuid4()}
    with open_saver(database) as saver:
        office.agent(*BOOK, checkpointer=saver, **options).conversate("Book")
    with open_saver(database) as saver:
        agent = office.agent(says("Booked."), checkpointer=saver, **options)
        assert agent.resume(approve={agent.pending[0].id: True}).text == "Booked."
    assert office.ran == [("book_room", 2)]


async def test_a_pause_survives_a_restart_with_an_async_saver(office, database):
    options = {"config": WRITES, "thread_id": uuid.uuid4()}
    async with open_saver(database, asynchronous=True) as saver:
        await office.agent(*BOOK, checkpointer=saver, **options).aconversate("Book")
    async with open_saver(database, asynchronous=True) as saver:
        agent = office.agent(says("Booked."), checkpointer=saver, **options)
        assert len((await agent.aget_state())["calls"]) == len(agent.pending) == 1
        assert (await agent.aresume(approve=True)).text == agent.histories[-1].text == "Booked."
    assert office.ran == [("book_room", 2)]


def test_the_bare_graph_pauses_with_an_interrupt_and_an_edit_voids_approval(office):
    builder = build_graph(
        ScriptedModel(*BOOK, says("OK.")), office.controllers(), config=Config(**WRITES)
    )
    graph, thread = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"prompt": "Book"}, thread)
    [call] = graph.invoke(Command(resume=True), thread, interrupt_before=["execute"])["calls"]

    graph.update_state(thread, {"calls": [{**call, "arguments": {"people": 99}}]})
    [pause] = graph.invoke(None, thread)["__interrupt__"]

    assert (office.ran, pause.value["pending"][0]["arguments"]) == ([], {"people": 99})
    graph.invoke(Command(resume=False), thread)
    assert office.ran == []


def test_a_pause_without_a_checkpointer_names_the_fix(office):
    builder = build_graph(ScriptedModel(*BOOK), office.controllers(), config=Config(**WRITES))
    with pytest.raises(ConfigurationError, match="checkpointer"):
        builder.compile().invoke({"prompt": "Book"})


def test_a_predicates_own_second_parameter_is_left_alone(office):
    policy = {"approve": lambda operation, risky=("book_room",): operation.name in risky}
    assert office.agent(*BOOK, config=policy).conversate("Book").pending
