"""The floor: a bare loop on the HTTP client that the others use. It checks and stores nothing."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx2

from . import MODEL, Build, Open

Message = dict[str, Any]

_MOST_ROUNDS = 5


async def build(given: Build) -> Open:
    limits = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)  # the SDK's
    client = httpx2.AsyncClient(base_url=given.url, limits=limits, timeout=600)
    await given.stack.enter_async_context(client)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(100))
    runs = {each.name: each.run for each in given.functions}
    tools = [
        {"type": "function", "function": {"name": name, "description": text, "parameters": schema}}
        for name, text, schema, _ in given.functions
    ]

    async def execute(call: Message) -> Message:
        function = call["function"]
        run = partial(runs[function["name"]], **json.loads(function["arguments"]))
        result = await (asyncio.to_thread(run) if given.setup.blocking else run())
        return {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}

    async def say(messages: list[Message], prompt: str) -> str:
        messages.append({"role": "user", "content": prompt})
        for _ in range(_MOST_ROUNDS):
            text, calls = await _ask(client, messages, tools)
            if not calls:
                messages.append({"role": "assistant", "content": text})
                break
            messages.append({"role": "assistant", "tool_calls": calls})
            messages += await asyncio.gather(*map(execute, calls))
        return text

    return lambda _: partial(say, [])


async def _ask(
    client: httpx2.AsyncClient, messages: list[Message], tools: list[Message]
) -> tuple[str, list[Message]]:
    body = {"model": MODEL, "messages": messages, "tools": tools, "stream": True}
    pieces: list[str] = []
    calls: list[Message] = []
    async with client.stream("POST", "chat/completions", json=body) as response:
        response.raise_for_status()
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                delta = json.loads(line.removeprefix("data: "))["choices"][0]["delta"]
                pieces.append(delta.get("content", ""))
                for part in delta.get("tool_calls", ()):
                    index = part.pop("index")
                    if index == len(calls):
                        calls.append(part)
                    else:
                        calls[index]["function"]["arguments"] += part["function"]["arguments"]
    return "".join(pieces), calls
