import asyncio
from functools import partial

import pytest

from agentica_graph import ConfigurationError, nodes, restore
from agentica_graph.testing import calls, says, selects


def my_initialize(state, ctx):
    return {"ready": True} if "refund" in ctx.prompt else ctx.reply("I only do refunds.")


def my_cancel(state, ctx):
    return ctx.cancel(ctx.stack, "withdrawn") if "stop" in ctx.prompt else None


def my_select(state, ctx):
    named = [each for each in ctx.operations if each.name in ctx.prompt]
    return ctx.select(named, "named") if named else ctx.reply("Name a function.")


def my_call(state, ctx):
    amounts = [int(word) for word in ctx.prompt.split() if word.lstrip("-").isdigit()]
    return ctx.propose(ctx.stack[0], {"cents": amounts[0]}) if amounts else ctx.reply("How much?")


def my_describe(state, ctx):
    return ctx.reply(f"Refunded {ctx.executions[0].value['cents']}.")


MINE = {
    "initialize": my_initialize,
    "cancel": my_cancel,
    "select": my_select,
    "call": my_call,
    "describe": my_describe,
}


def as_async(node):
    async def wrapped(state, ctx):
        await asyncio.sleep(0)
        return node(state, ctx)

    return wrapped


async def send(agent, prompt, sync):
    return agent.conversate(prompt) if sync else await agent.aconversate(prompt)


def types(histories):
    return [each.type for each in histories]


@pytest.mark.parametrize("sync", [True, False], ids=["conversate", "aconversate"])
@pytest.mark.parametrize("form", [partial, as_async], ids=["sync nodes", "async nodes"])
async def test_all_five_nodes_can_be_plain_functions(desk, form, sync):
    agent = desk.agent(nodes={name: form(node) for name, node in MINE.items()})

    prompts = ["hello", "refund", "stop", "refund"]
    answers = [(await send(agent, prompt, sync)).text for prompt in prompts]
    assert answers == ["I only do refunds.", "How much?", "Name a function.", "How much?"]
    assert (await send(agent, "refund 5", sync)).text.endswith("Refunded 5.")

    assert desk.orders.refunded == [5]
    assert agent.state["stack"] == []


def test_histories_and_events_match_those_of_the_built_in_nodes(desk):
    def record(agent):
        events = []
        for kind in ("userMessage", "select", "cancel", "call", "execute", "describe"):
            agent.on(kind, lambda event: events.append(event.type))
        return types(agent.conversate("refund 5")), events

    built_in = record(desk.agent(selects("refund"), calls("refund", cents=5), says("Done.")))

    assert record(desk.agent(nodes={**MINE, "initialize": False})) == built_in


@pytest.mark.parametrize("sync", [True, False], ids=["conversate", "aconversate"])
async def test_what_a_node_asks_the_model_counts_toward_its_stage(desk, sync):
    def ask_for_a_name(state, ctx):
        return ctx.select(ctx.ask("Name one function.", listed=ctx.operations).text)

    async def ask_for_calls(state, ctx):
        return ctx.propose(await ctx.aask("Fill it in.", tools=ctx.offered))

    mine = {"select": ask_for_a_name, "call": ask_for_calls, "describe": my_describe}
    agent, sources = desk.agent(says("refund"), calls("refund", cents=5), nodes=mine), []
    agent.on("request", lambda event: sources.append(event.source))

    assert (await send(agent, "Money back", sync)).text == "Refunded 5."

    usage = agent.token_usage
    assert sources == ["select", "call"]
    assert "Name one function." in desk.model.requests[0].text
    assert min(usage.select.total, usage.call.total) > 0
    assert usage.aggregate.total == usage.select.total + usage.call.total


def test_a_nodes_own_call_is_validated_and_corrected(desk):
    agent = desk.agent(calls("refund", cents=5), nodes=MINE)

    agent.conversate("refund -5")

    assert desk.orders.refunded == [5]


def test_a_node_may_propose_a_function_that_is_not_on_the_stack(desk):
    def also_balance(state, ctx):
        return ctx.propose("refund", {"cents": 5}) | ctx.propose("balance")

    turn = desk.agent(nodes={**MINE, "call": also_balance}).conversate("refund")

    assert [each.value for each in turn if each.type == "execute"] == [{"cents": 5}, 42]


def test_a_stack_written_by_hand_is_recorded_and_can_be_restored(desk):
    def by_hand(state):
        return {"stack": [{"operation": {"name": "refund"}, "reason": "always"}]}

    agent = desk.agent(says("How much?"), nodes={"select": by_hand})

    assert types(agent.conversate("Hi")) == ["userMessage", "select", "assistantMessage"]
    assert restore([each.to_json() for each in agent.histories])["stack"] == agent.state["stack"]


def test_a_built_in_node_can_be_wrapped(desk):
    async def signed(state, ctx):
        return await nodes.describe(state, ctx) | ctx.reply("Yours, the shop")

    agent = desk.agent(
        selects("balance"), calls("balance"), says("42."), nodes={"describe": signed}
    )

    assert agent.conversate("Balance?").text == "42.\n\nYours, the shop"
    assert agent.token_usage.describe.total > 0


async def test_a_node_can_be_tested_alone(desk):
    ctx = desk.builder(selects("refund", reason="named")).context("select", "refund please")

    update = await nodes.select(ctx.state, ctx)

    assert update == my_select(ctx.state, ctx)
    assert [entry["operation"]["name"] for entry in update["select"]] == ["refund"]


@pytest.mark.parametrize(
    ("node", "told"),
    [
        (lambda state: {"stak": []}, "unknown key 'stak'"),
        (lambda state: {"stack": [{"operation": {"name": "refnud"}}]}, "refnud"),
        (lambda state, ctx: ctx.select("refnud"), "refnud"),
        (lambda state, ctx: ctx.cancel("refnud"), "refnud"),
        (lambda state, ctx: ctx.propose("refnud"), "refnud"),
        (lambda state: {"stack": ["refund"]}, "as a stack entry"),
        (lambda state: {"select": [{"operation": "refnud"}]}, "refnud"),
        (lambda state: {"cancel": [{"operation": {"name": "refnud"}}]}, "refnud"),
        (lambda state: {"cancel": ["refund"]}, "refund"),
        (lambda state: {"propose": [{"name": "refnud"}]}, "propose"),
        (lambda state: "refund", "returned a str"),
    ],
)
def test_a_bad_update_raises_an_error_that_names_the_node(desk, node, told):
    with pytest.raises(ConfigurationError, match=f"'select' node.*{told}"):
        desk.agent(nodes={"select": node}).conversate("Hi")


@pytest.mark.parametrize(
    ("chosen", "told"),
    [
        ({"selct": my_select}, "no 'selct' node"),
        ({"select": False}, "must be a function"),
        ({"select": lambda: None}, r"fn\(state, ctx\)"),
    ],
)
def test_a_bad_choice_of_nodes_raises_when_the_graph_is_built(desk, chosen, told):
    with pytest.raises(ConfigurationError, match=told):
        desk.builder(nodes=chosen)
