"""LangChain's `create_agent`, with a checkpointer, streaming messages."""

import warnings
from functools import partial

from langchain.agents import create_agent
from langchain.agents.middleware import ToolSearchMiddleware
from langchain_core.messages import AIMessageChunk
from langchain_core.tools import StructuredTool, tool
from langchain_openai import ChatOpenAI

from . import API_KEY, MODEL, Build, Open
from .checkpointers import checkpointer


async def build(given: Build) -> Open:
    setup = given.setup
    warnings.filterwarnings("ignore", ".* is in beta")
    kind = "func" if setup.blocking else "coroutine"
    tools = [
        tool(run)
        if setup.typed
        else StructuredTool(name=name, description=description, args_schema=schema, **{kind: run})
        for name, description, schema, run in given.functions
    ]
    agent = create_agent(
        ChatOpenAI(model=MODEL, base_url=given.url, api_key=API_KEY, stream_usage=True),
        tools,
        middleware=[ToolSearchMiddleware(searchable_tools=tools)] if setup.search else [],
        checkpointer=await checkpointer(given),
    )

    async def say(name: str, prompt: str) -> str:
        stream = agent.astream(
            {"messages": [{"role": "user", "content": prompt}]},
            {"configurable": {"thread_id": name}},
            stream_mode="messages",
        )
        return "".join(
            [each.content async for each, _ in stream if isinstance(each, AIMessageChunk)]
        )

    return lambda name: partial(say, name)
