"""For each rule of the OpenAI family's servers, a request that it refuses."""

from tests.providers.servers.deepseek import DeepSeek
from tests.providers.servers.groq import Groq
from tests.providers.servers.mistral import Mistral
from tests.providers.servers.openai import Azure, OpenAIChat, OpenAIResponses

OPENAI = (OpenAIChat, OpenAIResponses, Azure)
ALL = (*OPENAI, DeepSeek, Groq, Mistral)

ASK = {"role": "user", "content": "Refund order 7."}
REPLY = {"role": "assistant", "content": "Done."}
SCHEMA = {
    "type": "object",
    "properties": {"order": {"type": "integer"}, "note": {"type": "string"}},
    "required": ["order"],
}
STRICT_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "order", "schema": SCHEMA, "strict": True},
}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
SOUND = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
CALL_ITEM = {"type": "function_call", "call_id": "call_1_0", "name": "refund", "arguments": "{}"}
OUTPUT_ITEM = {"type": "function_call_output", "call_id": "call_1_0", "output": "Refunded."}


def tool(**changes):
    function = {"name": "refund", "description": "Refund an order.", "parameters": SCHEMA}
    return {"type": "function", "function": function | changes}


def flat_tool(**changes):
    return {"type": "function", "strict": False, **tool(**changes)["function"]}


TOOL = tool()


def called(call_id="abcdefghi"):
    function = {"name": "refund", "arguments": '{"order": 7}'}
    call = {"id": call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(call_id="abcdefghi"):
    return {"role": "tool", "tool_call_id": call_id, "content": "Refunded."}


def file(kind):
    return {"type": "file", "file": {"filename": "a", "file_data": f"data:{kind};base64,AAAA"}}


def after_asking(*messages):
    return {"messages": [ASK, *messages]}


def showing(part, key="messages"):
    return {key: [{"role": "user", "content": [part]}]}


# Each row has the servers, the rule, and what the request has beyond a plain question. A function
# takes the reasoning and the call of an earlier reply from Responses, and gives the items to send.
REFUSALS = [
    (ALL, "api_key", {"key": "wrong"}),
    (ALL, "known_path", {"path": "/v2/chat"}),
    (ALL, "function_names", {"tools": [tool(name="orders.refund")]}),
    (ALL, "content_or_calls", after_asking({"role": "assistant", "content": None}, ASK)),
    ((*OPENAI, DeepSeek), "results_follow_calls", after_asking(REPLY, result())),
    ((*OPENAI, DeepSeek, Mistral), "calls_have_results", after_asking(called(), ASK)),
    ((*OPENAI, Groq), "number_of_tools", {"tools": [tool(name=f"f{n}") for n in range(129)]}),
    # OpenAI, on Chat Completions
    (OPENAI, "responses_only_models", {"model": "gpt-5.5-pro"}),
    (OPENAI, "chat_parameters", {"reasoning": {"effort": "low"}}),
    (OPENAI, "efforts", {"model": "gpt-6-astra", "reasoning_effort": "none"}),
    (OPENAI, "tools_while_reasoning", {"model": "gpt-5.6-terra", "tools": [TOOL]}),
    (OPENAI, "tools_while_reasoning", {"reasoning_effort": "low", "tools": [TOOL]}),
    (OPENAI, "max_tokens", {"max_tokens": 100}),
    (OPENAI, "stop_sequences", {"model": "gpt-6-luna", "stop": ["."]}),
    (OPENAI, "sampling_while_reasoning", {"model": "gpt-6-luna", "temperature": 0}),
    (OPENAI, "tool_options_need_tools", {"tool_choice": "auto"}),
    (OPENAI, "parameter_schemas", {"tools": [tool(parameters={"anyOf": [SCHEMA]})]}),
    (OPENAI, "strict_schemas", {"tools": [tool(strict=True)]}),
    (OPENAI, "strict_schemas", {"response_format": STRICT_FORMAT}),
    (OPENAI, "past_calls", after_asking(called("a" * 65), result("a" * 65))),
    (OPENAI, "chat_parts", after_asking(called(), result() | {"content": [IMAGE]})),
    (OPENAI, "chat_files_and_images", showing(file("text/csv"))),
    (OPENAI, "chat_audio", showing(SOUND)),
    # OpenAI, on Responses
    (OPENAI, "responses_parameters", {"input": [ASK], "max_completion_tokens": 100}),
    (OPENAI, "flat_tools", {"input": [ASK], "tools": [TOOL]}),
    (OPENAI, "required_choice_needs_tools", {"input": [ASK], "tool_choice": "required"}),
    (OPENAI, "item_keys", {"input": [ASK, CALL_ITEM | {"index": 0}, OUTPUT_ITEM]}),
    (OPENAI, "roles_and_phases", {"input": [ASK, REPLY | {"phase": "draft"}, ASK]}),
    (OPENAI, "part_types", showing({"type": "text", "text": "Hello"}, "input")),
    (
        OPENAI,
        "input_files_and_images",
        showing({"type": "input_file", **file("application/zip")["file"]}, "input"),
    ),
    (OPENAI, "responses_audio", showing(SOUND, "input")),
    (OPENAI, "id_prefixes", {"input": [ASK, REPLY | {"id": "lc_1"}, ASK]}),
    (OPENAI, "id_lengths", {"input": [ASK, CALL_ITEM | {"call_id": "a" * 65}]}),
    (OPENAI, "previous_response_was_stored", {"input": [ASK], "previous_response_id": "resp_0"}),
    (OPENAI, "calls_and_outputs_pair", {"input": [ASK, CALL_ITEM]}),
    (OPENAI, "calls_and_outputs_pair", {"input": [ASK, OUTPUT_ITEM]}),
    (
        OPENAI,
        "bare_ids_were_stored",
        {"input": [ASK, {"type": "reasoning", "id": "rs_0", "summary": []}], "store": False},
    ),
    (OPENAI, "no_status_on_reasoning", lambda why, call: [why | {"status": None}, call]),
    (OPENAI, "seals_are_whole", lambda why, call: [why | {"encrypted_content": "gAAAAA"}, call]),
    (OPENAI, "distinct_ids", lambda why, call: [why, call, OUTPUT_ITEM, why, call]),
    (OPENAI, "reasoning_keeps_its_follower", lambda why, _: [why, CALL_ITEM, OUTPUT_ITEM]),
    (OPENAI, "followers_keep_their_reasoning", lambda _, call: [call, OUTPUT_ITEM]),
    # Azure
    ((Azure,), "known_deployment", {"path": "/openai/deployments/other/chat/completions"}),
    (
        (Azure,),
        "responses_version",
        {"input": [ASK], "path": "/openai/responses?api-version=2024-10-21"},
    ),
    # DeepSeek
    ((DeepSeek,), "roles_and_parts", {"messages": [ASK | {"role": "developer"}, ASK]}),
    ((DeepSeek,), "roles_and_parts", showing(SOUND)),
    ((DeepSeek,), "only_images", showing(file("application/pdf"))),
    ((DeepSeek,), "reasoning_comes_back", after_asking(called(), result())),
    ((DeepSeek,), "reasoning_comes_back", after_asking(REPLY, ASK) | {"tools": [TOOL]}),
    ((DeepSeek,), "no_forced_call_while_thinking", {"tools": [TOOL], "tool_choice": "required"}),
    ((DeepSeek,), "function_declarations", {"tools": [TOOL, TOOL]}),
    ((DeepSeek,), "no_output_schema", {"response_format": STRICT_FORMAT}),
    # Groq and Mistral
    ((Groq, Mistral), "parameters", {"verbosity": "low"}),
    ((Groq, Mistral), "message_keys", after_asking(REPLY | {"reasoning_content": "Hm."}, ASK)),
    ((Groq,), "part_types", showing(file("application/pdf"))),
    ((Groq,), "vision_models", showing(IMAGE) | {"model": "openai/gpt-oss-120b"}),
    ((Groq,), "reasoning_options", {"tools": [TOOL], "reasoning_format": "raw"}),
    ((Groq,), "no_format_with_tools", {"tools": [TOOL], "response_format": STRICT_FORMAT}),
    ((Groq,), "strict_output_schema", {"response_format": STRICT_FORMAT}),
    ((Mistral,), "chunk_shapes", showing(file("application/pdf"))),
    ((Mistral,), "audio_models", showing(SOUND)),
    ((Mistral,), "role_order", after_asking(REPLY)),
    ((Mistral,), "no_user_after_result", after_asking(called(), result(), ASK)),
    ((Mistral,), "call_ids", after_asking(called("call_1"), result("call_1"))),
]
