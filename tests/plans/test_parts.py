"""Plans made of parts."""

from typing import Literal

import pytest

from agentica_graph import ConfigurationError, nodes
from agentica_graph.plans import (
    APPROVAL,
    EXECUTION,
    ROUNDS,
    SELECTION,
    SILENT_ROUNDS,
    UNTIL_DONE,
    Part,
)
from agentica_graph.testing import calls, needs, selects
from tests.office import mails

DEFAULT = EXECUTION | SELECTION | ROUNDS


def test_a_part_of_ones_own_joins_the_built_in_ones(office):
    logged = []
    log = Part(
        nodes={"log": lambda state, ctx: logged.extend(ctx.ran)},
        after={"log": "describe"},
        leads={"results": "log"},
    )
    plan = EXECUTION | SELECTION | APPROVAL | ROUNDS | log
    agent = office.agent(*mails(), plan=plan, config={"approve": "writes"})

    assert agent.conversate("Mail Kim").pending
    assert agent.resume(approve=True).text == "Sent."
    assert [execute.value for execute in logged] == ["sent"]


def test_a_part_may_bring_a_router(office):
    def by_size(state, config) -> "Literal['short', 'long']":
        return "short" if len(state["histories"][-1]["contents"][0]["text"]) < 5 else "long"

    triage = Part(
        nodes={"greet": lambda state, ctx: ctx.reply("Hello.")},
        after={"receive": by_size},
        leads={"short": "greet", "long": "select"},
    )
    agent = office.agent(*mails(), plan=EXECUTION | SELECTION | ROUNDS | triage)

    assert [agent.conversate(text).text for text in ("Hi", "Mail Kim")] == ["Hello.", "Sent."]


def test_the_loop_of_a_part_wins_over_the_config(office):
    script = selects("free_rooms"), calls("free_rooms"), needs("mail"), *mails()
    agent = office.agent(*script, plan=EXECUTION | SELECTION | UNTIL_DONE)
    assert agent.conversate("Mail Kim the free rooms").text == "Sent."

    agent = office.agent(*mails(), plan=EXECUTION | SELECTION | ROUNDS, config={"until_done": True})
    assert agent.conversate("Mail Kim")[-1].type == "describe"
    assert office.model.requests[1].tools == ["send_mail"]


def test_a_choice_made_with_nodes_wins_over_a_parts(office):
    plan = DEFAULT | Part(nodes={"describe": lambda state, ctx: ctx.reply("The part's.")})
    chosen = {"describe": lambda state, ctx: ctx.reply("Mine.")}

    assert office.agent(*mails()[:2], plan=plan).conversate("Mail").text == "The part's."
    assert office.agent(*mails()[:2], plan=plan, nodes=chosen).conversate("Mail").text == "Mine."


def test_without_selection_every_function_is_offered(office):
    office.agent(*mails()[1:], plan=EXECUTION | ROUNDS).conversate("Mail Kim")

    assert len(office.model.requests[0].tools) == 4


@pytest.mark.parametrize(
    ("plan", "chosen", "reason"),
    [
        (EXECUTION | SELECTION, {}, "After 'execute', the condition 'results' leads to no node"),
        (EXECUTION | ROUNDS | Part(leads={"results": "log"}), {}, "'results' leads to no node"),
        (EXECUTION | ROUNDS | Part(after={"log": "call"}), {}, "unknown node 'log'"),
        (EXECUTION | ROUNDS | Part(after={"call": lambda state: "x"}), {}, "`Literal` return"),
        (DEFAULT | Part(leads={"functions left": "cal"}), {}, "'functions left' leads to no node"),
        (DEFAULT | Part(leads={"results": "call"}), {}, "'results untold' leads to no node"),
        (DEFAULT | Part(nodes={"log": nodes.call}, leads={"result": "log"}), {}, "leads to 'log'"),
        (SELECTION | EXECUTION | ROUNDS, {}, "Nothing leads to 'select'.*order of the parts"),
        (EXECUTION | ROUNDS, {"select": nodes.call}, "no select node to replace"),
        (EXECUTION | SILENT_ROUNDS, {"describe": nodes.call}, "no describe node to replace"),
        (EXECUTION | ROUNDS, {"describe": False}, "use SILENT_ROUNDS"),
    ],
)
def test_parts_that_do_not_fit_are_refused_with_the_reason(office, plan, chosen, reason):
    with pytest.raises(ConfigurationError, match=reason):
        office.agent(plan=plan, nodes=chosen)
