"""The demo shop's HTTP server."""

import json
import re
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import ValidationError, validate_call

from .._base.jsonvalue import JsonObject
from .store import Refusal, Store

DOCUMENT_PATH = "/openapi.yaml"

_ROUTES = {
    "GET /products": "search_products",
    "GET /products/(?P<product_id>[^/]+)": "get_product",
    "GET /cart": "view_cart",
    "POST /cart/items": "add_to_cart",
    "DELETE /cart/items/(?P<sku>[^/]+)": "remove_from_cart",
    "POST /orders": "place_order",
    "GET /orders/(?P<order_id>[^/]+)": "get_order",
    "POST /orders/(?P<order_id>[^/]+)/cancel": "cancel_order",
}


class ShopServer(ThreadingHTTPServer):
    """Serves a store on a free loopback port, and notes each request to its API."""

    request_queue_size = 64

    def __init__(self, store: Store, requests: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._requests = requests
        self._lock = threading.Lock()
        self._operations = {
            route: validate_call(getattr(store, name)) for route, name in _ROUTES.items()
        }

    def answer(self, method: str, target: str, body: bytes) -> tuple[HTTPStatus, str]:
        with self._lock:
            self._requests.append(f"{method} {target}")
            try:
                return HTTPStatus.OK, json.dumps(self._run(method, target, body))
            except Refusal as refusal:
                return refusal.status, json.dumps({"error": str(refusal)})

    def _run(self, method: str, target: str, body: bytes) -> object:
        url = urlsplit(target)
        for route, operation in self._operations.items():
            if match := re.fullmatch(route, f"{method} {url.path}"):
                in_path = {name: unquote(text) for name, text in match.groupdict().items()}
                try:
                    return operation(**dict(parse_qsl(url.query)) | _fields(body) | in_path)
                except ValidationError as error:
                    problems = (f"{issue['loc'][0]}: {issue['msg']}." for issue in error.errors())
                    raise Refusal(HTTPStatus.BAD_REQUEST, " ".join(problems)) from error
        raise Refusal(HTTPStatus.NOT_FOUND, f"There is no {method} {url.path}.")


def _fields(body: bytes) -> JsonObject:
    try:
        return {**json.loads(body or b"{}")}
    except (TypeError, ValueError) as error:
        raise Refusal(HTTPStatus.BAD_REQUEST, "The body must be a JSON object.") from error


class _Handler(BaseHTTPRequestHandler):
    server: ShopServer

    def do_GET(self) -> None:
        if self.path == DOCUMENT_PATH:
            document = files(__package__).joinpath("openapi.yaml").read_text(encoding="utf-8")
            self._send(HTTPStatus.OK, document, "application/yaml")
        else:
            self._call_api()

    def _call_api(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._send(*self.server.answer(self.command, self.path, body), "application/json")

    do_POST = do_DELETE = _call_api

    def _send(self, status: HTTPStatus, text: str, content_type: str) -> None:
        body = text.encode()
        # Without Server and Date, which would cost the model tokens in every result.
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
