"""What the model is told about arguments that do not fit."""

import threading

import pytest

from agentica_graph import Config, Controller, MicroAgentica, Operation
from agentica_graph._schema.validation import Validator
from agentica_graph.testing import ScriptedModel, calls, says
from tests.model.support import DONE, INTEGER, TEXT, played, record

CARD = record("kind", "number", closed=True, kind={"const": "card"}, number=INTEGER)
BANK = record("kind", "iban", closed=True, kind={"const": "bank"}, iban=TEXT)
PAYMENT = {"oneOf": [{"$ref": "#/$defs/Card"}, BANK], "$defs": {"Card": CARD}}
EITHER = {"anyOf": [record("id", id=INTEGER), record("name", "city", name=TEXT, city=TEXT)]}


def told(schema, value):
    return [f"{each['path']}: {each['expected']}" for each in Validator(schema).errors(value)]


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ({"type": ["null", "integer"]}, "x", "$input: integer or null"),
        ({"maximum": 5}, 6, "$input: at most 5"),
        ({"minItems": 1}, [], "$input: at least 1 item"),
        ({"pattern": "^a"}, "b", "$input: text that matches ^a"),
        ({"format": "date"}, "May 1", "$input: the format date, such as 2025-01-31"),
        ({"enum": ["a", 2]}, 1, '$input: one of "a", 2'),
        ({"contains": {"const": 1}}, [2], '$input: an item that fits {"const":1}'),
        (record(a=False), {"a": 1}, "$input.a: nothing: leave it out"),
        (record(**{"007": TEXT}), {"007": 1}, '$input["007"]: string'),
        (record(**{"": record(a=TEXT)}), {"": {"a": 1}}, '$input[""].a: string'),
        (
            {"propertyNames": {"maxLength": 2}},
            {"abc": 1},
            "$input.abc: another key name: at most 2 characters",
        ),
        (
            record("to", to=record(city=TEXT)),
            {},
            "$input.to: object with the keys city; it is required",
        ),
        (
            record("count", count=INTEGER),
            {"cuont": 1},
            '$input.count: integer; it is required (you wrote "cuont")',
        ),
        (
            record(closed=True, userId=TEXT),
            {"user_id": ""},
            '$input.user_id: no such key; did you mean "userId"?',
        ),
        (
            record(closed=True, body=record(sku=TEXT)),
            {"sku": ""},
            "$input.sku: no such key here; it belongs in $input.body",
        ),
        (PAYMENT, {"kind": "bank", "iban": 1}, "$input.iban: string"),
        (PAYMENT, {"kind": "card"}, "$input.number: integer; it is required"),
        (PAYMENT, {"kind": "cash", "iban": ""}, '$input.kind: one of "card", "bank"'),
        (PAYMENT, {"iban": ""}, '$input.kind: one of "bank", "card"; it is required'),
        (PAYMENT, 3, "$input: object"),
        (EITHER, {"name": "Ada", "city": 1}, "$input.city: string"),
        (EITHER, {"name": "Ada"}, "$input: a value for one of $input.id, $input.city"),
        ({"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 1}]}, 0, "$input: at least 1"),
    ],
)
def test_an_error_says_where_and_what_was_expected(schema, value, expected):
    assert told(schema, value) == [expected]


def test_a_discriminator_outweighs_a_nearer_branch():
    errors = told(PAYMENT, {"kind": "card", "iban": "DE1"})
    assert sorted(error.partition(":")[0] for error in errors) == ["$input.iban", "$input.number"]


def test_a_long_list_of_options_starts_with_the_nearest():
    [error] = told({"enum": [*map("zone{}".format, range(400)), "Asia/Seoul"]}, "asia/seol")
    assert error.startswith('$input: one of "Asia/Seoul"') and error.endswith("381 more")


def test_feedback_lists_every_error_briefly_and_points_out_a_repeat():
    schema = record("amount", amount=INTEGER, note={"maxLength": 3}, ids={"items": INTEGER})
    first, second = calls("pay", note="n" * 900, ids=["x"] * 50), calls("pay")
    one = played(first, second, calls("pay", amount=1), DONE, schema=schema)
    feedback = one.feedback()
    assert "- $input.amount: expected integer; it is required\n" in feedback
    assert '- $input.ids[0]: expected integer; got "x"' in feedback
    assert "- $input.ids[*]: expected integer, in 47 more places" in feedback
    assert len(feedback) < 700 and "before" not in feedback
    assert "required (again)\nYou have made this mistake before" in one.feedback(2)


def test_a_misspelt_function_gets_the_nearest():
    one = played(calls("pey", amount=1), calls("pay", amount=1), DONE)
    assert "Did you mean pay?" in one.feedback()


def test_a_nodes_own_call_is_checked_too():
    nodes = {"call": lambda _, ctx: ctx.propose("pay", {"amount": "lots"})}
    one = played(DONE, nodes=nodes, config=Config(retry=1))
    assert one.ran == []
    assert one.executes[0]["value"]["errors"] == [
        {"path": "$input.amount", "expected": "integer", "value": "lots"}
    ]


def test_corrections_run_together_and_a_rewritten_reply_runs_nothing_twice():
    together = threading.Barrier(2, timeout=20)

    def rewrite_all(_):
        together.wait()
        return calls("pay", amount="1") | calls("pay", amount=2, note="rent") | fixed_third

    fixed_third = calls("pay", amount=3, note="a parcel of books")
    first = calls("pay", amount="1") | calls("pay", note="rent")
    first |= calls("pay", note="a parcel of books")
    one = played(first, rewrite_all, rewrite_all, DONE)
    assert [each["arguments"]["amount"] for each in one.executes] == [1, 2, 3]
    assert len(one.ran) == 3


def test_a_correction_that_only_repeats_an_accepted_call_does_not_run():
    first = calls("pay", amount=1) | calls("pay")
    one = played(first, calls("pay", amount="1"), DONE, config=Config(retry=2))
    assert one.ran == [{"amount": 1}]


def test_a_flawed_schema_costs_only_its_own_calls():
    flawed = Operation(
        "bad", "", record(a={"type": 7, "required": True}), execute=dict, protocol="mcp"
    )
    model = ScriptedModel(calls("bad") | calls("good"), says("Done."))
    agent = MicroAgentica(model, [Controller("c", [flawed, Operation("good", execute=dict)])])
    turn = agent.conversate("Go")
    assert [each.success for each in turn if each.type == "execute"] == [False, True]


def test_an_empty_list_of_items_allows_what_additional_items_does():
    schema = {"type": "array", "items": [], "additionalItems": {"type": "integer"}}

    assert (told(schema, [1]), len(told(schema, ["one"]))) == ([], 1)
