"""OpenAI and Azure: both endpoints on one host, with rules that follow the model."""

import re
from typing import ClassVar
from urllib.parse import parse_qs, urlsplit

from langchain_openai import AzureChatOpenAI, ChatOpenAI
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.providers.servers.base import KEY, Refused, as_json, rule
from tests.providers.servers.chat_completions import (
    ChatCompletions,
    calls_of,
    chat_rule,
    check_length,
    check_name,
    check_not_empty,
    format_of,
    functions_of,
    located_parts,
    path_of,
)
from tests.providers.servers.openai_schemas import shape_faults, strict_faults
from tests.providers.servers.responses import Responses
from tests.providers.servers.responses_rules import (
    StrictResponses,
    check_image,
    check_keys,
    check_present,
    check_value,
    input_parts,
    keys_of,
    responses_rule,
)

RESPONSES_ONLY = r"codex|^(gpt-5[.\d]*|o\d)-pro"
ALWAYS_REASONS = r"gpt-6[.\d]*-astra|gpt-6\.\d+-sol"


def version(model):
    """(5, 6) for gpt-5.6-terra, and (0, 0) for a name of another form."""
    found = re.match(r"gpt-(\d)(?:\.(\d+))?\b", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def at_responses(request):
    return path_of(request).endswith("/responses")


def asked_effort(request):
    reasoning = request.body.get("reasoning") or {}
    return request.body.get("reasoning_effort") or reasoning.get("effort")


def unsupported(param, advice=""):
    message = f"Unsupported parameter: '{param}' is not supported with this model.{advice}"
    return Refused(message, param=param, code="unsupported_parameter")


class OpenAI(ChatCompletions, StrictResponses):
    paths = ("/v1/chat/completions", "/v1/responses")
    endings = ("length", "refusal", "filter")
    wait_headers: ClassVar[dict] = {"retry-after": "0", "retry-after-ms": "1"}

    def client(self, **settings):
        return ChatOpenAI(**{"base_url": f"{self.url}/v1", "api_key": KEY, **settings})

    def hear(self, request):
        return (Responses if at_responses(request) else ChatCompletions).hear(self, request)

    def answer(self, request, answer, number):
        protocol = Responses if at_responses(request) else ChatCompletions
        return protocol.answer(self, request, answer, number)

    def is_reasoning(self, request):
        """From gpt-5.1 to gpt-5.4 the default effort is none."""
        if effort := asked_effort(request):
            return effort != "none"
        return version(self.model_behind(request)) >= (5, 5)

    @classmethod
    def rules(cls):
        """A request that is not let in is not read."""
        rules = super().rules()
        first = ("api_key", "known_path", "known_deployment")
        return {name: rules[name] for name in first if name in rules} | rules

    @rule("openai/_client.py")
    def api_key(self, request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            raise Refused("Incorrect API key provided.", 401, code="invalid_api_key")

    @chat_rule("openai/types/shared/responses_model.py; github.com/alvinunreal/tmuxai/issues/82")
    def responses_only_models(self, request):
        if re.search(RESPONSES_ONLY, self.model_behind(request)):
            message = "This model is only supported in v1/responses and not in v1/chat/completions."
            raise Refused(message, 404, param="model")

    @chat_rule("openai/types/chat/completion_create_params.py")
    def chat_parameters(self, request):
        check_keys(request.body, keys_of(CompletionCreateParamsStreaming))
        if request.body.get("stream_options") and not request.body.get("stream"):
            message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
            raise Refused(message, param="stream_options")

    @rule("langchain_openai/data/_profiles.py; reported in github.com/genkit-ai/genkit/pull/6303")
    def efforts(self, request):
        model, effort = self.model_behind(request), asked_effort(request)
        if (effort == "none" and re.match(ALWAYS_REASONS, model)) or (
            effort == "minimal" and version(model) >= (5, 1)
        ):
            param = "reasoning.effort" if at_responses(request) else "reasoning_effort"
            message = f"Unsupported value: '{param}' does not support '{effort}' with this model."
            raise Refused(message, param=param, code="unsupported_value")

    @chat_rule("reported in github.com/BerriAI/litellm/pull/34569; openai/openai-openapi#541")
    def tools_while_reasoning(self, request):
        # gpt-5.4 and gpt-5.5 refuse an effort that is asked for. Later ones refuse their default.
        model = self.model_behind(request)
        since = (5, 4) if asked_effort(request) else (5, 6)
        if functions_of(request) and self.is_reasoning(request) and version(model) >= since:
            advice = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            raise Refused(
                f"Function tools with reasoning_effort are not supported for {model} in "
                "/v1/chat/completions. "
                + (advice if version(model) >= (5, 6) else "Please use /v1/responses instead."),
                param="reasoning_effort",
            )

    @chat_rule("reported in github.com/fish2018/YPrompt/issues/26")
    def max_tokens(self, request):
        model = self.model_behind(request)
        if "max_tokens" in request.body and (version(model) >= (5, 0) or re.match(r"o\d", model)):
            raise unsupported("max_tokens", " Use 'max_completion_tokens' instead.")

    @chat_rule("openai/types/chat/completion_create_params.py")
    def stop_sequences(self, request):
        model = self.model_behind(request)
        if request.body.get("stop") and model in ("gpt-6.3-astra", "gpt-6-luna"):
            raise unsupported("stop")

    @rule("community.openai.com/t/1412047; reported in github.com/johny-b/llmcomp/issues/69")
    def sampling_while_reasoning(self, request):
        for param in ("temperature", "top_p") if self.is_reasoning(request) else ():
            if (value := request.body.get(param)) in (None, 1):
                continue
            if param == "top_p" or at_responses(request):
                raise unsupported(param)
            raise Refused(
                f"Unsupported value: 'temperature' does not support {value} with this model. "
                "Only the default (1) value is supported.",
                param=param,
                code="unsupported_value",
            )

    @chat_rule("reported in github.com/zed-industries/zed/issues/32946; vllm-project/vllm#39780")
    def number_of_tools(self, request):
        check_not_empty(request.body.get("tools"), "tools")
        check_length(request.body.get("tools") or [], 128, "tools")

    @chat_rule("reported in github.com/dapr/dapr-agents/issues/248")
    def tool_options_need_tools(self, request):
        for param in ("tool_choice", "parallel_tool_calls"):
            if request.body.get(param) is not None and not request.body.get("tools"):
                raise Refused(
                    f"Invalid value for '{param}': '{param}' is only allowed when 'tools' are "
                    "specified.",
                    param=param,
                )

    @rule("reported in github.com/langchain-ai/langchainjs/issues/9804; PrefectHQ/fastmcp#2464")
    def parameter_schemas(self, request):
        check_functions(functions_of(request), shape_faults)

    @rule("developers.openai.com/api/docs/guides/structured-outputs, at second hand")
    def strict_schemas(self, request):
        check_functions([it for it in functions_of(request) if it.get("strict")], strict_faults)
        wanted = format_of(request)
        for fault in strict_faults(wanted["schema"]) if wanted.get("strict") else ():
            raise Refused(
                f"Invalid schema for response_format '{wanted.get('name')}': {fault}",
                param="text.format.schema" if at_responses(request) else "response_format",
            )

    @chat_rule("reported in github.com/jin-bo/agentao/pull/321; openai/openai-node#1341")
    def past_calls(self, request):
        # Until 2026 an id could have only 40 characters.
        for index, message in enumerate(request.body["messages"]):
            check_not_empty(message.get("tool_calls"), f"messages[{index}].tool_calls")
            for place, call in enumerate(calls_of(message)):
                param = f"messages[{index}].tool_calls[{place}]."
                check_present(call, ["id", "type"], param)
                check_length(call["id"], 64, f"{param}id")
                check_name(call["function"]["name"], 64, f"{param}function.name")

    @chat_rule("openai/types/chat/chat_completion_message_param.py and the types that it names")
    def chat_parts(self, request):
        for index, role, place, part in located_parts(request):
            kinds = {"user": ("image_url", "input_audio", "file"), "assistant": ("refusal",)}
            param = f"messages[{index}].content[{place}].type"
            check_value(part["type"], ("text", *kinds.get(role, ())), param)

    @chat_rule("developers.openai.com/api/docs/guides/file-inputs; community.openai.com/t/653232")
    def chat_files_and_images(self, request):
        for index, _, place, part in located_parts(request):
            kind = self.attachment(part)
            if part["type"] == "image_url":
                check_image(kind)
            elif part["type"] == "file" and kind != "application/pdf":
                param = f"messages[{index}].content[{place}].file.file_data"
                raise Refused(
                    f"Invalid file data: '{param}'. Expected a base64-encoded data URL with an "
                    f"application/pdf MIME type, but got unsupported MIME type '{kind}'.",
                    param=param,
                    code="invalid_value",
                )

    @chat_rule("openai/types/chat/completion_create_params.py")
    def chat_audio(self, request):
        for *_, part in located_parts(request):
            if part["type"] == "input_audio" and "audio" not in self.model_behind(request):
                raise Refused("Content blocks are expected to be either text or image_url type.")

    @responses_rule("openai/types/responses/response_create_params.py; langchain_openai's profiles")
    def responses_audio(self, request):
        for place, _, part in input_parts(request):
            if part["type"] != "input_audio":
                continue
            if not self.model_behind(request).startswith("gpt-6.3-astra"):
                raise Refused("This model does not support audio input.", param=place)
            check_present(part, [] if "file_id" in part else ["audio_url"], f"{place}.")


def check_functions(functions, faults):
    for function in functions:
        for fault in faults(function["parameters"]) if function.get("parameters") else ():
            message = f"Invalid schema for function '{function['name']}': {fault}"
            raise Refused(message, param="tools", code="invalid_function_parameters")


class OpenAIChat(OpenAI):
    name = "OpenAI, Chat Completions"
    # This endpoint keeps the reasoning to itself, and only counts it.
    takes_reasoning_back = False

    def model(self, **settings):
        own = {"model": "gpt-5.5" if self.reasons else "gpt-5.4-mini", "use_responses_api": False}
        return self.client(**own | settings)


class OpenAIResponses(OpenAI):
    """A model that takes tools only on Responses, though its client does not know that."""

    name = "OpenAI, Responses"

    def model(self, **settings):
        return self.client(**{"model": "gpt-5.6-terra", **settings})


class Azure(OpenAI):
    """The client knows only the deployment's name.

    Attributes:
        deployed: The model behind it. The default takes tools on Chat Completions, unless it
            reasons.
        filters_prompts: Whether a "filter" ending blocks the prompt, with an HTTP 400, rather
            than the reply.
    """

    name = "Azure OpenAI"
    host = "azure"
    deployment = "assistant"

    def __init__(self, brain, *, reasons=False, deployed=None, filters_prompts=False):
        super().__init__(brain, reasons=reasons)
        self.deployed = deployed or ("gpt-5.6-terra" if reasons else "gpt-5.4-mini")
        self.filters_prompts = filters_prompts

    def model(self, **settings):
        own = {"azure_deployment": self.deployment, "api_version": "2025-04-01-preview"}
        return AzureChatOpenAI(**{"azure_endpoint": self.url, "api_key": KEY, **own, **settings})

    def model_behind(self, request):
        return self.deployed

    def answer(self, request, answer, number):
        if answer.ending != "filter" or not self.filters_prompts:
            return super().answer(request, answer, number)
        # As in docs.litellm.ai/docs/errors/azure/content-filter.
        inner = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": verdict(True)}
        message = (
            "The response was filtered due to the prompt triggering Azure OpenAI's content "
            "management policy. Please modify your prompt and retry."
        )
        fields = {"type": None, "param": "prompt", "code": "content_filter", "status": 400}
        return as_json({"error": {"message": message, **fields, "innererror": inner}}, 400)

    def chunks(self, request, message, finish):
        prompt = {"prompt_index": 0, "content_filter_results": verdict(False)}
        blank = {"id": "", "object": "", "created": 0, "model": ""}
        yield {**blank, "choices": [], "prompt_filter_results": [prompt]}
        yield from super().chunks(request, message, finish)

    def last_chunks(self, request, choice):
        results = verdict(choice["finish_reason"] == "content_filter")
        return super().last_chunks(request, {**choice, "content_filter_results": results})

    def error(self, request, status, message, **fields):
        # The gateway's own errors have only a code and a message.
        if status not in (401, 429):
            return super().error(request, status, message, **fields)
        headers = self.wait_headers if status == 429 else {}
        return as_json({"error": {"code": str(status), "message": message}}, status, headers)

    @rule("openai/lib/azure.py")
    def api_key(self, request):
        given = request.headers.get("api-key"), request.headers.get("authorization")
        if KEY not in given and f"Bearer {KEY}" not in given:
            message = "Access denied due to invalid subscription key or wrong API endpoint."
            raise Refused(message, 401)

    @rule("openai/lib/azure.py")
    def known_path(self, request):
        served = r"/openai/((v1|deployments/[^/]+)/chat/completions|(v1/)?responses)"
        if not re.fullmatch(served, path_of(request)):
            raise Refused("Resource not found", 404, code="404")

    @rule("reported in github.com/egoist/chatwise-releases/issues/992")
    def known_deployment(self, request):
        # Responses has no deployment in its path, so the body's `model` must name it.
        in_path = re.search("/deployments/([^/]+)", request.path)
        if (in_path[1] if in_path else request.body.get("model")) != self.deployment:
            message = "The API deployment for this resource does not exist."
            raise Refused(message, 404, code="DeploymentNotFound")

    @responses_rule("reported in github.com/Aider-AI/aider/issues/4029")
    def responses_version(self, request):
        [asked] = parse_qs(urlsplit(request.path).query).get("api-version", [""])
        if "/v1/" not in request.path and asked < "2025-03-01":
            raise Refused(
                "Azure OpenAI Responses API is enabled only for api-version 2025-03-01-preview "
                "and later"
            )


def verdict(filtered):
    return {"violence": {"filtered": filtered, "severity": "high" if filtered else "safe"}}
