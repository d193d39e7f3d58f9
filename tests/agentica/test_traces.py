"""Replay Agentica's recorded conversations through `ChatOpenAI` and a scripted server."""

import json
import re
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from agentica_graph import Agentica, Config, MicroAgentica
from agentica_graph.testing import calls, cancels, initializes, says, selects
from tests.agentica.recordings import agentica_name, build_controller
from tests.wire import ModelServer, tool_names

TRACES = sorted((Path(__file__).parent / "traces").glob("*.json"))
EVENTS = "userMessage assistantMessage initialize select cancel call validate jsonParseError"
STAGE_OF_TOOL = {
    "getApiFunctions": "initialize",
    "selectFunctions": "select",
    "cancelFunctions": "cancel",
}
# Where we go on and Agentica stopped, we spend more.
MORE_TOKENS = ("select-nothing", "capacity-eliticism-off", "select-unknown-name")
MORE_TOKENS += ("restore-pending-stack", "call-unknown-name")


class Replay:
    """One trace: its agent, the model's side of it, and what the current turn did."""

    def __init__(self, trace, stack):
        self.trace, self.executed, self.events, self.requests = trace, [], [], []
        self.unused, self.sources = [], []
        self._lock = threading.Lock()
        self.server = stack.enter_context(ModelServer(otherwise=self._answer))
        self.controllers = [
            build_controller(each, self.executed, stack) for each in trace["controllers"]
        ]
        self.start_agent()
        self.ours = {each["name"]: self._match(each) for each in trace["operations"]}
        self.theirs = {operation.name: name for name, operation in self.ours.items()}

    def start_agent(self, histories=None):
        settings = dict(self.trace["config"])
        nodes = {
            name: settings.pop(name) for name in ("initialize", "describe") if name in settings
        }
        kind = {"Agentica": Agentica, "MicroAgentica": MicroAgentica}[self.trace["agent"]]
        self.agent = kind(
            self.server.model(),
            self.controllers,
            config=Config(**settings),
            nodes=nodes,
            histories=histories,
        )
        for event_type in (*EVENTS.split(), "execute", "describe"):
            self.agent.on(event_type, self.events.append)
        self.agent.on("request", lambda event: self.sources.append(event.source))

    def play(self, turn):
        for record in (self.executed, self.events, self.requests, self.sources):
            record.clear()
        if turn.get("restore"):
            self.start_agent(json.dumps([history.to_json() for history in self.agent.histories]))
        self.unused = list(turn["replies"])
        return self.agent.conversate(turn["user"])

    def event_names(self):
        return [
            f"{event.type}:{self.theirs[about.operation.name]}"
            if hasattr(about := getattr(event, "selection", event), "operation")
            else event.type
            for event in self.events
        ]

    def _match(self, recorded):
        [operation] = [
            each
            for each in self.agent.operations
            if (each.controller, each.protocol) == (recorded["controller"], recorded["protocol"])
            and recorded["function"]
            == (agentica_name(each.method, each.path) if each.method else each.function)
        ]
        return operation

    def _answer(self, body):
        tools = tool_names(body)
        stage = STAGE_OF_TOOL.get(tools[0], "call") if tools else "describe"
        listed = re.findall(r"^- ([\w-]+)", body["messages"][0]["content"], re.MULTILINE)
        listed = [self.theirs[name] for name in listed]
        with self._lock:
            offered = [self.theirs.get(name, name) for name in tools]
            self.requests.append({"stage": stage, "tools": offered, "listed": listed, "body": body})
            for reply in self.unused:
                if reply["stage"] == stage and reply.get("when_listed", listed) == listed:
                    self.unused.remove(reply)
                    return self._scripted(reply)
        return says("Unscripted words.")

    def _scripted(self, reply):
        def our(name):
            return self.ours[name].name if name in self.ours else name

        scripted = initializes() if reply.get("initialize") else says(reply.get("text", ""))
        for key, pick in (("select", selects), ("cancel", cancels)):
            if key in reply:
                scripted |= pick(*map(our, reply[key]))
        for call in reply.get("calls", ()):
            scripted |= calls(our(call["name"]), call.get("raw_arguments", call.get("arguments")))
        return scripted


def assert_matches(recorded, actual, replay):
    """We may add fields. Names and error texts are ours on purpose."""
    if recorded in ("<id>", "<time>", "<text>"):
        assert isinstance(actual, str) and actual
    elif isinstance(recorded, dict) and "controller" in recorded:
        assert actual == replay.ours[recorded["name"]].to_json()
    elif isinstance(recorded, dict) and "expected" in recorded:
        assert actual["path"] == recorded["path"]
    elif isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_matches(value, actual[key], replay)
    elif isinstance(recorded, list):
        for expected_item, item in zip(recorded, actual, strict=True):
            assert_matches(expected_item, item, replay)
    else:
        assert actual == recorded


def in_any_order(items):
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


def assert_as_recorded(replay, turn, recording):
    recorded, name = recording["upstream"], replay.trace["name"]
    histories = [history.to_json() for history in turn if history.type != "cancel"]
    events, requests = replay.event_names(), list(replay.requests)
    if name == "select-nothing":  # we answer, where Agentica ends in silence
        assert histories.pop()["text"] == "Unscripted words."
        assert (events.pop(), requests.pop()["tools"]) == ("assistantMessage", [])
        assert replay.sources.pop() == "select"
    if recording.get("restore"):  # readiness is restored too
        events.insert(1, "initialize")

    def shown(request):
        listed = request.get("listed", []) if request["stage"] != "cancel" else []
        return [request["stage"], request["tools"], listed]

    assert replay.sources == [request["stage"] for request in recorded["requests"]]
    assert in_any_order(map(shown, requests)) == in_any_order(map(shown, recorded["requests"]))
    if name == "multi-call-one-reply":  # the calls run together, so only each one's order is fixed
        for other in (":add", ":multiply"):
            ours, theirs = (
                [e for e in each if not e.endswith(other)] for each in (events, recorded["events"])
            )
            assert ours == theirs
    else:
        assert events == recorded["events"]
    assert_matches(recorded["histories"], histories, replay)
    assert_expectations(
        replay, turn, {"executed": recorded["executed"], "stack": recorded["stack"] or []}
    )


def assert_expectations(replay, turn, expected):
    stack = replay.agent.state["stack"]
    actual = {
        "stages": [request["stage"] for request in replay.requests],
        "executed": in_any_order(replay.executed),
        "stack": [replay.theirs[entry["operation"]["name"]] for entry in stack],
        "history_types": [history.type for history in turn],
    }
    for key, value in expected.items():
        if key == "request_sees_results":
            messages = replay.requests[value["request"]]["body"]["messages"]
            called = [
                call["function"]["name"] for each in messages for call in each.get("tool_calls", ())
            ]
            assert called == value["of"]
        elif key != "turn":
            assert actual[key] == (in_any_order(value) if key == "executed" else value)


def test_all_traces_are_present():
    assert len(TRACES) == 26


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_trace(path):
    trace = json.loads(path.read_text())
    deviations = {each["turn"]: each for each in trace.get("deviation", {}).get("expect", ())}
    with ExitStack() as stack:
        replay = Replay(trace, stack)
        assert len(replay.agent.operations) == len(trace["operations"])
        for index, recording in enumerate(trace["turns"]):
            turn = replay.play(recording)
            assert replay.unused == []
            if index in deviations:
                assert_expectations(replay, turn, deviations[index])
            else:
                assert_as_recorded(replay, turn, recording)
        totals = {
            stage: each["total"] for stage, each in replay.agent.token_usage.to_json().items()
        }
        if trace["name"] not in MORE_TOKENS:
            assert totals == trace["token_totals"]
