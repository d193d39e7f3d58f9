"""Small questions about URLs."""

import re
from functools import lru_cache

import httpx


@lru_cache(maxsize=64)
def is_web_url(text: str) -> bool:
    if not text.lower().startswith(("http://", "https://")):
        return False
    try:
        url = httpx.URL(text)
        return bool(url.host) and (url.port or 0) in range(2**16)
    except (httpx.InvalidURL, ValueError):
        return False


def origin(url: str | httpx.URL) -> tuple[str, str, int | None]:
    parsed = httpx.URL(url)
    return parsed.scheme, parsed.host, parsed.port


def without_secrets(url: str | httpx.URL) -> str:
    """A URL without its user, password and query."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", str(url))
