"""The functions, the user's message and the answer. Every library gets the same."""

import copy
import itertools
import re
from dataclasses import dataclass
from typing import Any, Self

CHUNKS = 100

_WORDS = (
    "north south east west central coastal alpine island valley harbour",
    "retail wholesale legal finance support marketing logistics research design security",
    "invoice order ticket contract shipment refund account report payment booking",
    "update approve archive assign review reopen export merge schedule verify",
)
_PROSE = "The change has been saved and the people who follow this record were told about it."

_SCHEMA = {
    "type": "object",
    "properties": {
        "reference": {"type": "string", "description": "The reference that the user gave."},
        "line": {"type": "integer", "minimum": 1, "description": "The line of the record."},
        "priority": {
            "type": "string",
            "enum": ["low", "normal", "high"],
            "description": "How soon it must be done.",
        },
        "address": {
            "type": "object",
            "description": "Where to send the papers.",
            "properties": {
                "street": {"type": "string", "description": "The street and number."},
                "city": {"type": "string", "description": "The town or city."},
                "country": {"type": "string", "description": "A two-letter code."},
            },
            "required": ["street", "city", "country"],
        },
        "tags": {"type": "array", "items": {"type": "string"}, "description": "Labels to add."},
        "notify": {"type": "boolean", "description": "Whether to tell the owner."},
    },
    "required": ["reference", "line", "priority", "address"],
}


def schema() -> dict[str, Any]:
    """A copy, so that no library gains by knowing an object that it has seen."""
    return copy.deepcopy(_SCHEMA)


def name_of(number: int) -> str:
    """The name of one of 10,000 functions. Each digit chooses a word."""
    digits = map(int, f"{number:04}")
    region, team, record, verb = (words.split()[next(digits)] for words in _WORDS)
    return f"{verb}_{region}_{team}_{record}"


def description_of(name: str) -> str:
    verb, region, team, record = name.split("_")
    return (
        f"{verb.capitalize()} one {record} of the {team} team in the {region} region. "
        "The change is recorded with its author and time, and the reply holds a receipt "
        "together with the state of the record afterwards."
    )


def result(arguments: dict[str, Any], receipt: str) -> dict[str, Any]:
    changes = [{"field": name, "changed_by": "agent", "accepted": True} for name in arguments]
    return {"reference": arguments["reference"], "receipt": receipt, "changes": changes}


def receipts_in(text: str) -> list[str]:
    return re.findall(r"rcpt-[0-9a-f]{8}", text)


def references_in(text: str) -> set[str]:
    return set(re.findall(r"\bR\d{7}\b", text))


def answer(receipts: list[str]) -> list[str]:
    """The answer's chunks. It quotes the receipts, which only a real run can have made."""
    words = itertools.islice(itertools.cycle(_PROSE.split()), CHUNKS - 1)
    return [f"Receipts({','.join(sorted(receipts))}).", *(f" {word}" for word in words)]


@dataclass(frozen=True)
class Task:
    """One message of the user: it asks for `calls` calls of one function."""

    reference: str
    function: str
    calls: int

    @property
    def prompt(self) -> str:
        wish = self.function.replace("_", " ") or "greet me"
        return f"Please {wish}, for {self.calls} lines of {self.reference}."

    @classmethod
    def read(cls, prompt: str) -> Self | None:
        found = re.search(r"Please ([a-z ]+), for (\d+) lines of (R\d{7})\.", prompt)
        return cls(found[3], found[1].replace(" ", "_"), int(found[2])) if found else None

    @property
    def arguments(self) -> list[dict[str, Any]]:
        address = {"street": "12 Mill Lane", "city": "Leeds", "country": "GB"}
        return [
            {"reference": self.reference, "line": line, "priority": "high", "address": address}
            for line in range(1, self.calls + 1)
        ]
