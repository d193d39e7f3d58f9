"""JSON-schema calling, through the real agent, against a scripted server."""

import json

import pytest
from pydantic import BaseModel

from agentica_graph import (
    ClassController,
    Config,
    Controller,
    MicroAgentica,
    Operation,
)
from agentica_graph.testing import ScriptedReply, says
from tests.json_calling.support import chooses, drops, fills, talking, writes


def arguments_sent(parameters, prompt, config=None, **filled):
    """What a function with these parameters receives when the model fills in its form."""
    received = []
    controllers = [Controller("raw", [Operation("act", "", parameters, execute=received.append)])]
    options = {"nodes": {"describe": False}, "config": config or Config()}
    with talking(controllers, chooses("act"), fills("act", **filled), **options) as (agent, _):
        agent.conversate(prompt)
    return received


def needing(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def test_a_flat_form_becomes_nested_http_arguments(shop):
    script = (
        chooses("search_products"),
        fills("search_products", keyword="headphones", max_price=100, page=None),
        says("I found one pair."),
    )
    with talking(shop.controllers(), *script) as (agent, requests):
        turn = agent.conversate("Headphones under 100?")

    assert shop.requests == ["GET /products?keyword=headphones&max_price=100"]
    assert turn.text == "I found one pair."
    assert "Travel Headphones" in requests[-1]["messages"][-1]["content"]


def test_a_missing_value_gets_a_question_and_then_completes(shop):
    script = (
        *(chooses("cancel_order"), fills("cancel_order", order_id=None)),
        *(drops("nothing"), fills("cancel_order", order_id=1002), says("It is cancelled.")),
    )
    with talking(shop.controllers(), *script) as (agent, _):
        assert "order id?" in agent.conversate("Cancel an order").text
        assert shop.requests == []
        agent.conversate("1002")

    assert shop.requests == ["POST /orders/1002/cancel"]


def test_never_mind_holds_even_if_the_model_picks_the_function_again(shop):
    script = (
        *(chooses("cancel_order"), fills("cancel_order", order_id=None)),
        *(drops("everything"), chooses("cancel_order"), says("All right.")),
    )
    with talking(shop.controllers(), *script) as (agent, _):
        agent.conversate("Cancel an order")
        assert agent.conversate("Never mind").text == "All right."
        assert agent.state["stack"] == []

    assert shop.requests == []


@pytest.mark.parametrize(
    ("prompt", "value", "accepted"),
    [
        ("Let's pay", "123 Main St, Anytown", False),
        ("Add an item", "item123", False),
        ("Mail the user", "user@example.com", False),
        ("Cancel one of my orders", 12345, False),
        ("Cancel order 1002", 100, False),
        ("Show order 9007199254740993", 9007199254740992, False),
        ("Tag it", ["urgent"], False),
        ("Who were the great dancers of Spain?", "Museum of Dance", False),
        ("Send it by post", "Leeds, UK", False),
        ("Take 5 off", 0.05, False),
        ("at 5% a year", 0.05, True),
        ("about 12.5 percent", 0.125, True),
        ("a budget of $20k", 20000, True),
        ("a charge of 3e-9", 3e-9, True),
        ("a mass of 2 x 10^30", 2e30, True),
        ("Weather in Seattle", "Seattle, WA", True),
        ("Give me five", 5, True),
        ("under eighty dollars", 80, True),
        ("up to $1,200.", 1200, True),
        ("für 12,50 Euro", 12.5, True),
        ("set it to -3", -3, True),
        ("any Laptops?", "laptop", True),
        ("find me a cable", "cables", True),
        ("send to 4 mill lane leeds", "4 Mill Lane, Leeds", True),
        ("我想买笔记本电脑", "笔记本", True),
    ],
)
def test_a_value_must_come_from_the_conversation(prompt, value, accepted):
    received = arguments_sent(needing(value={}), prompt, value=value)

    assert received == ([{"value": value}] if accepted else [])


def test_an_invented_optional_value_is_left_out():
    parameters = needing(keyword={"type": "string"}, limit={"type": "number"})
    parameters["required"] = ["keyword"]

    assert arguments_sent(parameters, "Find a desk", keyword="desk", limit=200) == [
        {"keyword": "desk"}
    ]


def test_a_prompt_may_let_the_model_derive_values():
    config = Config(prompts={"call": 'List the fields that you convert in "_derived".'})
    parameters = needing(country={"type": "string"})

    assert arguments_sent(parameters, "To Germany", config, country="DE", _derived=["country"]) == [
        {"country": "DE"}
    ]


def test_fields_of_one_name_keep_apart_and_an_unused_group_is_left_out():
    place = needing(city={"type": "string"})
    parameters = {
        "$defs": {"Place": place},
        "type": "object",
        "properties": {
            "start": {"$ref": "#/$defs/Place"},
            "end": {"allOf": [{"$ref": "#/$defs/Place"}]},
            "via": {"anyOf": [{"$ref": "#/$defs/Place"}, {"type": "null"}]},
        },
        "required": ["start", "end"],
    }
    filled = {"start.city": "Oslo", "end.city": "Rome", "via.city": None}

    assert arguments_sent(parameters, "Oslo to Rome", **filled) == [
        {"start": {"city": "Oslo"}, "end": {"city": "Rome"}}
    ]


class Folder(BaseModel):
    name: str
    children: list["Folder"] = []


def test_a_recursive_schema_can_be_filled():
    children = [{"name": "b", "children": [{"name": "c"}]}]

    assert arguments_sent(Folder.model_json_schema(), "a/b/c", name="a", children=children) == [
        {"name": "a", "children": children}
    ]


def test_a_required_value_that_may_be_null_is_sent_as_null():
    parameters = needing(owner={"type": ["string", "null"]})

    assert arguments_sent(parameters, "Unassign it", owner=None) == [{"owner": None}]


def test_arguments_with_no_fixed_names_are_one_field():
    parameters = {"type": "object", "additionalProperties": {"type": "integer"}}

    assert arguments_sent(parameters, "Set x to 2", arguments={"x": 2}) == [{"x": 2}]


def test_a_value_out_of_range_is_refused_by_validation_and_corrected(shop):
    script = (
        chooses("add_to_cart"),
        fills("add_to_cart", sku="AIR-13", quantity=0),
        fills("add_to_cart", sku="AIR-13", quantity=2),
        says("Added."),
    )
    with talking(shop.controllers(), *script) as (agent, requests):
        agent.conversate("Add 0, no, 2 of AIR-13")

    assert shop.store.cart == {"AIR-13": 2}
    assert "$input.body.quantity" in requests[2]["messages"][-1]["content"]


@pytest.mark.parametrize("text", ['{"order_id": 100', '{"order_id": 100}'])
def test_an_answer_that_was_cut_off_never_runs(shop, text):
    script = (
        chooses("cancel_order"),
        ScriptedReply(text, finish_reason="length"),
        fills("cancel_order", order_id=1002),
        says("Cancelled."),
    )
    with talking(shop.controllers(), *script) as (agent, _):
        agent.conversate("Cancel 1002, not 100")

    assert shop.requests == ["POST /orders/1002/cancel"]


@pytest.mark.parametrize("reason", ["STOP", "eos_token", "a_word_of_its_own"])
def test_a_whole_answer_counts_whatever_the_server_calls_its_end(shop, reason):
    written = ScriptedReply('{"order_id": 1002}', finish_reason=reason)
    with talking(shop.controllers(), chooses("get_order"), written, says("Placed.")) as (agent, _):
        agent.conversate("Where is 1002?")

    assert shop.requests == ["GET /orders/1002"]


@pytest.mark.parametrize("text", ["", "Sure!", '{"order_id": 1002} or so', "[1002]"])
def test_an_answer_that_is_no_json_object_is_asked_for_again(shop, text):
    script = (
        says(text),
        chooses("get_order"),
        says(text),
        fills("get_order", order_id=1002),
        says("Placed."),
    )
    with talking(shop.controllers(), *script) as (agent, _):
        agent.conversate("Where is 1002?")

    assert shop.requests == ["GET /orders/1002"]


def test_a_failure_is_reported_without_asking_the_model(shop):
    with talking(
        shop.controllers(), chooses("cancel_order"), fills("cancel_order", order_id=1001)
    ) as (agent, _):
        turn = agent.conversate("Cancel 1001")

    assert turn.text == "The call to cancel_order failed: Order 1001 is already delivered."


def test_a_raised_error_is_reported_as_a_failure():
    def reboot():
        """Reboot the router."""
        raise OSError("No route to the router.")

    with talking([ClassController("home", [reboot])], chooses("reboot")) as (agent, _):
        assert "failed: No route to the router." in agent.conversate("Reboot").text


def test_of_two_alternatives_one_runs_and_the_other_is_dropped(shop):
    def select(state, ctx):
        return ctx.select(["view_cart", "place_order"])

    script = (chooses("view_cart"), says("It is empty."), chooses("none"))
    with talking(shop.controllers(), *script, nodes={"select": select}) as (agent, _):
        assert agent.conversate("My cart?").text == "It is empty."
        assert agent.state["stack"] == []

    assert shop.requests == ["GET /cart"]


def test_small_talk_passes_the_gate_only_when_there_is_a_task(shop):
    script = (
        *(writes(wants="greet", kind="chat"), says("Hello.")),
        *(writes(wants="look", kind="task"), chooses("view_cart"), says("It is empty.")),
    )
    with talking(shop.controllers(), *script, nodes={"initialize": True}) as (agent, _):
        assert agent.conversate("Hi").text == "Hello."
        assert agent.conversate("My cart?").text == "It is empty."


def test_the_two_request_mode_may_find_that_no_function_fits(shop):
    script = (chooses("none"), says("Hello."), chooses("view_cart"), says("It is empty."))
    with talking(shop.controllers(), *script, kind=MicroAgentica) as (agent, _):
        assert agent.conversate("Hi").text == "Hello."
        agent.conversate("My cart?")

    assert shop.requests == ["GET /cart"]


def test_until_done_asks_for_more_functions_and_stops_at_a_repeat(shop):
    script = (
        *(chooses("get_product"), fills("get_product", product_id=3)),
        *(chooses("requestFunctions"), chooses("add_to_cart")),
        *(chooses("add_to_cart"), fills("add_to_cart", sku="X1-14", quantity=None)),
        *(
            chooses("add_to_cart"),
            fills("add_to_cart", sku="X1-14", quantity=None),
            says("It is in the cart."),
        ),
    )
    with talking(shop.controllers(), *script, config=Config(until_done=True)) as (agent, _):
        turn = agent.conversate("Put product 3 in my cart")

    assert shop.store.cart == {"X1-14": 1}
    assert turn.text == "It is in the cart."


def test_a_long_conversation_keeps_its_requests_short(shop):
    script = [chooses("none"), says("Well. " * 100)] * 20
    with talking(shop.controllers(), *script) as (agent, requests):
        for number in range(20):
            agent.conversate(f"Remark {number}. " * 40)

    assert max(len(json.dumps(request["messages"])) for request in requests) < 7000
    assert "Remark 18." in json.dumps(requests[-2]["messages"])


def test_a_replaced_prompt_and_an_image_reach_the_model(shop):
    config = Config(prompts={"select": "Choose with care."})
    image = {"type": "image", "image": {"type": "base64", "data": "AAAA"}}
    with talking(shop.controllers(), chooses("none"), says("A cat."), config=config) as (
        agent,
        requests,
    ):
        agent.conversate(["What is this?", image])

    assert "Choose with care." in requests[0]["messages"][0]["content"]
    assert all(each["messages"][-1]["content"][1]["type"] == "image_url" for each in requests)
