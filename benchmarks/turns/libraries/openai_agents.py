"""OpenAI Agents, with `run_streamed` and a session. Its tool search needs the Responses API."""

import asyncio
import json
from functools import partial
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelSettings,
    OpenAIChatCompletionsModel,
    Runner,
    SQLiteSession,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI

from ..functions import Function, Setup
from . import API_KEY, MODEL, Build, Open


async def build(given: Build) -> Open:
    set_tracing_disabled(True)
    agent = Agent(
        name="assistant",
        model=OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=given.url, api_key=API_KEY)),
        model_settings=ModelSettings(include_usage=True),
        tools=[_tool(each, given.setup) for each in given.functions],
    )
    database = given.database if given.setup.sqlite else ":memory:"

    async def say(session: SQLiteSession, prompt: str) -> str:
        events = Runner.run_streamed(agent, prompt, session=session).stream_events()
        pieces = [
            event.data.delta
            async for event in events
            if event.type == "raw_response_event"
            and event.data.type == "response.output_text.delta"
        ]
        return "".join(pieces)

    return lambda name: partial(say, SQLiteSession(name, database))


def _tool(function: Function, setup: Setup) -> FunctionTool:
    if setup.typed:
        return function_tool(function.run)
    # `function_tool` runs a sync function in the same way.
    run = partial(asyncio.to_thread, function.run) if setup.blocking else function.run

    async def invoke(_: Any, arguments: str) -> str:
        return json.dumps(await run(**json.loads(arguments)))

    name, description, schema, _ = function
    return FunctionTool(name, description, schema, invoke, strict_json_schema=False)
