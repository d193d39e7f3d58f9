import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command

from agentica_graph import Config, ConfigurationError, State, nodes, plans
from agentica_graph.testing import calls, says, selects

REFUND = selects("refund"), calls("refund", cents=5), says("Done.")
PATH = ["receive", "select", "call", "validate", "execute", "describe"]
THREAD = {"configurable": {"thread_id": "1"}}


def idle(state):
    return None


def path(builder):
    return [node for update in builder.compile().stream({"prompt": "Refund"}) for node in update]


@pytest.mark.parametrize("existing", [*PATH[1:], END])
def test_a_node_inserted_before_another_runs_just_before_it(desk, existing):
    place = [*PATH, END].index(existing)

    builder = desk.builder(*REFUND).insert_before(existing, "mine", idle)

    assert path(builder) == [*PATH[:place], "mine", *PATH[place:]]
    assert desk.orders.refunded == [5]


@pytest.mark.parametrize("existing", PATH)
def test_a_node_inserted_after_another_runs_just_after_it(desk, existing):
    place = PATH.index(existing) + 1

    builder = desk.builder(*REFUND).insert_after(existing, "mine", idle)

    assert path(builder) == [*PATH[:place], "mine", *PATH[place:]]
    assert desk.orders.refunded == [5]


def test_the_router_sees_what_an_inserted_node_changed(desk):
    def forbid(state, ctx):
        return ctx.cancel(ctx.stack, "closed") | ctx.reply("We are closed.")

    builder = desk.builder(selects("refund")).insert_after("select", "hours", forbid)

    assert path(builder) == ["receive", "select", "hours"]


def test_arguments_that_an_inserted_node_changes_are_validated_again(desk):
    def negate_once(state):
        (call,) = state["calls"]
        return None if call["attempts"] else {"calls": [{**call, "arguments": {"cents": -5}}]}

    builder = desk.builder(*REFUND[:2], calls("refund", cents=6), says("Done."))
    path(builder.insert_before("execute", "negate", negate_once))

    assert desk.orders.refunded == [6]


def test_a_node_adds_a_key_to_the_state_by_its_annotation(desk):
    class Audited(State):
        audited: int

    def audit(state: Audited, ctx):
        return {"audited": state.get("audited", 0) + len(ctx.executions)}

    graph = desk.builder(*REFUND).insert_after("execute", "audit", audit).compile(InMemorySaver())
    graph.invoke({"prompt": "Refund"}, THREAD)

    assert graph.get_state(THREAD).values["audited"] == 1


def test_a_node_may_take_langgraphs_own_arguments(desk):
    seen = []

    def spy(state, config):
        seen.append(config["tags"])

    builder = desk.builder(says("Hello.")).insert_after("receive", "spy", spy)
    builder.compile().invoke({"prompt": "Hi"}, {"tags": ["mine"]})

    assert "mine" in seen[0]


@pytest.mark.parametrize(
    ("method", "existing", "told"),
    [
        ("insert_before", "approve", "no 'approve' node.*Choose from receive"),
        ("insert_after", START, "no '__start__' node"),
        ("insert_before", "receive", "comes first"),
    ],
)
def test_a_place_that_cannot_be_is_refused(desk, method, existing, told):
    with pytest.raises(ConfigurationError, match=told):
        getattr(desk.builder(), method)(existing, "mine", idle)


def test_a_router_that_could_skip_the_new_node_is_refused(desk):
    builder = desk.builder().add_conditional_edges("cancel", lambda state: "execute")

    with pytest.raises(ConfigurationError, match="path_map"):
        builder.insert_before("execute", "policy", idle)


def test_a_plan_gives_the_facade_a_graph_with_added_nodes(desk):
    seen = []

    def audited(builder):
        plans.agentica(builder)
        builder.insert_after("execute", "audit", lambda state, ctx: seen.extend(ctx.executions))

    assert desk.agent(*REFUND, plan=audited).conversate("Refund").text == "Done."
    assert [each.value for each in seen] == [{"cents": 5}]


def test_a_plan_may_lay_out_the_built_in_nodes_anew(desk):
    def balance_only(builder):
        builder.add_sequence(
            [
                ("receive", nodes.receive),
                ("call", lambda state, ctx: ctx.propose("balance")),
                ("validate", nodes.validate),
                ("execute", nodes.execute),
                ("describe", builder.agents["describe"]),
            ]
        ).add_edge(START, "receive")

    assert desk.agent(says("It is 42."), plan=balance_only).conversate("Hi").text == "It is 42."
    assert desk.model.requests[0].results == [42]


def parent_of(graph, checkpointer=None):
    parent = StateGraph(MessagesState).add_node("agent", graph).add_edge(START, "agent")
    return parent.compile(checkpointer)


def said(state):
    return [(message.type, message.text) for message in state["messages"]]


@pytest.mark.parametrize("sync", [True, False], ids=["invoke", "ainvoke"])
async def test_the_graph_is_a_node_of_a_messages_graph(desk, sync):
    parent = parent_of(desk.builder(*REFUND).compile())
    question = {"messages": [("user", "Refund 5")]}

    state = parent.invoke(question) if sync else await parent.ainvoke(question)

    assert said(state) == [("human", "Refund 5"), ("ai", "Done.")]
    assert desk.orders.refunded == [5]


def test_inside_a_parent_the_model_sees_the_earlier_messages(desk):
    graph = desk.builder(selects("refund"), says("How much?"), *REFUND).compile()
    parent = parent_of(graph, InMemorySaver())

    parent.invoke({"messages": [("user", "Refund")]}, THREAD)
    state = parent.invoke({"messages": [("user", "5")]}, THREAD)

    assert [text for _, text in said(state)] == ["Refund", "How much?", "5", "Done."]
    assert "How much?" in desk.model.requests[2].text


def test_with_its_own_checkpoints_it_keeps_the_stack_between_the_parents_turns(desk):
    replies = selects("refund"), says("How much?"), says(), says(), *REFUND[1:]
    parent = parent_of(desk.builder(*replies).compile(checkpointer=True), InMemorySaver())

    parent.invoke({"messages": [("user", "Refund")]}, THREAD)
    state = parent.invoke({"messages": [("user", "5")]}, THREAD)

    assert [text for _, text in said(state)] == ["Refund", "How much?", "5", "Done."]
    assert desk.model.requests[2].tools == ["cancelFunctions"]
    assert desk.orders.refunded == [5]


def test_a_pause_for_approval_reaches_the_parent(desk):
    graph = desk.builder(*REFUND, config=Config(approve="writes")).compile()
    parent = parent_of(graph, InMemorySaver())

    paused = parent.invoke({"messages": [("user", "Refund 5")]}, THREAD, version="v2")
    assert paused.interrupts[0].value["pending"][0]["arguments"] == {"cents": 5}
    assert desk.orders.refunded == []

    assert said(parent.invoke(Command(resume=True), THREAD))[-1] == ("ai", "Done.")
    assert desk.orders.refunded == [5]
