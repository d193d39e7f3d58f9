"""Keep secrets out of results and errors, where a server or a function echoes them."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

REDACTED = "[redacted]"

# Anything shorter also occurs by chance, and masking it would damage ordinary results.
SHORTEST_SECRET = 6


def redact(value: Any, secrets: Iterable[str]) -> Any:
    """Mask each secret in a JSON value, also where it was escaped for a URL or for JSON."""
    spellings = {
        spelling
        for secret in secrets
        if len(secret) >= SHORTEST_SECRET
        for spelling in (secret, quote(secret, ""), quote_plus(secret), json.dumps(secret)[1:-1])
    }
    if not spellings:
        return value
    pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))
    return _masked(value, pattern)


def _masked(value: Any, pattern: re.Pattern[str]) -> Any:
    match value:
        case str():
            return pattern.sub(REDACTED, value)
        case list():
            return [_masked(member, pattern) for member in value]
        case dict():
            return {_masked(key, pattern): _masked(item, pattern) for key, item in value.items()}
    return value
