"""The parts of an operation, as Swagger 2.0 declares them."""

from ..._base.jsonvalue import JsonObject
from . import media
from .document import Document
from .endpoints import Body, Parameter, Style
from .openapi3 import Placed, is_set
from .problems import Flaw, below
from .urls import is_web_url

BODY_LOCATIONS = ("body", "formData")
_DELIMITED = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


def parameter(document: Document, node: JsonObject, place: str) -> Parameter:
    location = node["in"]
    if location not in ("path", "query", "header", "cookie"):
        raise Flaw(place, f"A parameter cannot be in {location!r}.")
    return Parameter(
        name=node["name"],
        location=location,
        required=location == "path" or is_set(node, "required"),
        description=document.text(node, "description", place),
        schema=_schema(node),
        place=place,
        style=_style(document, node, place),
    )


def _schema(node: JsonObject) -> JsonObject:
    """A parameter is its own schema, though some authors nest one as OpenAPI 3 does."""
    own = {key: value for key, value in node.items() if key != "required"}
    nested = node.get("schema")
    return own | nested if isinstance(nested, dict) and "type" not in own else own


def _style(document: Document, node: JsonObject, place: str) -> Style:
    collection = document.text(node, "collectionFormat", place) or "csv"
    if collection not in ("csv", "multi", *_DELIMITED):
        document.report(place, f"There is no collectionFormat {collection!r}; csv is used.")
    plain = "simple" if node["in"] in ("path", "header") else "form"
    return Style(_DELIMITED.get(collection, plain), explode=collection == "multi")


def body(
    document: Document, operation: JsonObject, place: str, parameters: list[Placed]
) -> Body | None:
    consumes = _media_types(document, operation, "consumes", place)
    whole = [(node, at) for node, at in parameters if node["in"] == "body"]
    fields = [(node, at) for node, at in parameters if node["in"] == "formData"]
    if not whole:
        return _form(document, fields, consumes, place) if fields else None
    for _, ignored_at in whole[:-1] + fields:
        document.report(ignored_at, "An operation has one body, so this parameter was ignored.")
    node, place = whole[-1]
    schema = node.get("schema", {})
    media_type = media.preferred(consumes) or media.JSON
    if isinstance(schema, dict) and schema.get("format") == "binary":
        media_type = next((t for t in consumes if media.kind_of(t) == "binary"), media_type)
    return Body(
        media_type=media.concrete(media_type, schema),
        required=is_set(node, "required"),
        description=document.text(node, "description", place),
        schema=schema,
        place=below(place, "schema"),
    )


def _form(document: Document, fields: list[Placed], consumes: list[str], place: str) -> Body:
    kinds = {media.kind_of(media_type) for media_type in consumes}
    has_file = any(node.get("type") == "file" for node, _ in fields)
    is_multipart = has_file or ("multipart" in kinds and "form" not in kinds)
    required = [node["name"] for node, _ in fields if is_set(node, "required")]
    properties = {node["name"]: _schema(node) for node, _ in fields}
    return Body(
        media_type=media.MULTIPART if is_multipart else media.FORM,
        required=bool(required),
        description="",
        schema={
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        },
        place=below(place, "parameters"),
        styles={node["name"]: _style(document, node, at) for node, at in fields},
    )


def response_types(document: Document, operation: JsonObject, place: str) -> list[str]:
    return _media_types(document, operation, "produces", place)


def _media_types(document: Document, operation: JsonObject, key: str, place: str) -> list[str]:
    node, place = (operation, place) if key in operation else (document.root, "#")
    return list(filter(media.is_sendable, map(str, document.field(node, key, list, place))))


def server(document: Document, operation: JsonObject, place: str) -> str:
    """The URL of the server. What it leaves out comes from the document's own URL."""
    root = document.root
    base_path = "/" + document.text(root, "basePath", "#").lstrip("/")
    host = document.text(root, "host", "#").rstrip("/")
    if not host or "://" in host:
        return host + base_path
    schemes = document.field(operation, "schemes", list, place) or document.field(
        root, "schemes", list, "#"
    )
    if not schemes and is_web_url(document.uri):
        return f"//{host}{base_path}"
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    return f"{scheme}://{host}{base_path}"
