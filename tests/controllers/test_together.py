"""One conversation with a class, an HTTP API and an MCP server."""

import json
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from agentica_graph import Agentica, ClassController, FromContext, HttpController, McpController
from agentica_graph.testing import ScriptedModel, calls, says, selects

from .server import is_running, serving
from .support import executions, script

TEXT = {"type": "string"}
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Shop", "version": "1"},
    "paths": {
        "/price": {
            "get": {
                "operationId": "price",
                "parameters": [
                    {"name": "sku", "in": "query", "required": True, "schema": TEXT},
                    {"name": "tenant", "in": "query", "required": True, "schema": TEXT},
                ],
                "responses": {"200": {"description": "The price."}},
            }
        }
    },
}


class Till:
    def receipt(self, cents: int, user_id: str) -> str:
        return f"{user_id} pays {cents}"


@pytest.fixture(scope="module")
def shop_url():
    def price(request):
        seen = {**request.query_params, "auth": request.headers.get("authorization")}
        return JSONResponse({"cents": 500, **seen})

    with serving(Starlette(routes=[Route("/price", price)])) as address:
        yield address


def test_one_conversation_uses_all_three_kinds_with_per_run_values(shop_url, mcp_url):
    headers = {"Authorization": FromContext("token", "Bearer {}")}
    tenant = {"query.tenant": FromContext("tenant")}
    controllers = [
        HttpController("shop", DOCUMENT, base_url=shop_url, headers=headers, supply=tenant),
        McpController("maths", mcp_url, headers=headers),
        ClassController("till", Till(), supply={"user_id": FromContext("user")}),
    ]
    model = ScriptedModel(
        selects("price", "math_add"),
        calls("price", query={"sku": "A1"}) | calls("math_add", a=500, b=40),
        says("It is 540 with delivery."),
        *script("receipt", cents=540),
    )
    context = {"token": "tk-4f9a27c1", "tenant": "acme", "user": "ada"}
    with model, Agentica(model, controllers) as agent:
        for prompt in ("What is A1 with delivery?", "Buy it."):
            agent.conversate(prompt, context=context)

    price, total, receipt = executions(agent.histories)
    assert price.value["body"]["tenant"] == "acme"
    assert "[redacted]" in price.value["body"]["auth"]
    assert total.value == [{"type": "text", "text": "540"}]
    assert receipt.value == "ada pays 540"
    assert "4f9a27c1" not in json.dumps(agent.state)


@pytest.mark.integration
def test_a_notebook_does_the_same_across_cells(shop_url):
    pytest.importorskip("ipykernel")
    manager = pytest.importorskip("jupyter_client.manager")
    cells = [
        """

from agentica_graph import Agentica, ClassController, HttpController, McpController
from agentica_graph.testing import ScriptedModel
from tests.controllers.support import executions, script, text
from tests.controllers.server import STDIO
from tests.controllers.test_together import DOCUMENT, Till
""",
        f"""
shop = HttpController("shop", DOCUMENT, base_url={shop_url!r}, supply={{"query.tenant": "acme"}})
till = ClassController("till", Till(), supply={{"user_id": "ada"}})
model = ScriptedModel(
    *script("pid"),
    *script("price", query={{"sku": "A1"}}),
    *script("receipt", cents=500),
    *script("pid"),
)
agent = Agentica(model, [shop, till, McpController("child", STDIO)])
""",
        "print(text(executions(agent.conversate('Who?'))[0]))",
        "print(executions(await agent.aconversate('Price?'))[0].value['body']['cents'])",
        "print(executions(agent.conversate('Buy.'))[0].value)",
        "print(text(executions(await agent.aconversate('Who?'))[0]))",
        "agent.close()",
    ]
    root = str(Path(__file__).parents[2])
    kernel, client = manager.start_new_kernel(cwd=root)
    printed = []

    def hear(message):
        if message["msg_type"] == "stream":
            printed.append(message["content"]["text"])

    try:
        for cell in cells:
            reply = client.execute_interactive(cell, timeout=60, output_hook=hear)["content"]
            assert reply["status"] == "ok", reply["traceback"]
        first, cents, receipt, last = "".join(printed).splitlines()
        assert (cents, receipt, last) == ("500", "ada pays 500", first)
        assert not is_running(int(first))
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
