"""Drive one controller through a real agent, with a scripted model."""

import time

from agentica_graph import Agentica
from agentica_graph._data.operations import tool_name
from agentica_graph.testing import ScriptedModel, calls, says, selects


def script(function, /, **arguments):
    name = tool_name(function)
    return [selects(name), calls(name, **arguments), says("Done.")]


def executions(turn):
    return [history for history in turn if history.type == "execute"]


def call(controller, function, /, context=None, **arguments):
    """The execution of one call."""
    agent = Agentica(ScriptedModel(*script(function, **arguments)), [controller])
    [execution] = executions(agent.conversate("Go.", context=context))
    return execution


async def acall(controller, function, /, context=None, **arguments):
    agent = Agentica(ScriptedModel(*script(function, **arguments)), [controller])
    [execution] = executions(await agent.aconversate("Go.", context=context))
    return execution


def corrected(controller, function, wrong, right, context=None):
    """The request in which the model learns what was wrong, and its second attempt's execution."""
    model = ScriptedModel(
        selects(function), calls(function, **wrong), calls(function, **right), says("Done.")
    )
    turn = Agentica(model, [controller]).conversate("Go.", context=context)
    [execution] = executions(turn)
    return model.requests[2].text, execution


def text(execution):
    assert execution.success, execution.value
    return "".join(block["text"] for block in execution.value)


def names(controller):
    return [operation.function for operation in controller.operations]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
