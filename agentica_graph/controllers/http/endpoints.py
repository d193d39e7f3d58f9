"""What a document says about one operation, in the same terms for every version."""

from dataclasses import dataclass, field
from typing import Any

from ..._base.jsonvalue import JsonObject

Slot = tuple[str, str]

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"})


@dataclass(frozen=True)
class Style:
    """How a value is written. `name` is an OpenAPI style, or `tabDelimited` for Swagger's tsv."""

    name: str
    explode: bool
    allow_reserved: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    location: str
    required: bool
    description: str
    schema: Any
    place: str
    style: Style
    media_type: str | None = None


@dataclass(frozen=True)
class Body:
    media_type: str
    required: bool
    description: str
    schema: Any
    place: str
    styles: dict[str, Style] = field(default_factory=dict)
    part_types: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    operation_id: str
    description: str
    tags: list[str]
    parameters: list[Parameter]
    body: Body | None
    accept: str | None
    server: str | None
    # Alternative sets of schemes with their scopes, or None where the document does not say.
    security: list[dict[str, list[str]]] | None
    declaration: JsonObject


def slot(location: str, name: str) -> Slot:
    """Where a value goes in a request. Header names ignore case."""
    return location, name.lower() if location == "header" else name
