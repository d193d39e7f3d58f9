"""Plans that users lay out themselves, with LangGraph's own methods."""

from functools import partial
from unittest.mock import Mock

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START
from langgraph.types import Command

from agentica_graph import Config, GraphBuilder, nodes, plans, routing
from agentica_graph.retrieval import SearchSelect
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import mails, types

THREAD = {"configurable": {"thread_id": "1"}}
ENDINGS = {"answered": END, "stuck": "stop"}


def renamed(builder):
    """Agentica's routing, with no node under its usual name."""
    builder.add_node("listen", nodes.receive)
    builder.add_node("forget", nodes.cancel)
    builder.add_node("choose", nodes.select)
    builder.add_node("fill", nodes.call)
    builder.add_node("inspect", nodes.validate)
    builder.add_node("run", nodes.execute)
    builder.add_node("explain", nodes.describe)
    builder.add_node("stop", nodes.give_up)
    builder.add_edge(START, "listen").add_edge("forget", "choose").add_edge("stop", END)
    route = builder.add_conditional_edges
    route(
        "listen",
        routing.route_after_receive,
        {"functions pending": "forget", "stack empty": "choose"},
    )
    route("choose", routing.route_after_select, {"picked": "fill", **ENDINGS})
    route("fill", routing.route_after_call, {"proposed": "inspect", **ENDINGS})
    route("inspect", routing.route_after_validate, {"unsettled": "inspect", "settled": "run"})
    route(
        "run",
        routing.route_after_execute,
        {"check again": "inspect", "results": "explain", "asked": END, "stuck": "stop"},
    )
    route("explain", routing.route_after_describe, {"functions left": "fill", **ENDINGS})


def test_renamed_nodes_correct_a_call_and_describe_it(office):
    script = selects("book_room"), calls("book_room", people=0), calls("book_room", people=4)
    agent = office.agent(*script, says("Booked."), plan=renamed)

    turn = agent.conversate("Book a room")

    assert types(turn) == ["userMessage", "select", "execute", "cancel", "describe"]
    assert (turn.text, office.ran) == ("Booked.", [("book_room", 4)])
    usage = agent.token_usage
    assert min(usage.select.total, usage.call.total, usage.describe.total) > 0


def test_renamed_nodes_keep_a_pick_while_the_user_is_asked(office):
    later = says(), selects(), calls("send_mail", to="kim"), says("Sent.")
    agent = office.agent(selects("send_mail"), says("To whom?"), *later, plan=renamed)

    assert [agent.conversate(text).text for text in ("Mail", "Kim")] == ["To whom?", "Sent."]
    assert office.model.requests[2].tools == ["cancelFunctions"]


def test_renamed_nodes_stop_at_a_limit(office):
    agent = office.agent(selects("send_mail"), says(), config={"retry": 1}, plan=renamed)

    assert agent.conversate("Mail").text.startswith("I had to stop")


@pytest.mark.filterwarnings("ignore:This plan needs")
def test_guards_may_be_wrapped_under_other_names(office):
    def wrapped(node):
        async def mine(state, ctx):
            return await node(state, ctx)

        return mine

    def plan(builder):
        steps = [nodes.receive, nodes.select, nodes.call, nodes.validate, nodes.execute]
        builder.add_sequence([(f"step{n}", wrapped(step)) for n, step in enumerate(steps)])
        builder.add_edge(START, "step0")

    office.agent(*mails()[:2], plan=plan).conversate("Mail Kim")

    assert office.ran == [("send_mail", "kim")]


def test_a_router_may_end_the_turn_by_naming_nothing_and_a_wrapped_call_goes_on(office):
    async def fill(state, ctx):
        return await nodes.call(state, ctx)

    def plan(builder):
        builder.add_sequence([nodes.receive, nodes.select, fill, nodes.validate, nodes.execute])
        builder.add_node(nodes.describe).add_edge(START, "receive").add_edge("execute", "describe")
        builder.add_conditional_edges("describe", lambda s: ["fill"] * len(s["stack"]), ["fill"])

    rounds = *mails()[1:], calls("send_sms", to="kim"), says("Texted.")
    turn = office.agent(selects("send_mail", "send_sms"), *rounds, plan=plan).conversate("Tell Kim")

    assert turn.text == "Sent.\n\nTexted."
    assert office.model.requests[3].messages[-1]["role"] == "tool"


def test_reads_may_take_a_way_round_approval(office):
    def plan(builder):
        builder.add_sequence([nodes.receive, nodes.select, nodes.call, nodes.validate])
        builder.add_sequence([nodes.approve, nodes.execute]).add_node("read", nodes.execute)
        builder.add_conditional_edges("validate", lambda state: "read", ["read", "approve"])
        builder.add_edge(START, "receive")

    script = selects("free_rooms"), calls("free_rooms")
    office.agent(*script, config={"approve": "writes"}, plan=plan).conversate("Rooms?")

    assert office.ran == [("free_rooms", None)]


def test_any_callable_is_added_under_its_own_name():
    audit = partial(lambda level, state: None, 1)
    audit.__name__ = "audit"
    builder = GraphBuilder(ScriptedModel()).add_node(audit).add_node("spy", Mock(return_value=None))

    assert list(builder.add_node(SearchSelect(embeddings=False)).nodes) == [
        "audit",
        "spy",
        "select",
    ]


def test_a_plan_may_end_before_anything_runs(office):
    def dry_run(builder):
        builder.add_sequence([nodes.receive, nodes.select, nodes.call, nodes.validate])
        builder.add_edge(START, "receive")

    agent = office.agent(*mails()[:2], plan=dry_run)
    agent.conversate("Mail Kim")

    assert [call["status"] for call in agent.state["calls"]] == ["valid"]
    assert office.ran == []


def test_a_node_may_route_with_a_command(office):
    def hand_over(state):
        return Command(goto="validate")

    def plan(builder):
        builder.add_sequence([nodes.receive, nodes.select, nodes.call, hand_over])
        builder.add_sequence([nodes.validate, nodes.approve, nodes.execute, nodes.describe])
        builder.add_edge(START, "receive")

    agent = office.agent(*mails(), config={"approve": "writes"}, plan=plan)

    assert agent.conversate("Mail Kim").pending
    assert agent.resume(approve=True).text == "Sent."


@pytest.mark.parametrize("plan", [plans.agentica, renamed])
def test_a_builder_may_be_made_directly(office, plan):
    builder = GraphBuilder(ScriptedModel(*mails()), office.controllers(), config=Config(retry=1))
    plan(builder)

    state = builder.compile(InMemorySaver()).invoke({"prompt": "Mail Kim"}, THREAD)

    assert (state["histories"][-1]["text"], office.ran) == ("Sent.", [("send_mail", "kim")])
