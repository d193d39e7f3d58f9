"""Each case in cases.json: a document, a call, and the request that it must produce."""

import base64
import json
import re
from pathlib import Path
from urllib.parse import parse_qsl

import httpx
import pytest

from .support import Api, parts

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))["cases"]


def arguments_of(given):
    groups = {"query": given["query"], "headers": given["header"], "cookies": given["cookie"]}
    body = {"body": given["body"]} if "body" in given else {}
    return given["path"] | {name: group for name, group in groups.items() if group} | body


def response_of(case):
    response = case.get("response", {"status": 200, "json": {}})
    content = base64.b64decode(response.get("base64", ""))
    if "json" in response:
        content = json.dumps(response["json"]).encode()
    return httpx.Response(response["status"], headers=response.get("headers"), content=content)


def check_body(request, expected):
    if expected is None:
        assert request.content == b""
    elif "json" in expected:
        assert json.dumps(json.loads(request.content)) == json.dumps(expected["json"])
    elif "form" in expected:
        assert parse_qsl(request.content.decode()) == [tuple(pair) for pair in expected["form"]]
    else:
        for part, wanted in zip(parts(request), expected["multipart"], strict=True):
            text = part.get_payload(decode=True).decode()
            found = {
                "name": part.get_param("name", header="content-disposition"),
                "content_type": part.get_content_type(),
                "has_filename": bool(part.get_filename()),
                "text": text,
                "json": json.loads(text) if "json" in wanted else None,
            }
            assert {key: found[key] for key in wanted} == wanted


def check_result(result, expected):
    assert (result.success, result.value["status"]) == (expected["ok"], expected["status"])
    if "base64" in expected:
        assert result.value["body"]["base64"] == expected["base64"]
    else:
        assert result.value["body"] == expected.get("json")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
async def test_the_call_produces_the_expected_request(case, tmp_path):
    source = case.get("document", tmp_path / "api.yaml")
    if "document_yaml" in case:
        source.write_text(case["document_yaml"])
    api = Api(source, lambda _: response_of(case), document_url=case.get("document_url"))
    operations = api.controller.operations
    [api.operation] = [
        op for op in operations if {"method": op.method, "path": op.path} == case["operation"]
    ]
    assert len({op.name for op in operations}) == case["expect"].get("function_count", 1)
    for operation in operations:
        assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", operation.name)
        json.dumps(operation.parameters)
    call = case
    if case["expect"].get("invalid"):
        assert not api.accepts(**arguments_of(case["input"]))
        call = case["control"]

    result = await api.call(**arguments_of(call["input"]))

    [request], expected = api.requests, call["expect"]
    path, _, query = request.url.raw_path.decode().partition("?")
    assert request.method == expected["method"]
    assert f"{request.url.scheme}://{request.url.netloc.decode()}" == expected["origin"]
    assert path == expected["path"]
    assert parse_qsl(query) == [tuple(pair) for pair in expected["query"]]
    for name, value in expected["headers"].items():
        assert request.headers[name].partition(";")[0] == value
    cookies = filter(None, request.headers.get("cookie", "").split("; "))
    assert dict(cookie.split("=") for cookie in cookies) == expected.get("cookies", {})
    check_body(request, expected["body"])
    if "result" in expected:
        check_result(result, expected["result"])
