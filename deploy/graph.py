"""The agent that is served. Change `make_graph` to serve your own.

Settings:
    AGENT_MODEL       The model, by default openai:gpt-6-luna.
    AGENT_OPENAPI     The path or URL of an OpenAPI document. Without it, the demo shop.
    AGENT_API_TOKENS  A JSON file of each user's bearer token for that API.
    AGENT_EDITABLE    1 lets clients edit the state, as Studio does.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langgraph.pregel import Pregel

from agentica_graph import Config, Controller, FromContext, HttpController, build_graph
from agentica_graph.demo import Shop
from agentica_graph.serving import served

API_TOKENS = os.environ.get("AGENT_API_TOKENS")


def credentials(user: Any, sent: Mapping[str, Any]) -> dict[str, Any]:
    """Look up the user's token as each run starts. This is the place to ask your secret store."""
    if not API_TOKENS or user is None:
        return {}
    return {"api_token": json.loads(Path(API_TOKENS).read_bytes()).get(user.identity)}


def controllers() -> list[Controller]:
    if document := os.environ.get("AGENT_OPENAPI"):
        headers = {"Authorization": FromContext("api_token", "Bearer {}")} if API_TOKENS else {}
        return [HttpController("api", document, headers=headers)]
    return Shop().__enter__().controllers()  # open for as long as the server runs


def make_graph() -> Pregel[Any, Any, Any, Any]:
    model = os.environ.get("AGENT_MODEL", "openai:gpt-6-luna")
    builder = build_graph(model, controllers(), config=Config(approve="writes"))
    return served(builder, context=credentials, editable=os.environ.get("AGENT_EDITABLE") == "1")


# Made once, so that every run shares the parsed document and the connection pools.
graph = make_graph()
