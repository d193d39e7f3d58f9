"""Find a document's operations. A flaw costs at most the operation that it is in."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from ..._base.errors import ConfigurationError
from ..._base.jsonvalue import JsonObject
from . import media, openapi3, swagger2
from .document import Document
from .endpoints import Endpoint, Parameter, Slot, Style, slot
from .openapi3 import Placed, is_set
from .problems import Flaw, below
from .urls import is_web_url, without_secrets

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_PATH_FIELDS = ("summary", "description", "servers", "parameters", "additionalOperations")
# The request itself decides these, whatever parameters a document lists.
_RESERVED_HEADERS = frozenset(
    {"accept", "authorization", "content-type", "content-length", "transfer-encoding"}
    | {"connection", "cookie", "host", "proxy-authorization"}
)


class Reader:
    """Reads `endpoints`, and lists the operations that the document keeps for people."""

    def __init__(
        self, document: Document, base_url: str | None, variables: Mapping[str, str]
    ) -> None:
        self._document = document
        self.base_url = base_url
        self._variables = variables
        self._met: set[str] = set()
        self._is_swagger = document.version == "2.0"
        self.endpoints: list[Endpoint] = []
        self.hidden: list[str] = []
        for path, item in self._path_items():
            for method, node, place in self._operations(*item):
                with document.reporting_flaws(skipped=f"{method} {path}"):
                    self._add_endpoint(method, path, item, document.object(node, place))
        if not base_url and (unknown := variables.keys() - self._met):
            raise ConfigurationError(
                f"server_variables= has {min(unknown)!r}, which the server's URL has not. "
                f"Its variables: {', '.join(sorted(self._met)) or 'none'}."
            )

    @cached_property
    def root_server(self) -> str | None:
        """The server of the document as a whole, which its relative URLs start from."""
        return self.base_url or self._server(({}, "#"), ({}, "#"))

    def _path_items(self) -> Iterator[tuple[str, Placed]]:
        document = self._document
        if "x-ms-paths" in document.root:
            cause = "Azure's extra paths are not read. Move those that you need to `paths`."
            document.report("#/x-ms-paths", cause, skipped="every path there")
        with document.reporting_flaws(skipped="every path"):
            paths, place = document.object(document.root.get("paths", {}), "#/paths")
            for path, item in paths.items():
                if not path.startswith("x-"):
                    with document.reporting_flaws(skipped=path):
                        yield path, document.object(item, below(place, path))

    def _operations(self, item: JsonObject, place: str) -> Iterator[tuple[str, Any, str]]:
        for key, node in item.items():
            if key.lower() in _METHODS:
                yield key.upper(), node, below(place, key)
            elif key not in _PATH_FIELDS and not key.startswith("x-"):
                self._document.report(below(place, key), "This is no method, and was ignored.")
        for key, node in self._document.field(item, "additionalOperations", dict, place).items():
            yield key.upper(), node, below(place, "additionalOperations", key)

    def _add_endpoint(self, method: str, path: str, item: Placed, operation: Placed) -> None:
        document = self._document
        node, place = operation
        if is_set(node, "x-samchon-human"):
            self.hidden.append(f"{method} {path}")
            return
        if not TOKEN.fullmatch(method) or not path.isprintable():
            raise Flaw(place, "This method and path cannot be sent over HTTP.")
        declared = self._declared_parameters(item, operation)
        in_body = [entry for entry in declared if entry[0]["in"] in swagger2.BODY_LOCATIONS]
        if in_body and not self._is_swagger:
            document.report(in_body[0][1], "OpenAPI 3 has requestBody in place of this.")
        dialect = swagger2 if self._is_swagger else openapi3
        parameters = [
            dialect.parameter(document, *entry) for entry in declared if entry not in in_body
        ]
        accept = media.preferred(dialect.response_types(document, node, place)) or "*/*"
        self.endpoints.append(
            Endpoint(
                method=method,
                path=path,
                operation_id=document.text(node, "operationId", place),
                description=self._description(item, operation) or f"{method} {path}",
                tags=[str(tag) for tag in document.field(node, "tags", list, place)],
                parameters=self._sendable(parameters, path, place),
                body=openapi3.body(document, node, place)
                or swagger2.body(document, node, place, in_body),
                accept=accept.strip() if media.kind_of(accept) == "json" else None,
                server=self.base_url or self._server(item, operation),
                security=self._security(node, place),
                declaration=node | {"parameters": [entry for entry, _ in declared]},
            )
        )

    def _declared_parameters(self, *levels: Placed) -> list[Placed]:
        found: dict[Slot, Placed] = {}
        for owner, owned_at in levels:
            listed, listed_at = self._document.resolve(
                owner.get("parameters") or [], below(owned_at, "parameters")
            )
            if not isinstance(listed, list):
                raise Flaw(listed_at, "This must be a list.")
            for index, entry in enumerate(listed):
                node, place = self._document.object(entry, f"{listed_at}/{index}")
                name, location = (self._document.text(node, key, place) for key in ("name", "in"))
                if not location or not (name or location == "body"):
                    raise Flaw(place, "A parameter needs `name` and `in`.")
                found[slot(location, name)] = node | {"name": name, "in": location}, place
        return list(found.values())

    def _sendable(self, parameters: list[Parameter], path: str, place: str) -> list[Parameter]:
        """Match the parameters to the path, and leave out the headers that are not theirs."""
        unfilled = dict.fromkeys(PLACEHOLDER.findall(path))
        kept = []
        for parameter in parameters:
            name = parameter.name
            if parameter.location == "path":
                if name not in unfilled:
                    self._document.report(place, f"The path has no {{{name}}}; it was ignored.")
                    continue
                del unfilled[name]
            elif parameter.location == "header":
                if name.lower() in _RESERVED_HEADERS:
                    continue
                if not TOKEN.fullmatch(name):
                    self._document.report(place, f"{name!r} is no header name; it was ignored.")
                    continue
            kept.append(parameter)
        for name in unfilled:
            self._document.report(place, f"{{{name}}} is not declared; it is taken as text.")
            style = Style("simple", explode=False)
            kept.append(Parameter(name, "path", True, "", {"type": "string"}, place, style))
        return kept

    def _description(self, item: Placed, operation: Placed) -> str:
        for node, place in (operation, item):
            summary = self._document.text(node, "summary", place)
            details = self._document.text(node, "description", place)
            if summary or details:
                break
        if details.startswith(summary.rstrip(".")):
            summary = "" if details else summary
        notice = "Deprecated." if is_set(operation[0], "deprecated") else ""
        return "\n\n".join(filter(None, (summary, details, notice)))

    def _server(self, item: Placed, operation: Placed) -> str | None:
        document = self._document
        try:
            if self._is_swagger:
                url = swagger2.server(document, *operation)
            else:
                levels = [operation, item, (document.root, "#")]
                url = openapi3.server(document, levels, self._variables, self._met)
            if is_web_url(document.uri):
                url = urljoin(without_secrets(document.uri), url)
        except Flaw as flaw:
            document.report(flaw.place, flaw.cause)
            return None
        except ValueError:
            url = ""
        if is_web_url(url):
            return url
        document.report("#", f"The server {url!r} is no full address. Pass base_url= to call it.")
        return None

    def _security(self, node: JsonObject, place: str) -> list[dict[str, list[str]]] | None:
        for owner, owned_at in ((node, place), (self._document.root, "#")):
            if owner.get("security") is not None:
                options = self._document.field(owner, "security", list, owned_at)
                return [
                    {name: _scopes(scopes) for name, scopes in option.items()}
                    for option in options
                    if isinstance(option, dict)
                ]
        return None


def _scopes(declared: Any) -> list[str]:
    listed = declared if isinstance(declared, list) else [declared]
    return [str(scope) for scope in listed if scope]
