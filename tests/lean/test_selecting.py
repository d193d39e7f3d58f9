import re
import subprocess
import sys

import pytest

from agentica_graph import Operation
from agentica_graph.testing import needs, says
from tests.lean.support import LARGE, Warehouse, breaks, takes, through


def signatures(text):
    return re.findall(r"^(\w+)\(", text, re.MULTILINE)


def lines(text):
    return re.findall(r"^- (\w+):", text, re.MULTILINE)


def test_the_best_hits_come_with_the_message_once_and_no_model_is_asked():
    warehouse = Warehouse()
    agent = warehouse.agent(says("Which?"), says("Done."))

    agent.conversate("Paint the ladder")
    first = warehouse.told
    agent.conversate("Paint the ladder")

    assert signatures(first)[0] == "paint_ladder" and len(signatures(first)) <= 4 < len(
        lines(first)
    )
    assert not signatures(warehouse.told) + lines(warehouse.told)
    assert agent.token_usage.select.total == 0


def test_the_hits_stand_before_the_message_and_in_no_brackets():
    warehouse = Warehouse()
    agent = warehouse.agent(through("paint_ladder"), says("Done."), says("Which?"))

    turn = agent.conversate("Paint the ladder")
    agent.conversate("Ship it")

    assert "<functions>\nship_parcel(" in warehouse.told and "[Functions" not in warehouse.told
    assert "Ship it" in warehouse.told.rpartition("\n</functions>\n")[2]
    assert not breaks(warehouse.model.requests)
    assert turn[0].to_json()["contents"] == [{"type": "text", "text": "Paint the ladder"}]


@pytest.mark.parametrize(
    ("arguments", "may_ask"),
    [
        ({"days": 2}, False),
        ({"body": "two days"}, False),
        ({"body": {}}, True),
        ({"body": {"days": "unknown"}}, True),
    ],
)
def test_feedback_speaks_of_asking_only_where_a_value_may_be_lacking(arguments, may_ask):
    body = takes(days={"type": "integer"})
    schema = {"type": "object", "properties": {"body": body}, "additionalProperties": False}
    warehouse = Warehouse(LARGE, Operation("hold", "Hold a parcel.", schema, execute=print))

    warehouse.agent(through("hold", **arguments), says("No.")).conversate("Hold it")

    assert "Call again with this fixed." in warehouse.told
    assert ("ask the user" in warehouse.told) == may_ask


def test_the_supplier_of_an_id_comes_along():
    warehouse = Warehouse()

    warehouse.agent(says("Which?")).conversate("Ship it")

    assert signatures(warehouse.told) == ["ship_parcel", "list_parcels"]


def test_a_miss_costs_one_search():
    warehouse = Warehouse()
    agent = warehouse.agent(needs("insure a winch"), through("insure_winch"), says("Covered."))

    turn = agent.conversate("Get the hoist covered")

    assert turn.text == "Covered." and "insure_winch" not in warehouse.model.requests[0].text
    assert signatures(warehouse.model.requests[1].results[0])[0] == "insure_winch"
    assert not breaks(warehouse.model.requests)


def test_searches_that_match_no_word_reach_every_function_in_the_end():
    warehouse = Warehouse()

    warehouse.agent(*[needs("zzz")] * 18, says("No.")).conversate("Hello")

    named = lines(warehouse.model.requests[-1].text)
    assert len(named) == len(set(named)) == LARGE + 2
    assert "No other function" in warehouse.told


def test_a_search_beside_a_call_is_answered_with_it():
    warehouse = Warehouse()
    reply = needs("weigh rope") | through("ship_parcel", parcel_id=1) | needs("seal lamp")

    warehouse.agent(reply, says("Done.")).conversate("Go")

    found, result, second = warehouse.model.requests[1].results
    assert {"weigh_rope", "seal_lamp"} <= set(signatures(found)) and "first search" in second
    assert result == {"shipped": 1}


def test_a_huge_schema_is_shown_in_part_and_its_name_and_paths_give_the_rest():
    def group(number):
        keys = {f"key{n}": {"enum": [f"value{number}x{n}", "other"]} for n in range(40)}
        return {"type": "object", "properties": keys}

    form = {"type": "object", "properties": {f"group{n}": group(n) for n in range(40)}}
    warehouse = Warehouse(
        LARGE, Operation("declare", "Declare goods.", takes(form=form), execute=id)
    )
    script = [needs("declare"), needs("declare.form.group39"), needs("declare.from"), says("Ok.")]

    warehouse.agent(*script).conversate("Declare my goods")

    everyday = warehouse.model.requests[0].messages[-1]["content"]
    whole, part, wrong = warehouse.model.requests[-1].results
    assert "requestFunctions" in everyday and len(everyday) < 2000 and len(whole) <= 20_000
    assert "value39x39" in part and "value39x39" not in whole and "Its keys: form" in wrong


def test_a_select_of_your_own_decides_what_is_shown_for_messages_and_searches():
    def select(state, ctx):
        if ctx.need:
            return ctx.select(f"{ctx.prompt}_tarp")
        return ctx.select("lend_rope", "always") | ctx.mention(["lend_lamp", "lend_rope"])

    warehouse, picks = Warehouse(), []
    agent = warehouse.agent(needs("wrap"), says("Done."), nodes={"select": select})

    agent.on("select", lambda event: picks.append(event.selection.operation.name)).conversate("Go")

    text = warehouse.model.requests[-1].text
    assert (signatures(text), lines(text)) == (picks, ["lend_lamp"])
    assert picks == ["lend_rope", "wrap_tarp"] and not agent.state["stack"]


def test_a_select_of_your_own_may_answer():
    agent = Warehouse().agent(nodes={"select": lambda state, ctx: ctx.reply("We are closed.")})

    assert agent.conversate("Go").text == "We are closed."


WITHOUT_THE_EXTRA = """
import sys, warnings
sys.modules["onnxruntime"] = None
from agentica_graph.testing import says
from tests.lean.support import Warehouse
warnings.simplefilter("error")
warehouse = Warehouse()
warehouse.agent(says("Hi."), nodes=None).conversate("Paint the ladder")
print(warehouse.told)
"""


@pytest.mark.integration  # it starts a process
def test_without_the_search_extra_words_are_matched_with_no_warning():
    told = subprocess.check_output([sys.executable, "-c", WITHOUT_THE_EXTRA], text=True)

    assert signatures(told)[0] == "paint_ladder"


def test_a_message_for_which_no_function_stands_out_brings_none():
    warehouse = Warehouse(LARGE, *(Operation(f"run_{n}", "Do it.", execute=id) for n in range(60)))

    warehouse.agent(says("Which?")).conversate("Run that")

    assert not signatures(warehouse.told) + lines(warehouse.told)


def test_each_task_of_a_message_and_each_exact_name_brings_its_signature():
    warehouse = Warehouse()

    warehouse.agent(says("Ok.")).conversate("Paint the ladder and weigh the rope with scan_tarp")

    assert {"paint_ladder", "weigh_rope", "scan_tarp"} <= set(signatures(warehouse.told))


@pytest.mark.parametrize(
    ("message", "is_shown"), [("Paint the gate", False), ("Delete the gate", True)]
)
def test_a_deletion_is_shown_for_a_message_only_as_its_best_hit(message, is_shown):
    gates = [
        Operation(f"{verb}_gate", f"{verb} a gate.", execute=id) for verb in ("paint", "delete")
    ]
    warehouse = Warehouse(LARGE, *gates)

    warehouse.agent(needs("gate"), says("Ok.")).conversate(message)

    first, second = warehouse.model.requests
    assert ("delete_gate" in first.text) == is_shown and "delete_gate" in second.text


def test_a_call_of_a_function_amid_words_is_no_answer():
    written = 'Here it is:\n{"name": "ship_parcel", "arguments": {"parcel_id": 1}}\nIt is shipped.'
    warehouse = Warehouse()
    agent = warehouse.agent(says(written), through("ship_parcel", parcel_id=2), says("Done."))

    turn = agent.conversate("Ship it")

    assert "written as text, so nothing ran" in warehouse.model.requests[1].results[0]
    assert warehouse.ran == [2] and "It is shipped" not in turn.text


def test_json_that_names_no_function_stays_in_the_answer():
    answer = 'The job is:\n{"name": "nightly", "arguments": {"retries": 2}}'

    assert Warehouse().agent(says(answer)).conversate("Show the job").text == answer
