"""The benchmark's scoring and its arms, with a scripted model."""

import json
import sys

import pytest

from agentica_graph._data.operations import tool_name
from agentica_graph.testing import calls, says
from benchmarks import bfcl
from benchmarks.bfcl_cases import CATEGORIES, category_of, is_right, load
from tests.wire import ModelServer

ANSWERS = [{"f": {"city": ["New York"], "days": [1, ""]}}, {"f": {"city": ["Oslo"]}}]


@pytest.mark.parametrize(
    ("first", "right"),
    [
        ({"city": "new-york"}, True),
        ({"city": "New York", "days": 1.0}, True),
        ({"city": "New York", "days": True}, False),
        ({"city": "New York", "days": "1"}, False),
        ({"city": "New York", "other": 1}, False),
        ({"city": "Oslo"}, False),
        ({}, False),
    ],
)
def test_calls_are_scored_by_value_in_any_order(first, right):
    assert is_right([["f", {"city": "Oslo"}], ["f", first]], ANSWERS) is right


def test_every_example_answer_scores_and_one_call_more_does_not(public_data):
    for case in load():
        example = [[each["name"], each["arguments"]] for each in case["example_calls"]]
        assert is_right(example, case["possible_answers"]), case["id"]
        assert not is_right([*example, ["f", {}]], case["possible_answers"])
    assert [category_of(case) for case in load()[:60]] == list(CATEGORIES) * 15


def test_a_run_tells_attempts_apart_and_is_not_repeated(public_data, tmp_path, monkeypatch, capsys):
    [example] = load()[0]["example_calls"]
    right = calls(tool_name(example["name"]), example["arguments"])
    results = tmp_path / "results.jsonl"
    with ModelServer(
        right, calls(tool_name(example["name"]), "{oops"), right, check=lambda _: ()
    ) as server:
        options = f"--base-url {server.url} --cases 1 --arms create_agent tools --results"
        monkeypatch.setattr(sys, "argv", ["bfcl", *options.split(), str(results)])
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        bfcl.main()
        bfcl.main()

    table = capsys.readouterr().out
    assert "| create_agent | 1/1 |" in table
    assert "| tools, first attempt | 0/1 |" in table
    assert "| tools, after feedback | 1/1 |" in table
    assert len([json.loads(line) for line in results.read_text().splitlines()]) == 2


def test_the_unconstrained_arm_asks_the_same_question_without_the_schema():
    function = {"name": "ping", "description": "Ping.", "parameters": {"type": "object"}}
    case = {"id": "a", "functions": [function], "messages": [{"role": "user", "content": "Ping"}]}
    with ModelServer(*[says('{"wants": "a ping", "function": "ping"}')] * 2) as server:
        results = [bfcl.run(case, arm, server.model()) for arm in ("json_schema", "unconstrained")]

    constrained, free = server.requests
    assert [each["calls"] for each in results] == [[["ping", {}]]] * 2
    assert constrained.pop("response_format")
    assert free == constrained
