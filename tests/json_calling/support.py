"""Answers in the shapes that JSON-schema calling asks for, from a scripted server."""

import json
from contextlib import contextmanager

import jsonschema_rs

from agentica_graph import Agentica, Vendor
from agentica_graph.testing import says
from tests.wire import ModelServer


def writes(**answer):
    """Answer in JSON, which must fit the schema that was sent, as a real server ensures."""

    def reply(body):
        jsonschema_rs.validate(body["response_format"]["json_schema"]["schema"], answer)
        return says(json.dumps(answer))

    return reply


def chooses(name, *others):
    return writes(wants=name, function=name, **({"also": list(others)} if others else {}))


def lists(*calls):
    return writes(calls=[{"name": name, "arguments": filled} for name, filled in calls])


def fills(name, /, **filled):
    return lists((name, filled))


def drops(what):
    return writes(wants="something", drop=what)


@contextmanager
def talking(controllers, *replies, kind=Agentica, **options):
    with ModelServer(*replies) as server:
        vendor = Vendor(server.model(), calling="json_schema")
        with kind(vendor, controllers, **options) as agent:
            yield agent, server.requests
        assert not any("tools" in request for request in server.requests)
