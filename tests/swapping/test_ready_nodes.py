"""The nodes and prompt packs at the top of the repository."""

from pathlib import Path

import pytest

from agentica_graph import Config, plans
from agentica_graph.prompts import default_prompt
from agentica_graph.testing import calls, says, selects
from nodes.direct_call import direct_call
from nodes.phrase_cancel import phrase_cancel
from nodes.policy_check import policy_check
from nodes.rule_select import rule_select
from nodes.template_describe import template_describe

PACKS = sorted(path for path in (Path(__file__).parents[2] / "prompts").iterdir() if path.is_dir())


def test_rule_select_asks_the_model_only_when_no_rule_fits(desk):
    select = rule_select({"refund": r"money back"})
    agent = desk.agent(
        calls("refund", cents=5), says("Done."), says("Hi."), nodes={"select": select}
    )

    assert agent.conversate("MONEY BACK please").text == "Done."
    assert agent.token_usage.select.total == 0
    assert agent.conversate("Hello").text == "Hi."
    assert desk.model.requests[-1].tools == ["selectFunctions"]


@pytest.mark.parametrize(
    ("templates", "cents", "answer"),
    [
        ({"refund": "Refunded {value[cents]} of {arguments[cents]}."}, 5, "Refunded 5 of 5."),
        ({"refund": "Refunded {value[euros]}."}, 5, "refund returned {'cents': 5}"),
        ({}, 5, "refund returned {'cents': 5}"),
        ({"refund": "Refunded."}, 13, "the bank is closed"),
    ],
)
def test_template_describe_tells_every_outcome_with_no_request(desk, templates, cents, answer):
    describe = template_describe(templates)
    agent = desk.agent(
        selects("refund"), calls("refund", cents=cents), nodes={"describe": describe}
    )

    assert answer in agent.conversate("Refund").text


@pytest.mark.parametrize(
    ("message", "withdrawn"),
    [("Never mind", True), ("Actually, forget it.", True), ("5, and don't forget it", False)],
)
def test_phrase_cancel_empties_the_stack_with_no_request(desk, message, withdrawn):
    replies = [says("Fine.")] if withdrawn else [says(), says("How much?")]
    agent = desk.agent(
        selects("refund"), says("How much?"), *replies, nodes={"cancel": phrase_cancel}
    )
    agent.conversate("Refund")

    agent.conversate(message)

    assert len(agent.state["stack"]) == (0 if withdrawn else 1)
    assert agent.token_usage.cancel.total == 0


@pytest.mark.parametrize("until_done", [False, True])
def test_direct_call_skips_the_model_only_where_there_are_no_arguments(desk, until_done):
    agent = desk.agent(
        *(selects("balance"), says("42.")),
        *(selects("refund"), calls("refund", cents=5), says("Done.")),
        nodes={"call": direct_call},
        config=Config(until_done=until_done),
    )

    assert [each.value for each in agent.conversate("Balance?") if each.type == "execute"] == [42]
    assert agent.conversate("Refund").text == "Done."
    assert desk.orders.refunded == [5]


def with_policy(builder):
    def small_only(operation, arguments):
        return "that needs a manager" if arguments.get("cents", 0) > 100 else None

    plans.agentica(builder)
    builder.insert_before("execute", "policy", policy_check(small_only))


@pytest.mark.parametrize("cents", [500, 10**30])
def test_policy_check_stops_the_round_and_the_next_turn_goes_on(desk, cents):
    agent = desk.agent(
        *(selects("refund"), calls("refund", cents=1) | calls("refund", cents=cents)),
        *(selects("refund"), calls("refund", cents=5), says("Done.")),
        plan=with_policy,
    )

    assert "that needs a manager" in agent.conversate("Refund a lot").text
    assert agent.conversate("Refund a little").text == "Done."
    assert desk.orders.refunded == [5]


def test_policy_check_sees_arguments_that_were_edited_during_approval(desk):
    config = Config(approve="writes")
    agent = desk.agent(selects("refund"), calls("refund", cents=5), plan=with_policy, config=config)
    (call,) = agent.conversate("Refund").pending

    assert "that needs a manager" in agent.resume(approve={call.id: {"cents": 500}}).text
    assert desk.orders.refunded == []


@pytest.mark.parametrize("pack", PACKS, ids=lambda pack: pack.name)
def test_a_pack_replaces_its_prompts_and_keeps_the_other_defaults(desk, pack):
    config = Config(prompts=pack, timezone="Asia/Seoul")
    agent = desk.agent(selects("refund"), calls("refund", cents=5), says("Done."), config=config)

    agent.conversate("Refund")

    for stage, request in zip(["select", "call", "describe"], desk.model.requests, strict=True):
        for name in ("common", stage):
            file = pack / f"{name}.md"
            prompt = file.read_text().strip() if file.exists() else default_prompt(name)
            assert prompt.replace("$timezone", "Asia/Seoul") in request.text
