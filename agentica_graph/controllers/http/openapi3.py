"""The parts of an operation, as OpenAPI 3 declares them."""

import re
from collections.abc import Mapping

from ..._base.jsonvalue import JsonObject
from . import media
from .document import Document
from .endpoints import Body, Parameter, Style
from .problems import Flaw, below

Placed = tuple[JsonObject, str]

# The first style of each location is its default.
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "querystring": ("form",),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}


def is_set(node: JsonObject, key: str) -> bool:
    return node.get(key) in (True, "true", "yes")


def parameter(document: Document, node: JsonObject, place: str) -> Parameter:
    location = node["in"]
    if location not in _STYLES:
        raise Flaw(place, f"A parameter cannot be in {location!r}.")
    content = document.field(node, "content", dict, place)
    media_type = media.preferred(content)
    holder, held_at = node, place
    if media_type:
        holder, held_at = document.object(
            content[media_type] or {}, below(place, "content", media_type)
        )
    elif "schema" not in node:
        document.report(place, "This parameter has no schema, so any value is accepted.")
    return Parameter(
        name=node["name"],
        location=location,
        required=location == "path" or is_set(node, "required"),
        description=document.text(node, "description", place),
        schema=holder.get("schema", {}),
        place=below(held_at, "schema"),
        style=_style(document, node, location, place),
        media_type=media_type,
    )


def _style(document: Document, node: JsonObject, location: str, place: str) -> Style:
    allowed = _STYLES[location]
    name = node.get("style", allowed[0])
    if name not in allowed:
        document.report(place, f"There is no {location} style {name!r}; {allowed[0]} is used.")
        name = allowed[0]
    explode = is_set(node, "explode") if "explode" in node else name in ("form", "cookie")
    return Style(name, explode, location == "query" and is_set(node, "allowReserved"))


def body(document: Document, operation: JsonObject, place: str) -> Body | None:
    if operation.get("requestBody") is None:
        return None
    node, place = document.object(operation["requestBody"], below(place, "requestBody"))
    content = document.field(node, "content", dict, place)
    media_type = media.preferred(content)
    if media_type is None:
        document.report(place, "This body names no media type, so any JSON is accepted.")
        media_type, content = media.JSON, {media.JSON: {}}
    holder, held_at = document.object(
        content[media_type] or {}, below(place, "content", media_type)
    )
    styles, part_types = {}, {}
    encodings = document.field(holder, "encoding", dict, held_at)
    for name in encodings:
        encoding = document.field(encodings, name, dict, below(held_at, "encoding"))
        encoded_at = below(held_at, "encoding", name)
        if encoding.keys() & {"style", "explode", "allowReserved"}:
            styles[name] = _style(document, encoding, "query", encoded_at)
        part_type = document.text(encoding, "contentType", encoded_at).partition(",")[0]
        if media.is_sendable(part_type):
            part_types[name] = media.concrete(part_type, None)
    return Body(
        media_type=media.concrete(media_type, holder.get("schema")),
        required=is_set(node, "required"),
        description=document.text(node, "description", place),
        schema=holder.get("schema", {}),
        place=below(held_at, "schema"),
        styles=styles,
        part_types=part_types,
    )


def response_types(document: Document, operation: JsonObject, place: str) -> list[str]:
    types: list[str] = []
    for status, response in document.field(operation, "responses", dict, place).items():
        if status.startswith("2"):
            with document.reporting_flaws():
                response, found_at = document.object(response, below(place, "responses", status))
                types += document.field(response, "content", dict, found_at)
    return types


def server(
    document: Document, levels: list[Placed], variables: Mapping[str, str], met: set[str]
) -> str:
    """The URL of the innermost level's first server. Its variables are added to `met`."""
    for node, place in levels:
        if not (servers := document.field(node, "servers", list, place)):
            continue
        place = below(place, "servers", 0)
        first, place = document.object(servers[0], place)
        declared = document.field(first, "variables", dict, place)
        url = document.text(first, "url", place)
        for name in re.findall(r"\{([^{}]*)\}", url):
            met.add(name)
            variable = document.field(declared, name, dict, below(place, "variables"))
            value = variables.get(name, variable.get("default"))
            if value is None:
                raise Flaw(place, f"{{{name}}} has no default. Set it in server_variables=.")
            url = url.replace(f"{{{name}}}", str(value))
        return url
    return "/"
