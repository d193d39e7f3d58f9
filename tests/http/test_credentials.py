import asyncio
import json
import logging
from datetime import date
from uuid import UUID

import httpx
import pytest
from pydantic import SecretStr

from agentica_graph import ConfigurationError, FromContext, HttpController
from agentica_graph.controllers.per_run import using_context

from ..controllers.support import call, corrected
from .support import TEXT, Api, document, parameter, posting, record, serving

SECRET = "s3cret-value"
SCHEMES = {
    "header": {"type": "apiKey", "in": "header", "name": "X-Entry"},
    "query": {"type": "apiKey", "in": "query", "name": "entry"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "entry"},
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic"},
    "oauth": {"type": "oauth2", "flows": {}},
}
KEYS = dict.fromkeys(("header", "query", "cookie"), SECRET)


def secured(*options, **operation):
    root = {
        "components": {"securitySchemes": SCHEMES},
        "security": [{name: [] for name in option} for option in options],
    }
    return document(root=root, **operation)


def echo(request):
    seen = {"url": str(request.url), "headers": dict(request.headers)}
    return httpx.Response(401, json=seen, headers={"set-cookie": "id=1", "x-next-page-token": "2"})


class Signed(httpx.Auth):
    def auth_flow(self, request):
        request.headers["X-Stamp"] = SECRET
        yield request


@pytest.mark.parametrize(
    ("scheme", "credential", "header", "value"),
    [
        ("header", SECRET + "\n", "x-entry", SECRET),
        ("header", Signed(), "x-stamp", SECRET),
        ("cookie", SECRET, "cookie", f"entry={SECRET}"),
        ("bearer", SecretStr(SECRET), "authorization", f"Bearer {SECRET}"),
        ("oauth", f"Bearer {SECRET}", "authorization", f"Bearer {SECRET}"),
        ("basic", ("ada", SECRET), "authorization", "Basic YWRhOnMzY3JldC12YWx1ZQ=="),
    ],
)
async def test_a_credential_is_sent_as_its_scheme_says_and_masked_in_the_echo(
    scheme, credential, header, value
):
    api = Api(secured([scheme]), echo, auth={scheme: credential})
    result = await api.call()
    assert api.requests[0].headers[header] == value
    assert "[redacted]" in result.value["body"]["headers"][header]
    assert result.value["headers"] == {"content-type": "application/json", "x-next-page-token": "2"}


async def test_only_the_credentials_that_an_operation_asks_for_are_sent():
    auth = {"header": SECRET, "bearer": SECRET}
    options = (["header", "query"], ["bearer"])
    chosen = await Api(secured(*options), auth=auth).sent()
    public = await Api(secured(*options, security=[]), auth=auth).sent()
    assert ("authorization" in chosen.headers, "x-entry" in chosen.headers) == (True, False)
    assert SECRET not in str(public.headers.raw)


def test_an_unknown_scheme_or_a_missing_value_is_refused_at_build_time():
    with pytest.raises(ConfigurationError, match="Choose from header, query"):
        Api(secured(), auth={"token": SECRET})
    with pytest.raises(ConfigurationError, match="must be text, not NoneType"):
        Api(secured(), headers={"Authorization": None})


async def test_the_model_cannot_replace_a_credential():
    free = {"type": "object"}
    declared = [
        parameter("x-entry", "header", required=True),
        parameter("entry"),
        parameter("filter", schema=free),
        parameter("more", "cookie", free),
    ]
    api = Api(secured(KEYS, parameters=declared), auth=KEYS)
    assert not api.accepts(headers={"x-entry": "mine"})
    assert not api.accepts(query={"entry": "mine"})
    assert not api.accepts(query={"filter": {"entry": "mine"}})
    assert not api.accepts(cookies={"more": {"entry": "mine"}})
    assert (await api.sent(query={"filter": {"a": 1}})).url.query.decode() == f"a=1&entry={SECRET}"


async def test_a_key_in_the_query_reaches_no_log_or_error(caplog):
    def fail(request):
        raise httpx.ReadError(f"lost {request.url}")

    with caplog.at_level(logging.INFO, "httpx"):
        await Api(secured(KEYS), auth=KEYS).call()
    with pytest.raises(ConnectionError, match="lost") as failure:
        await Api(secured(KEYS), fail, auth=KEYS).call()
    assert "/things" in caplog.text
    assert SECRET not in caplog.text + str(failure.value)


async def test_credentials_follow_a_redirect_within_their_origin_only():
    def first(request):
        if request.path.startswith("/things"):
            return 307, {"location": "/moved"}, b""
        return 302, {"location": f"{other}/file?{request.path.partition('?')[2]}"}, b""

    with serving(lambda _: (200, {}, b"done")) as (other, abroad), serving(first) as (url, home):
        async with httpx.AsyncClient(
            auth=Signed(), headers={"X-Own": SECRET}, follow_redirects=True
        ) as client:
            controller = HttpController(
                "api", secured(KEYS), base_url=url, auth=KEYS, client=client
            )
            result = await controller.operations[0].execute({})

    assert result.value["body"] == "done"
    assert (home[-1].path, home[-1].headers["x-entry"]) == (f"/moved?entry={SECRET}", SECRET)
    assert SECRET not in abroad[0].path + str(abroad[0].headers)


async def test_concurrent_runs_keep_their_own_tokens_and_share_no_cookies():
    def answer(request):
        return httpx.Response(200, headers={"set-cookie": f"user={request.url.params['user']}"})

    api = Api(
        secured(["bearer"], parameters=[parameter("user", required=True)]),
        answer,
        auth={"bearer": FromContext("token")},
        headers={"X-Tenant": FromContext("user", "tenant-{}")},
        supply={"query.user": FromContext("user")},
    )

    async def run(user):
        with using_context({"user": user, "token": f"token-of-{user}"}):
            await asyncio.sleep(0)
            await api.call()

    await asyncio.gather(*map(run, "abcd"))

    assert len(api.requests) == 4
    for request in api.requests:
        user = request.url.params["user"]
        assert request.headers["authorization"] == f"Bearer token-of-{user}"
        assert request.headers["x-tenant"] == f"tenant-{user}"
        assert "cookie" not in request.headers
    with using_context({"user": "e"}), pytest.raises(ConfigurationError, match="no 'token'"):
        await api.call()


def test_a_supplied_argument_cannot_be_replaced_by_another_spelling():
    declared = [parameter("filter[owner]"), parameter("more", schema={"type": "object"})]
    api = Api(document(parameters=declared), supply={"query.filter[owner]": "ada"})
    assert not api.accepts(query={"more": {"filter[owner]": "eve"}})
    corrected(api.controller, "act", {"query": {"filter_owner": "eve"}}, {})
    assert [request.url.params.get_list("filter[owner]") for request in api.requests] == [["ada"]]


def test_a_supplied_value_is_sent_as_json():
    source = posting(record(day=TEXT, login=record(key=TEXT)))
    source["paths"]["/things"]["post"]["parameters"] = [parameter("user")]
    supply = {
        "query.user": FromContext("user"),
        "body.day": date(2027, 1, 4),
        "body.login": {"key": SecretStr(SECRET)},
    }
    api = Api(source, supply=supply)
    call(api.controller, "act", {"user": UUID(int=1)})
    [request] = api.requests
    assert request.url.params["user"] == str(UUID(int=1))
    assert json.loads(request.content) == {"day": "2027-01-04", "login": {"key": SECRET}}


def test_a_key_in_the_base_url_cannot_be_replaced():
    declared = [parameter("key"), parameter("more", schema={"type": "object"})]
    api = Api(document(parameters=declared), base_url=f"https://api.example.test/?key={SECRET}")
    assert api.accepts(query={"more": {"colour": "red"}})
    assert not api.accepts(query={"key": "mine"})
    assert not api.accepts(query={"more": {"key": "mine"}})


BOT = {"servers": [{"url": "https://api.example.test/bot{token}"}]}


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (document(root=BOT), {"server_variables": {"token": SecretStr(SECRET)}}),
        (document(), {"base_url": f"https://api.example.test/bot{SECRET}"}),
        (
            document("/{token}", parameters=[parameter("token", "path")]),
            {"supply": {"token": SECRET}},
        ),
    ],
)
async def test_a_key_in_the_path_reaches_no_log_or_error(source, options, caplog):
    def refuse(request):
        raise httpx.ConnectError("refused", request=request)

    with caplog.at_level(logging.INFO):
        request = await Api(source, **options).sent()
    with pytest.raises(ConnectionError) as failure:
        await Api(source, refuse, **options).call()

    assert SECRET in request.url.path
    for text in (caplog.text, str(failure.value)):
        assert "api.example.test" in text
        assert SECRET not in text


async def test_a_secret_server_variable_is_masked_and_a_per_run_one_is_refused():
    api = Api(
        document(root=BOT),
        lambda request: httpx.Response(404, text=request.url.path),
        server_variables={"token": SECRET},
    )
    assert (await api.call()).value["body"] == "/bot[redacted]/things"
    with pytest.raises(ConfigurationError, match="a controller for each server"):
        Api(document(root=BOT), server_variables={"token": FromContext("token")})


def test_all_headers_may_come_from_the_run():
    api = Api(
        document(parameters=[parameter("X-Tenant", "header")]),
        lambda request: httpx.Response(200, json=dict(request.headers)),
        headers=FromContext("headers"),
    )
    context = {"headers": {"Authorization": f"Bearer {SECRET}", "X-Tenant": "acme"}}
    echo = call(api.controller, "act", context, headers={"X-Tenant": "other"}).value["body"]
    assert api.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    assert (echo["authorization"], echo["x-tenant"]) == ("[redacted]", "acme")
    with pytest.raises(ConfigurationError, match="dict of names and values"):
        Api(document(), headers=[("X-Tenant", "acme")])
