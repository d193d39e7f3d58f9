"""Small documents, and a controller whose requests stay in the process."""

import copy
import email
import email.policy
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import jsonschema_rs

from agentica_graph import HttpController

TEXT = {"type": "string"}
INTEGER = {"type": "integer"}


def document(path="/things", method="get", version="3.0.3", root=None, **operation):
    head = {"openapi": version, "servers": [{"url": "https://api.example.test"}]}
    if version == "2.0":
        head = {"swagger": version, "host": "api.example.test"}
    operation = {"operationId": "act", "responses": {"200": {"description": "OK"}}, **operation}
    info = {"title": "Example", "version": "1"}
    return {**head, "info": info, "paths": {path: {method: operation}}, **(root or {})}


def parameter(name, location="query", schema=TEXT, **more):
    return {"name": name, "in": location, "schema": schema, "required": location == "path", **more}


def posting(schema, media_type="application/json", schemas=None, version="3.0.3", **more):
    body = {"required": True, "content": {media_type: {"schema": schema, **more}}}
    root = {"components": {"schemas": schemas or {}}}
    return document(method="post", version=version, root=root, requestBody=body)


def record(required=(), **properties):
    return {
        "type": "object",
        "properties": properties,
        **({"required": [*required]} if required else {}),
    }


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def fits(schema, value):
    return jsonschema_rs.Draft202012Validator(schema, validate_formats=True).is_valid(value)


def parts(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    return list(
        email.message_from_bytes(head + request.content, policy=email.policy.HTTP).iter_parts()
    )


class Api:
    def __init__(self, source, answer=None, client_options=None, **options):
        self.requests = []

        def handle(request):
            self.requests.append(request)
            return answer(request) if answer else httpx.Response(200, json={})

        client = httpx.AsyncClient(transport=httpx.MockTransport(handle), **(client_options or {}))
        self.controller = HttpController("api", source, client=client, **options)
        self.operation = next(iter(self.controller.operations), None)

    def accepts(self, **arguments):
        return fits(self.operation.parameters, arguments) and not self.operation.check(arguments)

    async def call(self, **arguments):
        assert self.accepts(**arguments)
        return await self.operation.execute(arguments)

    async def sent(self, **arguments):
        await self.call(**arguments)
        return self.requests[-1]


@contextmanager
def serving(answer):
    """A loopback server. `answer(handler)` gives (status, headers, content), or None to hang up."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append(copy.copy(self))  # One handler serves a whole connection.
            if (reply := answer(self)) is None:
                self.close_connection = True
                return
            status, headers, content = reply
            self.send_response(status)
            for name, value in {"content-length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def handle(self):
            with suppress(ConnectionError):  # A cancelled call hangs up.
                super().handle()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", seen
    finally:
        server.shutdown()
        server.server_close()
