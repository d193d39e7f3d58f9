"""A token server as strict as RFC 6749, and an API that takes only its tokens."""

import base64
import json
import threading
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote_plus

from .support import serving

CLIENT = ("shop app", "s3cret+/=%41:value")


def reply(status, **body):
    return status, {"content-type": "application/json"}, json.dumps(body).encode()


class Provider:
    def __init__(self):
        self.clients = dict([CLIENT])
        self.login = "basic"
        self.extra = {"token_type": "Bearer", "expires_in": 3600}
        self.issued = []
        self.valid = {}
        self.asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()

    def token(self, request):
        self.asked.set()
        self.may_answer.wait(10)
        form = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        header = request.headers.get("authorization", "")
        is_form = request.headers["content-type"] == "application/x-www-form-urlencoded"
        if not is_form or "" in form.values() or (header and "client_secret" in form):
            return reply(400, error="invalid_request")
        if form.pop("grant_type", None) != "client_credentials":
            return reply(400, error="unsupported_grant_type")
        if self.login == "body":
            client, secret = form.pop("client_id", None), form.pop("client_secret", None)
        else:
            client, _, secret = base64.b64decode(header[6:]).decode().partition(":")
            if self.login == "basic":
                client, secret = unquote_plus(client), unquote_plus(secret)
        if not secret or self.clients.get(client) != secret:
            return reply(401, error="invalid_client", error_description=f"Not {secret} {header}")
        if not set(form.get("scope", "").split()) <= {"read", "write"}:
            return reply(400, error="invalid_scope")
        self.issued.append(form)
        token = f"access-{len(self.issued)}-of-the-shop"
        self.valid[f"Bearer {token}"] = client
        return reply(200, access_token=token, **self.extra)

    def api(self, request):
        header = request.headers.get("authorization")
        return reply(200 if header in self.valid else 401, user=self.valid.get(header), echo=header)


@contextmanager
def providing():
    provider = Provider()
    with (
        serving(lambda request: provider.token(request)) as (login_url, provider.token_requests),
        serving(lambda request: provider.api(request)) as (provider.url, provider.api_requests),
    ):
        provider.token_url = f"{login_url}/token"
        yield provider
