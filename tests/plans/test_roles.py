"""A node is treated by its role, whatever its name."""

import asyncio
import functools

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START

from agentica_graph import (
    Agentica,
    ClassController,
    Config,
    ConfigurationError,
    GraphBuilder,
    nodes,
    plans,
)
from agentica_graph.evaluation import Scenario, evaluate
from agentica_graph.nodekit import default_prompt, takes_role
from agentica_graph.testing import ScriptedModel, calls, says, selects
from tests.office import executes, mails, types
from tests.plans.test_handwritten import renamed

WORK = [nodes.receive, nodes.select, nodes.call, nodes.validate, nodes.execute]


async def explain(state, ctx):
    return ctx.reply(await ctx.aask(about=ctx.executions))


@takes_role("describe")
async def marked(state, ctx):
    return await explain(state, ctx)


@functools.wraps(nodes.describe)
async def wrapper(state, ctx):
    return await explain(state, ctx)


def ending_in(node, **options):
    def plan(builder):
        builder.add_sequence(WORK).add_node("last", node, **options)
        builder.add_edge(START, "receive").add_edge("execute", "last")

    return plan


@pytest.mark.parametrize(
    "plan",
    [ending_in(explain, role="describe"), *map(ending_in, [marked, wrapper, nodes.describe])],
    ids=["given", "marked", "wrapped", "built in"],
)
def test_a_node_with_the_role_of_describe_gets_its_prompt_tokens_and_fallback(office, plan):
    agent = office.agent(*mails(), *mails("lee")[:2], says(), plan=plan)

    assert types(agent.conversate("Mail Kim"))[-1] == "describe"
    assert default_prompt("describe") in office.model.requests[-1].text
    assert agent.token_usage.describe.total > 0
    assert agent.conversate("Mail Lee").text == '- Done: `send_mail {"to":"lee"}`'


def test_a_node_without_a_role_counts_toward_call(office):
    agent = office.agent(*mails(), plan=ending_in(explain))

    assert types(agent.conversate("Mail Kim"))[-1] == "assistantMessage"
    assert agent.token_usage.describe.total == 0


def test_a_function_that_is_merely_called_describe_takes_no_role(office):
    def describe(state):
        return None

    def plan(builder):
        plans.agentica(builder)
        builder.insert_after("execute", "audit", describe)

    assert office.agent(*mails(), plan=plan).conversate("Mail Kim").text == "Sent."


def test_a_gate_under_another_name_keeps_the_conversation_closed(office):
    def plan(builder):
        builder.add_node("receive", nodes.receive).add_edge(START, "receive")
        builder.add_node("gate", lambda state, ctx: ctx.reply("Who?"), role="initialize")
        builder.add_edge("receive", "gate")

    agent = office.agent(plan=plan)
    agent.conversate("Hi")

    assert agent.state["ready"] is False


def test_a_renamed_describe_tells_results_before_a_correction_asks(office):
    both = calls("send_mail", to="kim") | calls("book_room", people=0)
    script = selects("send_mail", "book_room"), both, says("How many?"), says("Sent.")

    turn = office.agent(*script, plan=renamed).conversate("Mail Kim and book a room")

    assert turn.text == "Sent.\n\nHow many?"


async def test_a_renamed_execute_records_the_call_that_a_cancellation_interrupts():
    started = asyncio.Event()

    async def pay() -> None:
        started.set()
        await asyncio.Event().wait()

    model = ScriptedModel(selects("pay"), calls("pay"))
    agent = Agentica(model, [ClassController("bank", [pay])], plan=renamed)
    turn = asyncio.create_task(agent.aconversate("Pay"))
    await started.wait()
    turn.cancel()

    with pytest.raises(asyncio.CancelledError):
        await turn
    assert [execute.unknown for execute in executes(agent.histories)] == [True]


def test_a_renamed_select_can_be_evaluated_alone(office):
    report = evaluate(
        lambda: office.agent(selects("send_mail"), plan=renamed),
        [Scenario("Mail Kim", "send_mail")],
        select_only=True,
        progress=False,
    )

    assert (report.pass_rate, office.ran) == (1, [])


def test_the_picture_goes_by_roles(office):
    picture = office.agent(plan=ending_in(explain, role="describe")).draw().svg

    assert "swapped: explain" in picture
    assert "run the functions" in office.agent(plan=renamed).draw().svg


def test_nothing_goes_before_a_renamed_receive(office):
    builder = GraphBuilder(ScriptedModel())
    renamed(builder)

    with pytest.raises(ConfigurationError, match="'listen' reads the input"):
        builder.insert_before("listen", "first", explain)


def test_a_compiled_graph_is_untouched_by_later_changes_to_its_builder(office):
    builder = GraphBuilder(ScriptedModel(*mails()), office.controllers())
    plans.agentica(builder)
    graph = builder.compile()
    builder.add_node("gate", nodes.initialize).compile()

    assert graph.invoke({"prompt": "Mail Kim"})["histories"][-1]["text"] == "Sent."


def test_an_inserted_node_may_take_a_role(office):
    def plan(builder):
        plans.agentica(builder)
        builder.insert_before("describe", "explain", explain, role="describe")

    assert types(office.agent(*mails(), plan=plan).conversate("Mail Kim"))[-1] == "describe"


def test_an_unknown_role_is_refused():
    with pytest.raises(ConfigurationError, match=r"no role 'explain'\. Choose from .*describe"):
        GraphBuilder(ScriptedModel()).add_node("last", explain, role="explain")


def line(*steps, **config):
    builder = GraphBuilder(ScriptedModel(), config=Config(**config))
    return builder.add_sequence(steps).add_edge(START, steps[0].__name__)


APPROVE = "needs `nodes.approve` between validate and execute"
CANNOT_WORK = {
    "no receive": (lambda: line(*WORK[1:]), "needs `nodes.receive` first"),
    "late receive": (lambda: line(nodes.select, nodes.receive), "needs `nodes.receive` first"),
    "no validate": (lambda: line(*WORK[:3], nodes.execute), "needs `nodes.validate` on the way"),
    "late validate": (lambda: line(*WORK[:3], nodes.execute, nodes.validate), "nodes.validate"),
    "no approve": (lambda: line(*WORK, approve="writes"), APPROVE),
    "late approve": (lambda: line(*WORK, nodes.approve, approve="writes"), APPROVE),
    "early approve": (lambda: line(*WORK[:3], nodes.approve, *WORK[3:], approve="writes"), APPROVE),
    "loose approve": (lambda: line(*WORK, approve="writes").add_node(nodes.approve), APPROVE),
    "no end": (lambda: line(*WORK).add_edge("execute", "call"), "No edge leads from call"),
    "no such node": (lambda: line(*WORK).add_edge("execute", "describe"), "unknown node"),
    "nothing": (lambda: GraphBuilder(ScriptedModel()), "entrypoint"),
}


@pytest.mark.parametrize("fault", CANNOT_WORK)
def test_a_plan_that_cannot_work_is_refused_at_compile_with_the_reason(fault):
    build, reason = CANNOT_WORK[fault]
    builder = build()

    with pytest.raises(ConfigurationError, match=reason):
        builder.compile(InMemorySaver())


def test_a_node_that_may_stand_in_for_a_guard_is_trusted_with_a_warning():
    with pytest.warns(UserWarning, match="If explain wraps it, add that node with role='validate'"):
        line(*WORK[:3], explain, nodes.execute).add_edge("execute", END).compile()
