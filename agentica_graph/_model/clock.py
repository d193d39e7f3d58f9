"""How the model is told the date and the time.

A small model repeats whatever stands in the user's message, however it is labelled. So the date is
in the system message. The time of day would spoil the cache there, and goes with the messages, but
only if an argument may need it. words.py takes its echoes out of a reply.
"""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from .._base.jsonvalue import JsonObject
from .._data.histories import UNKNOWN_TIME, StoredHistory
from .exchange import Request
from .internal_tools import CALL_FUNCTION

FUNCTIONS_END = "</functions>\n"
STAMP_START = "[Clock, for reference only:"


class Clock:
    """It reads only the histories, so a restored conversation is sent as it was before."""

    def __init__(self, request: Request) -> None:
        self._request = request
        # A request that appends cannot change its start at midnight.
        histories = request.histories if request.appends else reversed(request.histories)
        message = next((old for old in histories if old["type"] == "userMessage"), None)
        self._day = _local_time(message["created_at"], request.timezone)[0] if message else ""
        self._last_day = self._day
        needs = (tool.takes_time or tool == CALL_FUNCTION for tool in request.tools)
        self._tells_time = any(needs) if request.time_of_day is None else request.time_of_day

    @property
    def today(self) -> str:
        """What the system message says."""
        reserve = ", unless a message has a later date" if self._request.appends else ""
        return self._day and f"Today is {self._day}{reserve}."

    def stamped(self, message: StoredHistory) -> list[JsonObject]:
        """The contents of each user message in turn. Most get no stamp."""
        day, time = _local_time(message["created_at"], self._request.timezone)
        is_known = day == (self._last_day if self._request.appends else self._day)
        self._last_day = day
        told = " ".join([day] * (not is_known) + [time] * self._tells_time).strip()
        parts = list(message["contents"])
        # Ahead of the lean plan's functions, a small model answers the stamp and calls nothing.
        ends = (at for at, part in enumerate(parts) if part.get("text", "").endswith(FUNCTIONS_END))
        if told:
            stamp = {"type": "text", "text": f"{STAMP_START} {told}]"}
            parts.insert(next(ends, -1) + 1, stamp)
        return parts


@lru_cache(maxsize=4096)
def _local_time(created_at: str, timezone: str) -> tuple[str, str]:
    if created_at == UNKNOWN_TIME:
        return "", ""
    try:
        sent = datetime.fromisoformat(created_at).astimezone(ZoneInfo(timezone))
    except ValueError:
        return "", ""
    return f"{sent:%a %Y-%m-%d}", f"{sent:%H:%M}"
