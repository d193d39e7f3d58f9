"""A key that a model writes outside its group."""

import json

import pytest

from agentica_graph import Controller, MicroAgentica, Operation
from agentica_graph.testing import ScriptedModel, calls, says

from .support import INTEGER, TEXT, Api, document, parameter, record


def tracker():
    fields = record(state=TEXT, weight=INTEGER, mode=TEXT, id=INTEGER)
    parameters = [parameter("id", "path", INTEGER), parameter("notify"), parameter("mode")]
    body = {"content": {"application/json": {"schema": fields}}}
    return Api(document("/issues/{id}", "patch", parameters=parameters, requestBody=body))


def executions(controller, arguments):
    model = ScriptedModel(calls("act", **arguments), says("Done."), says("Done."))
    turn = MicroAgentica(model, [controller]).conversate("Go")
    return [each for each in turn if each.type == "execute"]


@pytest.mark.parametrize("written", [{"state": "closed"}, {"body": {"state": "closed"}}])
def test_it_goes_into_the_one_group_that_declares_it(written):
    api = tracker()

    [done] = executions(api.controller, {"id": 3, "notify": "all", "weight": "2", **written})

    [request] = api.requests
    assert request.url.raw_path == b"/issues/3?notify=all"
    assert json.loads(request.content) == {"state": "closed", "weight": 2}
    assert "$input.notify: moved into $input.query" in done.repairs


@pytest.mark.parametrize(
    "written",
    [
        {"mode": "quiet"},
        {"colour": "red"},
        {"state": "closed", "body": {"state": "open"}},
        {"state": "closed", "body": "All done."},
    ],
    ids=["two groups", "no group", "two values", "no object"],
)
def test_without_one_free_place_nothing_is_sent(written):
    api = tracker()

    executions(api.controller, {"id": 3, **written})

    assert not api.requests


def test_it_is_not_moved_into_an_object_of_a_function():
    ran = []
    schema = record(body=record(name=TEXT)) | {"additionalProperties": False}

    executions(Controller("c", [Operation("act", "", schema, execute=ran.append)]), {"name": "Al"})

    assert not ran
