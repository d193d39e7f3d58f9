"""A choice that the words do not bear out is checked, and a hinted option must be answered."""

import pytest

from agentica_graph import Agentica, Controller, MicroAgentica, Operation
from agentica_graph.testing import ScriptedReply, says
from tests.json_calling.support import chooses, fills, talking, writes

DONE = says("Done.")
DOUBTFUL = writes(wants="see something", function="view_cart")


def judges(*, right):
    return writes(needs="something", gives="a cart", right=right)


def required_in(request):
    calls = request["response_format"]["json_schema"]["schema"]["properties"]["calls"]
    return calls["items"]["anyOf"][0]["properties"]["arguments"]["required"]


@pytest.mark.parametrize("kind", [Agentica, MicroAgentica])
def test_a_doubtful_choice_that_the_model_takes_back_does_not_run(shop, kind):
    script = (DOUBTFUL, judges(right=False), says("I cannot."))
    with talking(shop.controllers(), *script, kind=kind) as (agent, requests):
        assert agent.conversate("Will it rain?").text == "I cannot."

    assert shop.requests == []
    assert "Function: view_cart." in str(requests[1]["messages"][-1])


@pytest.mark.parametrize("kind", [Agentica, MicroAgentica])
def test_a_doubtful_choice_that_the_model_upholds_runs(shop, kind):
    with talking(shop.controllers(), DOUBTFUL, judges(right=True), DONE, kind=kind) as (agent, _):
        agent.conversate("What is in my basket?")

    assert shop.requests == ["GET /cart"]


@pytest.mark.parametrize(
    ("prompt", "choice"),
    [("What is in my cart?", DOUBTFUL), ("What is in my basket?", chooses("view_cart"))],
)
def test_a_choice_that_the_words_bear_out_costs_no_further_request(shop, prompt, choice):
    with talking(shop.controllers(), choice, DONE) as (agent, requests):
        agent.conversate(prompt)

    assert (shop.requests, len(requests)) == (["GET /cart"], 2)


def test_a_verdict_that_was_cut_off_is_no_consent(shop):
    cut_off = ScriptedReply('{"needs": "rain", "gi', finish_reason="length")
    with talking(shop.controllers(), DOUBTFUL, cut_off, chooses("none"), DONE) as (agent, _):
        agent.conversate("Will it rain?")

    assert shop.requests == []


@pytest.mark.parametrize(
    ("prompt", "required"),
    [("Shipping to Japan?", ["country"]), ("Express shipping to Japan?", ["country", "express"])],
)
def test_an_option_that_the_message_touches_on_must_be_answered(shop, prompt, required):
    script = (chooses("quote_shipping"), fills("quote_shipping", country="Japan", express=None))
    with talking(shop.controllers(), *script, DONE) as (agent, requests):
        turn = agent.conversate(prompt)

    assert required_in(requests[1]) == required
    assert [each.arguments for each in turn if each.type == "execute"] == [{"country": "Japan"}]


@pytest.mark.parametrize(
    "field", [{"enum": ["SeaFood", 3]}, {"type": "array", "items": {"enum": ["sea_food"]}}]
)
def test_a_member_of_an_enum_touches_on_its_option(field):
    parameters = {"type": "object", "properties": {"kind": field, "other": {"items": True}}}
    controllers = [Controller("raw", [Operation("dine", "", parameters, execute=dict)])]
    with talking(controllers, chooses("dine"), fills("dine", kind=None), DONE) as (agent, requests):
        agent.conversate("Somewhere with sea food")

    assert required_in(requests[1]) == ["kind"]
