"""Pydantic AI, with `run_stream` and `message_history`. It ships no store on disk."""

from pydantic_ai import Agent, Tool
from pydantic_ai.capabilities import ToolSearch
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from . import API_KEY, MODEL, Build, Conversation, Open


async def build(given: Build) -> Open:
    agent = Agent(
        OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=given.url, api_key=API_KEY)),
        tools=[
            Tool(run) if given.setup.typed else Tool.from_schema(run, name, description, schema)
            for name, description, schema, run in given.functions
        ],
        capabilities=[ToolSearch(tools="all")] if given.setup.search else [],
    )

    def open_conversation(_: str) -> Conversation:
        history: list[ModelMessage] = []

        async def say(prompt: str) -> str:
            async with agent.run_stream(prompt, message_history=history) as run:
                pieces = [piece async for piece in run.stream_text(delta=True, debounce_by=None)]
            history[:] = run.all_messages()
            return "".join(pieces)

        return say

    return open_conversation
