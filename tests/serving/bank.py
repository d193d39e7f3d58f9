"""What a served agent talks to: a bank's HTTP API, and a scripted model that uses it."""

import json
import threading
from collections import defaultdict
from contextlib import contextmanager

from agentica_graph.testing import calls, says, selects
from tests.http.support import TEXT, document, record
from tests.wire import ModelServer, serving, tool_names

API_TOKENS = {"ada": "bank-key-of-ada-51c9", "bob": "bank-key-of-bob-07e2"}
GREETING = "Hello, how can I help?"
DONE = "That is paid."


def teller(body):
    """Pays for "Pay X" and chats otherwise. It takes no hint: asked again, it pays again."""
    messages = body["messages"]
    asked = max(number for number, each in enumerate(messages) if each["role"] == "user")
    request, tools = messages[asked]["content"].splitlines()[0], tool_names(body)
    if tools == ["selectFunctions"]:
        return selects("pay") if request.startswith("Pay ") else says(GREETING)
    if "pay" in tools and asked == len(messages) - 1:
        return calls("pay", body={"payee": request.removeprefix("Pay ")})
    return says("" if tools else DONE)


class Bank:
    """Notes each payment as it arrives. One to a payee who is held gets no answer until then."""

    def __init__(self):
        self.payments = defaultdict(list)
        self._held = {}

    @contextmanager
    def holding(self, payee):
        self._held[payee] = threading.Event()
        try:
            yield
        finally:
            self._held[payee].set()

    def respond(self, handler):
        if handler.command == "GET":
            body = {"required": True, "content": {"application/json": {"schema": _PAYMENT}}}
            root = {"servers": [{"url": "/"}]}
            spec = document("/payments", "post", root=root, operationId="pay", requestBody=body)
            return handler.send_json(spec)
        payee, authorization = handler.body["payee"], handler.headers["authorization"]
        self.payments[payee].append(authorization)
        if payee in self._held:
            self._held[payee].wait(120)
        return handler.send_json({"paid": payee, "by": authorization})


_PAYMENT = record(["payee"], payee=TEXT)


@contextmanager
def open_bank(folder, model=teller):
    """Yields the bank, and the settings that point deploy/graph.py at it and at the model."""
    bank = Bank()
    tokens = folder / "api-tokens.json"
    tokens.write_text(json.dumps(API_TOKENS))
    with serving(bank.respond) as url, ModelServer(otherwise=model) as model_server:
        yield (
            bank,
            {
                "AGENT_MODEL": "openai:scripted",
                "AGENT_OPENAPI": f"{url}/openapi.json",
                "AGENT_API_TOKENS": str(tokens),
                "OPENAI_BASE_URL": model_server.url,
                "OPENAI_API_KEY": "test-key-123",
            },
        )
