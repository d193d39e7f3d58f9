"""DeepSeek. Most rules are from the request converter that it publishes."""

from dataclasses import replace
from typing import ClassVar

from langchain_deepseek import ChatDeepSeek

from tests.providers.servers.base import CACHED_TOKENS, INPUT_TOKENS, KEY, Refused, rule
from tests.providers.servers.chat_completions import (
    IMAGE_TYPES,
    ChatCompletions,
    calls_of,
    check_not_empty,
    format_of,
    functions_of,
    located_parts,
    thought,
    thoughts_in,
)

RECIPE = "github.com/deepseek-ai/deepseek-recipe, deepseek-recipe/src/protocol"
CONVERTER = f"{RECIPE}/openai/chat_completion/request/convert.rs"
ROLES = ("system", "user", "assistant", "tool", "latest_reminder")


def is_thinking(request):
    """It is on unless the request turns it off."""
    if thinking := request.body.get("thinking"):
        return thinking["type"] != "disabled"
    return request.body.get("reasoning_effort") != "none"


def sees_images(request):
    """The other model takes an image without complaint, and reads a placeholder."""
    return request.body["model"] != "deepseek-v4-pro"


def check_variant(value, known, place):
    if value not in known:
        raise Refused(
            f"Failed to deserialize the JSON body into the target type: {place}: unknown variant "
            f"`{value}`, expected one of {', '.join(f'`{each}`' for each in known)}",
            422,
        )


class DeepSeek(ChatCompletions):
    """Unknown parameters are ignored, `max_completion_tokens` among them."""

    name = "DeepSeek"
    paths = ("/chat/completions", "/v1/chat/completions", "/beta/chat/completions")
    endings = ("length", "filter")
    longest_name = 128
    # No source shows a header that asks for a wait.
    wait_headers: ClassVar[dict] = {}

    def model(self, **settings):
        own = {"model": "deepseek-flash", "api_base": f"{self.url}/v1", "api_key": KEY}
        if not self.reasons:
            own["extra_body"] = {"thinking": {"type": "disabled"}}
        return ChatDeepSeek(**own | settings)

    def hear(self, request):
        heard = super().hear(request)
        for said in heard.messages:
            said.thoughts = said.thoughts if is_thinking(request) else []
            said.attachments = said.attachments if sees_images(request) else []
        return heard

    def said(self, message):
        thoughts = thoughts_in(message.get("reasoning_content"))
        return replace(super().said(message), thoughts=thoughts)

    def message(self, request, answer, number):
        message = {**super().message(request, answer, number), "content": answer.text}
        if is_thinking(request):
            message["reasoning_content"] = thought(number) if self.reasons else ""
        return message

    def usage(self):
        return {
            **super().usage(),
            "prompt_cache_hit_tokens": CACHED_TOKENS,
            "prompt_cache_miss_tokens": INPUT_TOKENS - CACHED_TOKENS,
        }

    def last_chunks(self, request, choice):
        yield {"choices": [{**choice, "delta": {"content": ""}}], "usage": self.usage()}

    def error_body(self, status, message, fields):
        kinds = {401: "authentication_error", 429: "rate_limit_error"}
        kind = kinds.get(status, "server_error" if status >= 500 else "invalid_request_error")
        code = "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    @rule("langchain_deepseek/chat_models.py")
    def api_key(self, request):
        if (given := request.headers.get("authorization", "")) != f"Bearer {KEY}":
            raise Refused(f"Authentication Fails, Your api key: ****{given[-4:]} is invalid", 401)

    @rule(CONVERTER)
    def roles_and_parts(self, request):
        for index, message in enumerate(request.body["messages"]):
            check_variant(message["role"], ROLES, f"messages[{index}].role")
            check_not_empty(message.get("tool_calls"), f"messages[{index}].tool_calls")
        for index, _, _, part in located_parts(request):
            check_variant(part["type"], ("text", "image_url", "file"), f"messages[{index}]")

    @rule(f"api-docs.deepseek.com/guides/vision; {CONVERTER}")
    def only_images(self, request):
        # A file part is another way to send an image, and is flat, unlike OpenAI's.
        for index, role, _, part in located_parts(request):
            if part["type"] == "text" or not sees_images(request):
                continue
            if part["type"] == "file" and not part.keys() & {"file_id", "file_data"}:
                raise Refused(f".messages[{index}]: file must have a file_id or file_data")
            if role == "assistant":
                raise Refused("Image in assistant message is not supported")
            if "file_id" not in part and self.attachment(part) not in (*IMAGE_TYPES, "image/*"):
                raise Refused("You have uploaded an unsupported image.")

    @rule(f"api-docs.deepseek.com/guides/thinking_mode; {RECIPE}/reasoning_content.rs")
    def reasoning_comes_back(self, request):
        # The guide wants it on every reply of a request with tools. The converter checks only
        # since the user last spoke, but there also without tools. An empty string passes.
        messages = request.body["messages"] if is_thinking(request) else []
        for index, message in enumerate(messages):
            if message["role"] != "assistant" or message.get("reasoning_content") is not None:
                continue
            this_turn = all(later["role"] != "user" for later in messages[index:])
            if functions_of(request) or (this_turn and calls_of(message)):
                raise Refused(
                    "The `reasoning_content` in the thinking mode must be passed back to the API."
                )

    @rule("reported in github.com/deepseek-ai/DeepSeek-V3/issues/1376")
    def no_forced_call_while_thinking(self, request):
        forced = request.body.get("tool_choice") not in (None, "auto", "none")
        if forced and functions_of(request) and is_thinking(request):
            raise Refused("Thinking mode does not support this tool_choice")

    @rule(f"{RECIPE}/validation.rs")
    def function_declarations(self, request):
        functions = functions_of(request)
        if len({each["name"] for each in functions}) < len(functions):
            raise Refused("Tool names must be unique.")
        for each in functions:
            schema = each.get("parameters")
            if schema is not None and schema.get("type") != "object":
                raise Refused(
                    f"Invalid schema for function '{each['name']}': schema must be a JSON Schema "
                    f"of 'type: \"object\"', got 'type: {schema.get('type', 'null')}'."
                )

    @rule("reported in github.com/llm-exe/llm-exe/issues/662")
    def no_output_schema(self, request):
        if format_of(request).get("type") == "json_schema":
            raise Refused("This response_format type is unavailable now")
