import re
from datetime import date

import pytest

from agentica_graph import Agentica, ConfigurationError, Controller, MicroAgentica, Operation
from agentica_graph.evaluation import AllOf, AnyOf, Called, InOrder, NotCalled, Scenario, evaluate
from agentica_graph.testing import ScriptedModel, ScriptedReply, calls, says


def fail(arguments):
    raise RuntimeError("out of order")


FUNCTIONS = Controller(
    "letters",
    [
        *(Operation(name, execute=lambda arguments: "ok") for name in [*"ABCX", "math.add"]),
        Operation("broken", execute=fail),
    ],
)


def passes(expect, *made, only=False):
    reply = ScriptedReply() if made else says("Hello.")
    for number, call in enumerate(made):
        reply |= calls(call, n=number) if isinstance(call, str) else call
    report = evaluate(
        lambda: MicroAgentica(ScriptedModel(reply, says("Done.")), [FUNCTIONS]),
        Scenario("Go", expect, only=only),
        progress=False,
    )
    assert report.trials[0].outcome != "error", report.trials[0].reason
    return report.trials[0].passed


@pytest.mark.parametrize(
    ("expect", "made", "met"),
    [
        ("A", "XA", True),
        ("A", "X", False),
        (InOrder("A", "B"), "XAXB", True),
        (InOrder("A", "B"), "XBA", False),
        (InOrder("A", "B"), "BAB", True),
        (AllOf("A", "B"), "BA", True),
        (AllOf("A", "A"), "A", False),
        (AllOf("A", "A"), "AA", True),
        (AllOf(AnyOf("A", "B"), "A"), "AB", True),
        (AnyOf("A", InOrder("B", "C")), "CB", False),
        (InOrder(AllOf("A", "B"), "C"), "BAC", True),
        (InOrder(AllOf("A", "B"), "C"), "ACB", False),
        (NotCalled(), "", True),
        (NotCalled(), "A", False),
        (AllOf("A", NotCalled("B")), "AX", True),
        (AllOf("A", NotCalled("B")), "AB", False),
    ],
    ids=str,
)
def test_calls_meet_an_expectation(expect, made, met):
    assert passes(expect, *made) is met


def test_only_refuses_other_calls():
    assert passes(AllOf("A", "B"), "B", "A", only=True)
    assert not passes(AllOf("A", "B"), "B", "X", "A", only=True)


@pytest.mark.parametrize(
    ("wanted", "met"),
    [
        ({"query": {"word": "MacBook Air"}}, True),
        ({"query": {"word": "macbook air"}}, False),
        ({"query": {"word": re.compile("macbook", re.I)}}, True),
        ({"query": {"page": lambda page: page > 1}}, False),
        ({"query": {"page": 1.0}}, True),
        ({"query": {"page": True}}, False),
        ({"query": {"page": re.compile("1")}}, False),
        ({"absent": None}, False),
        ({"days": [date(2030, 1, 2)]}, True),
        ({"days": []}, False),
        (lambda arguments: "days" not in arguments, False),
    ],
)
def test_arguments_are_compared(wanted, met):
    call = calls("A", query={"word": "MacBook Air", "page": 1}, days=["2030-01-02"])
    assert passes(Called("A", wanted), call) is met


def test_an_argument_may_be_called_name():
    assert not passes(Called("A", name="Ada"), calls("A", name="Bob"))


def test_a_failed_call_meets_nothing_but_still_counts_as_made():
    assert not passes("broken", "broken")
    assert not passes(NotCalled("broken"), "broken")


def test_a_function_goes_by_its_declared_name_too():
    assert passes("math.add", "math_add")


def test_a_misspelt_name_is_the_developers_mistake():
    def make_agent():
        return Agentica(ScriptedModel(says("Hello.")), [FUNCTIONS])

    with pytest.raises(ConfigurationError, match="Did you mean broken"):
        evaluate(make_agent, Scenario("Hi", NotCalled("borken")), progress=False)


def test_a_list_is_refused_since_it_could_mean_any_of_three_things():
    with pytest.raises(ConfigurationError, match="InOrder"):
        Scenario("Go", ["A", "B"])
