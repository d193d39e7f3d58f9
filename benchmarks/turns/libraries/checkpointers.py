"""The checkpointer, for the two libraries that run on LangGraph."""

from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from . import Build


async def checkpointer(given: Build) -> BaseCheckpointSaver[Any]:
    if not given.setup.sqlite:
        return InMemorySaver()
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    return await given.stack.enter_async_context(AsyncSqliteSaver.from_conn_string(given.database))
