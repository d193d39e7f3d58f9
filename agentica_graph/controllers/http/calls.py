"""Check and make the calls of one controller."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx

from ..._base.concurrency import call_function
from ..._base.errors import ArgumentIssue, ConfigurationError, InvalidArguments, OutcomeUnknown
from ..._base.jsonvalue import JsonObject, to_json
from ..._data.operations import Operation, Result
from ..._data.redaction import redact, redact_error
from .arguments import Arguments
from .connection import Connection
from .credentials import AUTHORIZATION, Credentials, Grant
from .drafts import draft_request
from .responses import public_headers, response_value
from .tokens import Tokens
from .urls import origin

if TYPE_CHECKING:
    from .conformance import Conformance

_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.UnsupportedProtocol)


@dataclass(frozen=True)
class Caller:
    """What all the calls of a controller share."""

    connection: Connection
    credentials: Credentials
    tokens: Tokens
    max_response_bytes: int
    use_jar: bool
    custom_execute: "Callable[[HttpCall], Any] | None"
    request_judge: "Conformance | None"
    response_judge: "Conformance | None"

    def check(self, layout: Arguments, arguments: JsonObject) -> Sequence[ArgumentIssue]:
        try:
            draft = draft_request(layout, arguments)
        except InvalidArguments as refusal:
            return refusal.errors
        return self.request_judge.request_errors(layout, draft) if self.request_judge else ()

    async def execute(
        self, operation: Operation, layout: Arguments, arguments: JsonObject
    ) -> Result:
        grant = self.credentials.grant(layout.endpoint)
        token = None
        try:
            for _ in range(2 if grant.token_request else 1):
                if grant.token_request:
                    token = await self.tokens.get(grant.token_request, refused=token)
                    grant.secrets.append(token.text)
                    grant.values[AUTHORIZATION] = f"Bearer {token.text}"
                call = HttpCall(operation, arguments, layout, self, grant)
                value, is_unauthorized = await self._attempt(call, layout)
                if not is_unauthorized:
                    break
        except Exception as error:
            # A custom `execute` may have sent the request with a client of its own.
            is_unanswered = isinstance(error, httpx.TransportError) and not isinstance(
                error, _NOT_SENT
            )
            if is_unanswered and not operation.read_only:
                error = OutcomeUnknown(f"The request got no answer: {error!r}")
            raise redact_error(error, grant.secrets) from None
        value = redact(value, grant.secrets)
        return Result(value, success=value["status"] < 400)

    def value(self, layout: Arguments, response: httpx.Response, content: bytes) -> JsonObject:
        value = response_value(response, content, self.max_response_bytes)
        judge = None if "truncated" in value else self.response_judge
        if judge and (problems := judge.response_problems(layout, response, content)):
            value["problems"] = problems
        return value

    async def _attempt(self, call: "HttpCall", layout: Arguments) -> tuple[JsonObject, bool]:
        """The result, and whether the API turned the request itself away with a 401."""
        if self.custom_execute:
            answer = await call_function(self.custom_execute, call)
            call._got_through |= isinstance(answer, httpx.Response) and bool(answer.history)
            value = await self._read_custom_answer(answer, layout)
        else:
            value = await call.send()
        return value, value["status"] == 401 and not call._got_through

    async def _read_custom_answer(self, answer: Any, layout: Arguments) -> JsonObject:
        """What a custom `execute` returned, as `{status, headers, body}`."""
        if isinstance(answer, httpx.Response):
            return self.value(layout, answer, await answer.aread())
        if isinstance(answer, Mapping) and isinstance(answer.get("status"), int):
            given = answer.get("headers") or {}
            headers = httpx.Headers({name: str(value) for name, value in given.items()}, "utf-8")
            return {"body": None, **to_json(answer), "headers": public_headers(headers)}
        raise ConfigurationError(
            "execute= ran, but must return an httpx.Response or {status, headers, body}, "
            f"not {type(answer).__name__}."
        )


class HttpCall:
    """One call, as a custom `execute` receives it.

    Attributes:
        operation: What is being called, with its `.function`, `.method` and `.path`.
        arguments: The validated arguments.
    """

    def __init__(
        self,
        operation: Operation,
        arguments: JsonObject,
        layout: Arguments,
        caller: Caller,
        grant: Grant,
    ) -> None:
        self.operation = operation
        self.arguments = arguments
        self._layout = layout
        self._caller = caller
        self._grant = grant
        self._got_through = False

    @cached_property
    def request(self) -> httpx.Request:
        """The request, with its headers and credentials. It may be changed before `send`."""
        server = self._layout.endpoint.server
        if server is None:
            raise ConfigurationError(
                "The document does not give the server's full address. "
                "Pass base_url= to HttpController."
            )
        draft = draft_request(self._layout, self.arguments)
        caller = self._caller
        return caller.connection.request(server, draft, self._grant, use_jar=caller.use_jar)

    async def send(self) -> JsonObject:
        """Send the request as the controller would, and return `{status, headers, body}`."""
        caller, request = self._caller, self.request
        try:
            response, content = await caller.connection.send(
                request, self._grant, caller.max_response_bytes
            )
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            self._got_through = True  # For all that anyone knows.
            raise self._failure(error) from None
        # After a 303, a 401 is about the next page: the write itself was made.
        last = response.request
        is_same = (last.method, origin(last.url)) == (request.method, origin(request.url))
        self._got_through |= response.status_code != 401 or not is_same
        return caller.value(self._layout, response, content)

    def _failure(self, error: Exception) -> Exception:
        """An error that says what failed, and whether the server may have acted."""
        is_late = isinstance(error, TimeoutError | httpx.TimeoutException)
        cause = (
            "timed out" if is_late else f"failed: {str(error).rstrip('.') or type(error).__name__}"
        )
        message = f"{self.request.method} {self._grant.shown(self.request.url)} {cause}."
        message = redact(message, self._grant.secrets)
        if isinstance(error, _NOT_SENT) and error.request is self.request:
            message += " Nothing was sent."
        elif not self.operation.read_only:
            return OutcomeUnknown(f"{message} The server may have carried it out.")
        return (TimeoutError if is_late else ConnectionError)(message)
