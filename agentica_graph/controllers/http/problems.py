"""What is wrong with a document, and where."""

from dataclasses import dataclass

from ..._base.errors import ConfigurationError


@dataclass(frozen=True)
class Problem:
    """A flaw in a document.

    Attributes:
        place: Where it is, as in a `$ref`: `#/paths/~1pets/get/parameters/0`.
        cause: What is wrong, and what was done about it.
        skipped: The operation that it cost, such as `GET /pets`, if it cost one.
    """

    place: str
    cause: str
    skipped: str | None = None

    def __str__(self) -> str:
        loss = f" Skipped {self.skipped}." if self.skipped else ""
        return f"{self.place}: {self.cause}{loss}"


class Flaw(ConfigurationError):
    """A part of a document cannot be used. Whoever catches this decides what it costs."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.place = place
        self.cause = cause


def below(place: str, *steps: object) -> str:
    """Extend a JSON Pointer."""
    return "/".join([place, *(str(step).replace("~", "~0").replace("/", "~1") for step in steps)])
