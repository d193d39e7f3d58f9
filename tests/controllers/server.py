"""An MCP server for the tests. Run as a program, it speaks over stdio."""

import asyncio
import os
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import uvicorn
from mcp import StdioServerParameters
from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve
from mcp.types import (
    CallToolResult,
    EmbeddedResource,
    TextContent,
    TextResourceContents,
    ToolAnnotations,
)
from pydantic import BaseModel

STDIO = StdioServerParameters(command=sys.executable, args=[__file__])


class Name(BaseModel):
    name: str


def ask_name() -> Elicit[Name]:
    return Elicit("Who are you?", Name)


def build():
    server = MCPServer("test", log_level="CRITICAL")

    @server.tool(name="math.add", annotations=ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    def pid() -> int:
        return os.getpid()

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))
    def crash(log: str) -> None:
        with Path(log).open("a") as file:
            file.write("ran\n")
        os._exit(1)

    @server.tool()
    def fail() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="unknown region")], is_error=True)

    @server.tool()
    def summary() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="1 row")], structured_content={"ids": [7]})

    @server.tool()
    def people() -> list[Name]:
        return [Name(name="Ada"), Name(name="Bo")]

    @server.tool(structured_output=False)
    def media():
        note = TextResourceContents(uri="note://1", text="hello")
        return [Image(data=b"png", format="png"), EmbeddedResource(resource=note)]

    @server.tool()
    async def hang() -> None:
        await asyncio.sleep(60)

    @server.tool()
    async def header(name: str, ctx: Context) -> str:
        await asyncio.sleep(0.01)
        return ctx.headers.get(name, "")

    @server.tool()
    async def grow(ctx: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        await ctx.notify_tools_changed()
        if ctx.protocol_version < "2026":
            await ctx.session.send_tool_list_changed()
        return "grown"

    @server.tool()
    async def ask_midway(ctx: Context) -> str:
        return (await ctx.elicit("Who are you?", Name)).data.name

    @server.tool()
    def ask_first(who: Annotated[Name, Resolve(ask_name)]) -> str:
        return who.name

    return server


def http_server(app):
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0.1)
    return uvicorn.Server(config)


@contextmanager
def serving(app, port=0):
    """Serve an app on the loopback interface, and give its address."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        server = http_server(app)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


if __name__ == "__main__":
    build().run()
