"""Keep secrets out of results and errors, where a server or a function echoes them."""

import json
import re
from collections.abc import Awaitable, Collection, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from .._base.errors import InvalidArguments, OutcomeUnknown
from .._base.jsonvalue import to_json
from .operations import Result

REDACTED = "[redacted]"

# Anything shorter also occurs by chance, and masking it would damage ordinary results.
SHORTEST_SECRET = 6

_CREDENTIAL = re.compile(
    r"token(?!s|iz)|secret|passw|passphrase|credential|authoriz|authentic|cookie|bearer|signature"
    r"|(api|access|private)key|session(id)?\b|\b(keys?|auth|oauth|jwt|pat|pwd|pass|pin|otp|dsn)\b"
)


def is_secret(name: str) -> bool:
    """Whether a name, such as `X-Api-Key` or `accessToken`, is that of a credential."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name)
    return _CREDENTIAL.search(words.lower()) is not None


def redact(value: Any, secrets: Iterable[str]) -> Any:
    """Mask each secret in a JSON value, also where it was escaped for a URL or for JSON."""
    spellings = {
        spelling
        for secret in secrets
        if len(secret) >= SHORTEST_SECRET
        for spelling in _spellings(secret)
    }
    if not spellings:
        return value
    pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))
    return _masked(value, pattern)


async def redacting(call: Awaitable[Any], secrets: Collection[str]) -> Any:
    """Await a call, and mask the secrets in what it returns or raises."""
    if not secrets:
        return await call
    try:
        outcome = await call
    except Exception as error:
        masked = redact_error(error, secrets)
        if masked is error:
            raise
    else:
        if isinstance(outcome, Result):
            return Result(redact(to_json(outcome.value), secrets), outcome.success)
        return redact(to_json(outcome), secrets)
    # Raised out here, so that no traceback leads back to the original.
    raise masked


def redact_error(error: Exception, secrets: Collection[str]) -> Exception:
    """The error itself if it is clean, or else one of the same name without the secrets."""
    message = redact(str(error), secrets)
    if isinstance(error, InvalidArguments):
        return InvalidArguments(message, redact(to_json(error.errors), secrets))
    if message == str(error):
        return error
    if isinstance(error, OutcomeUnknown):
        return OutcomeUnknown(message)
    stand_in: type[Exception] = type(type(error).__name__, (Exception,), {})
    return stand_in(message)


def _spellings(secret: str) -> Iterator[str]:
    yield secret
    yield repr(secret)[1:-1]
    yield json.dumps(secret)[1:-1]
    yield json.dumps(secret, ensure_ascii=False)[1:-1]
    raw = secret.encode(errors="replace")
    yield from (quote(raw), quote(raw, ""), quote_plus(raw))


def _masked(value: Any, pattern: re.Pattern[str]) -> Any:
    match value:
        case str():
            return pattern.sub(REDACTED, value)
        case int() if pattern.fullmatch(str(value)):
            return REDACTED
        case list():
            return [_masked(member, pattern) for member in value]
        case dict():
            return {_masked(key, pattern): _masked(item, pattern) for key, item in value.items()}
    return value
