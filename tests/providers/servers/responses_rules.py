"""What the Responses API refuses, whichever model is asked."""

import re

from openai.types import responses as sdk
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openai.types.responses.response_input_item_param import FunctionCallOutput, Message

from tests.providers.servers.base import Refused
from tests.providers.servers.chat_completions import IMAGE_TYPES, check_length, endpoint_rule
from tests.providers.servers.responses import (
    Responses,
    attachment_of,
    input_of,
    is_stored,
    item_parts,
)

ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc"}
REQUIRED_KEYS = {
    "message": ("role", "content"),
    "reasoning": ("summary",),
    "function_call": ("call_id", "name", "arguments"),
    "function_call_output": ("output",),
}
USER_PARTS = ("input_text", "input_image", "input_file", "input_audio")
ASSISTANT_PARTS = ("output_text", "refusal")


def keys_of(*types):
    return {key for each in types for key in each.__annotations__}


KNOWN_KEYS = {
    "message": keys_of(sdk.EasyInputMessageParam, sdk.ResponseOutputMessageParam, Message),
    "reasoning": keys_of(sdk.ResponseReasoningItemParam),
    "function_call": keys_of(sdk.ResponseFunctionToolCallParam),
    "function_call_output": keys_of(FunctionCallOutput),
    "input_text": keys_of(sdk.ResponseInputTextParam),
    "input_image": keys_of(sdk.ResponseInputImageParam),
    "input_file": keys_of(sdk.ResponseInputFileParam),
    "output_text": keys_of(sdk.ResponseOutputTextParam),
    "refusal": keys_of(sdk.ResponseOutputRefusalParam),
}


def responses_rule(source):
    return endpoint_rule("/responses", source)


def check_keys(value, known, prefix=""):
    for key in value:
        if key not in known:
            param = prefix + key
            raise Refused(f"Unknown parameter: '{param}'.", param=param, code="unknown_parameter")


def check_present(value, keys, prefix):
    for key in keys:
        if value.get(key) is None:
            raise Refused(
                f"Missing required parameter: '{prefix}{key}'.",
                param=prefix + key,
                code="missing_required_parameter",
            )


def check_value(value, supported, param):
    if value not in supported:
        raise Refused(
            f"Invalid value: {value!r}. Supported values are: {', '.join(map(repr, supported))}.",
            param=param,
            code="invalid_value",
        )


def check_image(kind):
    if kind not in (*IMAGE_TYPES, "image/*"):
        raise Refused(
            "You uploaded an unsupported image. Please make sure your image has one of the "
            "following formats: ['png', 'jpeg', 'gif', 'webp'].",
            code="invalid_image_format",
        )


def input_parts(request):
    """Each `(place, item, part)` of the messages and the functions' outputs."""
    for index, item in enumerate(input_of(request)):
        if key := {"message": "content", "function_call_output": "output"}.get(item["type"]):
            for place, part in enumerate(item_parts(item)):
                yield f"input[{index}].{key}[{place}]", item, part


class StrictResponses(Responses):
    @responses_rule("openai/types/responses/response_create_params.py")
    def responses_parameters(self, request):
        check_keys(request.body, keys_of(ResponseCreateParamsStreaming))
        options = request.body.get("stream_options") or {}
        check_keys(options, ["include_obfuscation"], "stream_options.")

    @responses_rule("openai/types/responses/function_tool_param.py")
    def flat_tools(self, request):
        for index, tool in enumerate(request.body.get("tools") or ()):
            if tool.get("type") == "function":
                check_present(tool, ["name"], f"tools[{index}].")
                check_keys(tool, keys_of(sdk.FunctionToolParam), f"tools[{index}].")

    @responses_rule("reported in github.com/anomalyco/opencode/pull/48857")
    def required_choice_needs_tools(self, request):
        if request.body.get("tool_choice") == "required" and not request.body.get("tools"):
            message = "Tool choice 'required' must be specified with 'tools' parameter."
            raise Refused(message, param="tool_choice")

    @responses_rule("openai/types/responses/response_input_item_param.py")
    def item_keys(self, request):
        for index, item in enumerate(input_of(request)):
            check_keys(item, KNOWN_KEYS.get(item["type"], item), f"input[{index}].")
            check_present(item, REQUIRED_KEYS.get(item["type"], ()), f"input[{index}].")
        for place, _, part in input_parts(request):
            check_keys(part, KNOWN_KEYS.get(part["type"], part), f"{place}.")

    @responses_rule("reported in github.com/digitallyinduced/haskell-agent/pull/689")
    def no_status_on_reasoning(self, request):
        # The SDK's type has the key, so a dumped reasoning item is a common cause.
        for index, item in enumerate(input_of(request)):
            if item["type"] == "reasoning":
                check_keys(item, item.keys() - {"status"}, f"input[{index}].")

    @responses_rule("openai/types/responses/easy_input_message_param.py")
    def roles_and_phases(self, request):
        # A phase that is left out is not refused, though it "can degrade performance".
        for index, item in enumerate(input_of(request)):
            if item["type"] == "message":
                roles = ("assistant", "system", "developer", "user")
                check_value(item["role"], roles, f"input[{index}]")
            if item.get("phase") is not None:
                check_value(item["phase"], ("commentary", "final_answer"), f"input[{index}].phase")

    @responses_rule("openai/types/responses/response_output_message_param.py and its input twin")
    def part_types(self, request):
        for place, item, part in input_parts(request):
            kinds = ASSISTANT_PARTS if item.get("role") == "assistant" else USER_PARTS
            check_value(part["type"], kinds, place)

    @responses_rule(
        "developers.openai.com/api/docs/guides/file-inputs; community.openai.com/t/653232"
    )
    def input_files_and_images(self, request):
        for place, _, part in input_parts(request):
            kind = attachment_of(part)
            if part["type"] == "input_image":
                check_image(kind)
            # The list of documents, sheets, text and code is long. These are plainly not on it.
            elif part["type"] == "input_file" and re.match("audio/|video/|application/zip", kind):
                raise Refused(f"Unsupported MIME type '{kind}'.", param=f"{place}.file_data")

    @responses_rule("reported in github.com/openai/codex/issues/33176")
    def id_prefixes(self, request):
        for index, item in enumerate(input_of(request)):
            prefix, given = ID_PREFIXES.get(item["type"], ""), item.get("id")
            if given is not None and not given.startswith(prefix):
                raise Refused(
                    f"Invalid 'input[{index}].id': '{given}'. Expected an ID that begins with "
                    f"'{prefix}'.",
                    param=f"input[{index}].id",
                    code="invalid_value",
                )

    @responses_rule("reported in github.com/earendil-works/pi/issues/1022")
    def id_lengths(self, request):
        for index, item in enumerate(input_of(request)):
            for key in ("id", "call_id"):
                check_length(item.get(key) or "", 64, f"input[{index}].{key}")

    @responses_rule("reported in github.com/openai/codex/issues/8145")
    def seals_are_whole(self, request):
        for item in input_of(request):
            if (seal := item.get("encrypted_content")) and not self.origin(item):
                raise Refused(
                    f"The encrypted content {seal[:4]}...{seal[-4:]} could not be verified.",
                    code="invalid_encrypted_content",
                )

    @responses_rule("reported in github.com/vercel/ai/issues/7543")
    def bare_ids_were_stored(self, request):
        for item in input_of(request):
            by_id = item["type"] in ("reasoning", "item_reference") and "id" in item
            if not by_id or item.get("encrypted_content"):
                continue
            if not (issued := self.issued.get(item["id"])) or not issued.stored:
                hint = (
                    " Items are not persisted when `store` is set to false. Try again with "
                    "`store` set to true, or remove this item from your input."
                )
                message = f"Item with id '{item['id']}' not found."
                raise Refused(message + ("" if is_stored(request) else hint), 404, param="input")

    @responses_rule("openai/types/responses/response_create_params.py")
    def previous_response_was_stored(self, request):
        previous = request.body.get("previous_response_id")
        if previous and previous not in self.conversations:
            message = f"Previous response with id '{previous}' not found."
            raise Refused(message, param="previous_response_id")

    @responses_rule("reported in github.com/vercel/ai/issues/7883")
    def distinct_ids(self, request):
        ids = [item["id"] for item in self.conversation(request) if item.get("id")]
        for each in ids:
            if ids.count(each) > 1:
                raise Refused(
                    f"Duplicate item found with id {each}. Remove duplicate items from your "
                    "input and try again.",
                    param="input",
                )

    # With store=false, a call and its reasoning were each taken alone:
    # github.com/jin-bo/agentao/pull/321. A message was not: NousResearch/hermes-agent/pull/102282.

    @responses_rule("reported in github.com/vercel/ai/issues/7099")
    def reasoning_keeps_its_follower(self, request):
        items = self.conversation(request) if is_stored(request) else []
        for item, following in zip(items, [*items[1:], {}], strict=False):
            if item["type"] == "reasoning" and (issued := self.issued.get(item.get("id"))):
                follower = [each["id"] for each in issued.output[1:2]]
                if following.get("id") not in follower:
                    raise Refused(
                        f"Item '{item['id']}' of type 'reasoning' was provided without its "
                        "required following item.",
                        param="input",
                    )

    @responses_rule("reported in github.com/cline/cline/issues/12242")
    def followers_keep_their_reasoning(self, request):
        seen = set()
        for item in self.conversation(request):
            seen.add(item.get("id"))
            issued = self.issued.get(item.get("id"))
            if not issued or not (is_stored(request) or item["type"] == "message"):
                continue
            first = issued.output[0]
            if first["type"] == "reasoning" and first["id"] not in seen:
                raise Refused(
                    f"Item '{item['id']}' of type '{item['type']}' was provided without its "
                    f"required 'reasoning' item: '{first['id']}'.",
                    param="input",
                )

    @responses_rule("reported in community.openai.com/t/1142327")
    def calls_and_outputs_pair(self, request):
        called, answered = [], []
        for item in self.conversation(request):
            if item["type"] == "function_call":
                called.append(item["call_id"])
            elif item["type"] == "function_call_output" and (call_id := item.get("call_id")):
                answered.append(call_id)
                if call_id not in called:
                    message = f"No tool call found for function call output with call_id {call_id}."
                    raise Refused(message, param="input")
        for call_id in called:
            if call_id not in answered:
                raise Refused(f"No tool output found for function call {call_id}.", param="input")
