"""Several calls from one message, and the guards against those that nobody asked for."""

import asyncio
import json

import pytest

from agentica_graph import Agentica, ClassController, Controller, MicroAgentica, Operation
from agentica_graph.testing import ScriptedReply, says
from tests.json_calling.support import chooses, drops, fills, lists, talking

DONE = says("Done.")
both_agents = pytest.mark.parametrize("kind", [Agentica, MicroAgentica])


def adding(sku, **others):
    return "add_to_cart", {"sku": sku, **others}


@both_agents
def test_one_function_is_called_for_each_thing(shop, kind):
    script = (chooses("add_to_cart"), lists(adding("AIR-13"), adding("X1-14", quantity=2)), DONE)
    with talking(shop.controllers(), *script, kind=kind) as (agent, _):
        assert agent.conversate("Add AIR-13 and two X1-14").text == "Done."

    assert shop.store.cart == {"AIR-13": 1, "X1-14": 2}


def test_several_functions_are_picked_and_called(shop):
    both = chooses("cancel_order", "view_cart")
    script = (both, both, lists(("cancel_order", {"order_id": 1002}), ("view_cart", {})), DONE)
    with talking(shop.controllers(), *script) as (agent, _):
        agent.conversate("Cancel 1002 and show my cart")
        assert agent.state["stack"] == []

    assert shop.requests == ["POST /orders/1002/cancel", "GET /cart"]


def test_the_calls_run_in_the_order_of_the_list():
    ended = []

    async def wash():
        await asyncio.sleep(0.05)
        ended.append("wash")

    async def dry():
        ended.append("dry")

    controllers = [ClassController("laundry", [wash, dry])]
    with talking(controllers, chooses("wash", "dry"), DONE, kind=MicroAgentica) as (agent, _):
        agent.conversate("Wash it, then dry it")

    assert ended == ["wash", "dry"]


@pytest.mark.parametrize("extra", ["place_order", "remove_from_cart", "view_cart", "add_to_cart"])
def test_a_further_function_that_the_message_does_not_name_is_not_picked(shop, extra):
    script = (chooses("add_to_cart", extra), lists(adding("AIR-13")), DONE)
    with talking(shop.controllers(), *script) as (agent, _):
        turn = agent.conversate("Add AIR-13 to my cart")

    assert [each.selection.operation.name for each in turn if each.type == "select"] == [
        "add_to_cart"
    ]


@pytest.mark.parametrize(
    "padding",
    [adding("AIR-13"), adding("AIR-13", quantity=7), adding("SKU-999"), adding(None)],
    ids=["a repeat", "an invented option", "an invented value", "a blank"],
)
def test_padding_neither_runs_nor_becomes_a_question(shop, padding):
    script = (chooses("add_to_cart"), lists(adding("AIR-13"), padding), DONE)
    with talking(shop.controllers(), *script) as (agent, _):
        turn = agent.conversate("Add AIR-13")

    assert shop.store.cart == {"AIR-13": 1}
    assert not any(each.type == "assistantMessage" for each in turn)


@pytest.mark.parametrize("order", [("ZEN-14", "AIR-13"), ("AIR-13", "ZEN-14")])
def test_a_call_from_an_earlier_turn_is_not_made_again_beside_a_new_one(shop, order):
    script = (
        *(chooses("add_to_cart"), lists(adding("AIR-13")), DONE),
        *(chooses("add_to_cart"), lists(*map(adding, order)), DONE),
    )
    with talking(shop.controllers(), *script) as (agent, _):
        agent.conversate("Add AIR-13")
        agent.conversate("And ZEN-14")

    assert shop.store.cart == {"AIR-13": 1, "ZEN-14": 1}


def test_a_second_call_that_differs_only_by_a_guess_does_not_run(shop):
    quotes = [("quote_shipping", {"country": "Japan", "express": each}) for each in (False, True)]
    with talking(shop.controllers(), chooses("quote_shipping"), lists(*quotes), DONE) as (agent, _):
        turn = agent.conversate("What is shipping to Japan?")

    assert [each.arguments for each in turn if each.type == "execute"] == [{"country": "Japan"}]


def test_one_answer_completes_every_call_that_waited_for_it():
    invited = []

    def invite(guest: str, day: str):
        invited.append((guest, day))

    def inviting(day):
        return lists(*(("invite", {"guest": guest, "day": day}) for guest in ("Ada", "Bo")))

    script = (chooses("invite"), inviting(None), drops("nothing"), inviting("Friday"), DONE)
    with talking([ClassController("party", [invite])], *script) as (agent, _):
        assert "day?" in agent.conversate("Invite Ada and Bo").text
        agent.conversate("Friday")

    assert invited == [("Ada", "Friday"), ("Bo", "Friday")]


def test_no_call_runs_after_one_that_lacks_a_value(shop):
    written = lists(adding(None), ("place_order", {"address": "3 Park Row"}))
    script = (chooses("add_to_cart", "place_order"), written)
    with talking(shop.controllers(), *script, kind=MicroAgentica) as (agent, _):
        assert "sku?" in agent.conversate("Add something and order it to 3 Park Row").text

    assert shop.requests == []


def test_the_calls_before_it_run_and_the_user_is_asked(shop):
    written = lists(adding("AIR-13"), ("place_order", {"address": None}))
    script = (chooses("add_to_cart", "place_order"), written, DONE)
    with talking(shop.controllers(), *script, kind=MicroAgentica) as (agent, _):
        turn = agent.conversate("Add AIR-13 and order it")

    assert shop.store.cart == {"AIR-13": 1}
    assert any("address?" in each.text for each in turn if each.type == "assistantMessage")


def test_a_later_round_takes_the_missing_value_from_the_results(shop):
    both = chooses("get_product", "add_to_cart")
    script = (
        *(both, both, lists(("get_product", {"product_id": 3}), adding(None)), says("A ThinkPad.")),
        *(chooses("add_to_cart"), lists(adding("X1-14")), DONE),
    )
    with talking(shop.controllers(), *script) as (agent, _):
        turn = agent.conversate("Look up product 3 and add it to my cart")

    assert shop.store.cart == {"X1-14": 1}
    assert "?" not in turn.text


def test_only_the_refused_call_of_a_list_is_corrected(shop):
    script = (
        chooses("add_to_cart"),
        lists(adding("AIR-13"), adding("X1-14", quantity=0)),
        lists(adding("AIR-13"), adding("X1-14", quantity=2)),
        DONE,
    )
    with talking(shop.controllers(), *script) as (agent, _):
        agent.conversate("Add AIR-13, and 0, no, 2 of X1-14")

    assert shop.store.cart == {"AIR-13": 1, "X1-14": 2}


def test_no_call_of_a_list_that_was_cut_off_runs(shop):
    text = '{"calls": [{"name": "add_to_cart", "arguments": {"sku": "AIR-13"}}, {"name": "add'
    script = (chooses("add_to_cart"), *[ScriptedReply(text, finish_reason="length")] * 3)
    with talking(shop.controllers(), *script) as (agent, _):
        assert "failed" in agent.conversate("Add AIR-13 and X1-14").text

    assert shop.requests == []


def test_two_forms_keep_their_own_meanings_of_one_reference():
    received = []

    def operation(name, kind):
        items = {"type": "array", "items": {"$ref": "#/$defs/Item"}}
        schema = {"properties": {"items": items}, "$defs": {"Item": {"type": kind}}}
        return Operation(name, "", {"type": "object", **schema}, execute=received.append)

    controllers = [Controller("raw", [operation("count", "integer"), operation("tag", "string")])]
    written = lists(("count", {"items": [4]}), ("tag", {"items": ["red"]}))
    with talking(controllers, chooses("count", "tag"), written, DONE, kind=MicroAgentica) as (
        agent,
        _,
    ):
        agent.conversate("Count 4 and tag it red")

    assert received == [{"items": [4]}, {"items": ["red"]}]


@pytest.mark.parametrize(
    "written", [fills("get_order", order_id=1002), says(json.dumps({"order_id": 1002}))]
)
def test_a_bare_form_counts_as_a_list_of_one(shop, written):
    with talking(shop.controllers(), chooses("get_order"), written, DONE) as (agent, _):
        agent.conversate("Where is 1002?")

    assert shop.requests == ["GET /orders/1002"]
