import asyncio
import logging

import httpx
import pytest
from pydantic import SecretStr

from agentica_graph import ConfigurationError, FromContext, HttpController
from agentica_graph.controllers.per_run import using_context

from .support import Api, document, parameter, serving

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


async def test_a_supplied_argument_cannot_be_replaced_by_another_spelling():
    declared = [parameter("filter[owner]"), parameter("more", schema={"type": "object"})]
    api = Api(document(parameters=declared), supply={"query.filter_owner": "ada"})
    assert not api.accepts(query={"more": {"filter[owner]": "eve"}})
    await api.operation.execute({"query": {"filter[owner]": "eve"}})
    assert api.requests[0].url.params.get_list("filter[owner]") == ["ada"]
