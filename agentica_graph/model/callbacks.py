"""Tell LangChain's callbacks and tracing about a request that bypassed LangChain."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, convert_to_messages
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables import ensure_config
from langgraph.constants import TAG_NOSTREAM

from ..jsonvalue import JsonObject
from .assembly import Assembly, completion_of
from .exchange import Reply


def reported(
    model: BaseChatModel, body: JsonObject, chunks: AsyncGenerator[JsonObject]
) -> AsyncGenerator[JsonObject]:
    """Pass the chunks on, reporting them as a run of the model."""
    config = ensure_config()
    manager = AsyncCallbackManager.configure(
        config.get("callbacks"),
        model.callbacks,
        model.verbose,
        config.get("tags"),
        [*(model.tags or ()), TAG_NOSTREAM],
        config.get("metadata"),
        {"ls_provider": "openai", "ls_model_name": body["model"], **(model.metadata or {})},
    )
    return _reporting(manager, model, body, chunks) if manager.handlers else chunks


async def _reporting(
    manager: AsyncCallbackManager,
    model: BaseChatModel,
    body: JsonObject,
    chunks: AsyncGenerator[JsonObject],
) -> AsyncGenerator[JsonObject]:
    async with aclosing(chunks):
        [run] = await manager.on_chat_model_start(
            {"name": model.get_name()},
            [convert_to_messages(body["messages"])],
            invocation_params={key: body[key] for key in body if key != "messages"},
            name=model.get_name(),
        )
        assembly = Assembly()
        try:
            async for chunk in chunks:
                if text := assembly.add(chunk):
                    piece = ChatGenerationChunk(message=AIMessageChunk(content=text))
                    await run.on_llm_new_token(text, chunk=piece)
                yield chunk
        except BaseException as error:
            await run.on_llm_error(error)
            raise
        message = _message(assembly.reply(), body["model"])
        await run.on_llm_end(LLMResult(generations=[[ChatGeneration(message=message)]]))


def _message(reply: Reply, model_name: str) -> AIMessage:
    raw_calls = completion_of(reply)["choices"][0]["message"].get("tool_calls", [])
    usage = reply.usage or {}
    return AIMessage(
        content=reply.text,
        additional_kwargs={"tool_calls": raw_calls} if raw_calls else {},
        response_metadata={"model_name": model_name, "finish_reason": reply.finish_reason},
        usage_metadata=UsageMetadata(
            input_tokens=usage.get("prompt_tokens") or 0,
            output_tokens=usage.get("completion_tokens") or 0,
            total_tokens=usage.get("total_tokens") or 0,
        )
        if usage
        else None,
    )
