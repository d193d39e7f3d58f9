"""Harmless conversations that show whether a model works with the agent.

`agentica-graph doctor` plays them with a user's model, and the tests with every provider's client.
Their functions live in memory, and touch nothing.
"""

import base64
import json
import struct
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NotRequired

from langgraph.checkpoint.memory import InMemorySaver
from typing_extensions import TypedDict

from .._agent.agent import Agentica
from .._agent.turn import Turn
from .._base.errors import InvalidArguments
from .._base.jsonvalue import JsonObject, dumps
from .._data.config import Config, Limits
from .._data.histories import AssistantMessage
from .._model.vendor import Vendor
from ..controllers.classes import ClassController, read_only

BOOK = "Book the Aspen room for Ada Park. She has no phone."
BOTH_CITIES = "What is the weather in Oslo, and in Lima?"
TAKEN_SEAT = "Reserve seat 4A, or any free seat if that one is taken."
FREE_SEAT = "Reserve seat 4B."
FIRST_CITY, SECOND_CITY = "What is the weather in Oslo?", "And in Lima?"
COLOUR = "Which colour is this image? Answer in one word."

# A model that goes round in circles is billed for each request.
_LIMITS = Limits(rounds=4, requests=12)


class Mismatch(Exception):
    """The provider took every request, but the conversation did not go as it should."""


class Guest(TypedDict):
    name: str
    phone: str | None
    diet: NotRequired[str]


class Booking(TypedDict):
    room: str
    guest: Guest
    nights: NotRequired[int]


class Desk:
    def __init__(self) -> None:
        self.ran: list[tuple[str, Any]] = []

    def book_room(self, booking: Booking) -> str:
        """Book a hotel room."""
        self.ran.append(("book_room", booking))
        return "Booked as B-417."

    @read_only
    def get_weather(self, city: str) -> str:
        """Get the weather in one city."""
        self.ran.append(("get_weather", city))
        return f"{city} is {'cloudy' if 'oslo' in city.lower() else 'sunny'}."

    def reserve_seat(self, seat: str) -> str:
        """Reserve a seat on the train."""
        if seat.upper() != "4B":
            raise InvalidArguments(f"Seat {seat} is taken. The only free seat is 4B.")
        self.ran.append(("reserve_seat", seat))
        return "Reserved as S-93."


@dataclass
class Checkup:
    """One conversation's functions and agents.

    Attributes:
        vendor: Gives the vendor for each new agent.
        config: Settings for `Config`.
    """

    vendor: Callable[[], Vendor]
    kind: type[Agentica] = Agentica
    config: Mapping[str, Any] = field(default_factory=dict)
    desk: Desk = field(default_factory=Desk)
    agents: list[Agentica] = field(default_factory=list)

    def agent(self, approve: Any = None, **settings: Any) -> Agentica:
        config = Config(locale="en-US", approve=approve, limits=_LIMITS, **self.config)
        controllers = [ClassController("desk", self.desk)]
        self.agents.append(self.kind(self.vendor(), controllers, config=config, **settings))
        return self.agents[-1]

    def expect(self, turn: Turn, *calls: tuple[str, Any]) -> None:
        """The turn was answered, and these calls are all that has run, in any order."""
        if sorted(map(_gist, self.desk.ran)) != sorted(map(_gist, calls)):
            ran = f"ran {_listed(self.desk.ran)}" if self.desk.ran else f'said "{turn.text[:200]}"'
            raise Mismatch(f"It should run {_listed(calls)}, and {ran}.")
        if not turn.text or any(isinstance(h, AssistantMessage) and h.notice for h in turn):
            raise Mismatch(turn.text.partition("\n")[0] or "It gave no answer.")


def nested_call(checkup: Checkup) -> None:
    booking = {"room": "Aspen", "guest": {"name": "Ada Park", "phone": None}}
    checkup.expect(checkup.agent().conversate(BOOK), ("book_room", booking))


def parallel_calls(checkup: Checkup) -> None:
    turn = checkup.agent().conversate(BOTH_CITIES)
    checkup.expect(turn, ("get_weather", "Oslo"), ("get_weather", "Lima"))


def correction(checkup: Checkup) -> None:
    checkup.expect(checkup.agent().conversate(TAKEN_SEAT), ("reserve_seat", "4B"))


def second_turn(checkup: Checkup) -> None:
    agent = checkup.agent()
    checkup.expect(agent.conversate(FIRST_CITY), ("get_weather", "Oslo"))
    checkup.expect(agent.conversate(SECOND_CITY), ("get_weather", "Oslo"), ("get_weather", "Lima"))


def pause_and_restart(checkup: Checkup) -> None:
    place = {"approve": "writes", "checkpointer": InMemorySaver(), "thread_id": "checkup"}
    paused = checkup.agent(**place).conversate(FREE_SEAT)
    if not paused.pending:
        raise Mismatch(f'It should propose a call, and said "{paused.text[:200]}".')
    checkup.expect(checkup.agent(**place).resume(approve=True), ("reserve_seat", "4B"))


def restore(checkup: Checkup) -> None:
    first = checkup.agent()
    checkup.expect(first.conversate(FIRST_CITY), ("get_weather", "Oslo"))
    saved = json.dumps([history.to_json() for history in first.histories])
    turn = checkup.agent(histories=saved).conversate(SECOND_CITY)
    checkup.expect(turn, ("get_weather", "Oslo"), ("get_weather", "Lima"))


def image(checkup: Checkup) -> None:
    turn = checkup.agent().conversate([COLOUR, red_square()])
    checkup.expect(turn)
    if "red" not in turn.text.lower():
        raise Mismatch(f'It was shown a red square, and said "{turn.text[:200]}".')


CONVERSATIONS: dict[str, Callable[[Checkup], None]] = {
    "Nested call": nested_call,
    "Parallel calls": parallel_calls,
    "Correction": correction,
    "Second turn": second_turn,
    "Pause and restart": pause_and_restart,
    "Restore": restore,
    "Image": image,
}


def red_square(side: int = 64) -> JsonObject:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\xff\0\0" * side) * side))
    png = b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
    return {"type": "image", "image": {"type": "base64", "data": base64.b64encode(png).decode()}}


def _gist(call: tuple[str, Any]) -> str:
    return json.dumps(call, sort_keys=True).lower()


def _listed(calls: Any) -> str:
    return " and ".join(f"{name}({dumps(given)})" for name, given in calls) or "nothing"
