"""The Gemini API's generateContent, for Gemini 3 and later."""

import base64
import json
import re
import secrets
from itertools import groupby, pairwise

from google.genai import types
from langchain_google_genai import ChatGoogleGenerativeAI
from pydantic.alias_generators import to_camel

from tests.providers.servers.base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    REASONING_TOKENS,
    Heard,
    Provider,
    Refused,
    Said,
    as_events,
    as_json,
    rule,
)
from tests.providers.servers.gemini_schema import (
    SCHEMA_FIELDS,
    TYPES,
    as_json_schema,
    camel_cased,
    placed_schemas,
)
from tests.providers.servers.native_replies import object_in, pieces

SIGNATURES = "ai.google.dev/gemini-api/docs/thought-signatures"
SDK_TYPES = "google/genai/types.py"
DUMMY_SIGNATURES = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
# No list that Google gives is complete, so whole families are taken.
MEDIA_TYPES = re.compile(r"(image|audio|video|text)/.+|application/(pdf|json|rtf|x-\w+script)")
TAKES_PREFILL = re.compile(r"gemini-(3-|3\.1-|3\.5-flash(?!-lite))")


def _signature(part):
    """The bytes of a part's signature. Either alphabet of base64 is taken."""
    text = part.get("thoughtSignature", "")
    if text in DUMMY_SIGNATURES:
        return text.encode()
    try:
        return base64.urlsafe_b64decode(text + "==")
    except ValueError:
        return b"not base64"


def _contents(request):
    return camel_cased(request.body.get("contents") or [])


def _each(parts, kind):
    return [part[kind] for part in parts if kind in part]


def _turns(request):
    """Each `(role, parts)`, with neighbours of one role joined."""
    runs = groupby(_contents(request), lambda content: content.get("role", "user"))
    return [(role, [part for each in run for part in each["parts"]]) for role, run in runs]


def _current_steps(request):
    """The first call of each step since the user last spoke, with the step's position."""
    steps = []
    for position, content in enumerate(_contents(request), 1):
        if content.get("role") == "model":
            steps += [(position, part) for part in content["parts"] if "functionCall" in part][:1]
        elif not _each(content["parts"], "functionResponse"):
            steps = []
    return steps


def _declarations(request):
    for i, tool in enumerate(camel_cased(request.body.get("tools") or [])):
        for j, declaration in enumerate(tool.get("functionDeclarations", ())):
            yield f"tools[{i}].function_declarations[{j}]", declaration


def _subset_schemas(request):
    for path, declaration in _declarations(request):
        if "parameters" in declaration:
            yield from placed_schemas(f"{path}.parameters", declaration["parameters"])
    if schema := camel_cased(request.body).get("generationConfig", {}).get("responseSchema"):
        yield from placed_schemas("generation_config.response_schema", schema)


def _no_unknown_names(path, value, known):
    for name in value.keys() - known:
        raise Refused(
            f"Invalid JSON payload received. Unknown name \"{name}\" at '{path}': Cannot find "
            "field."
        )


def _fields(kind):
    return {to_camel(name) for name in kind.model_fields}


def _text(parts):
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def _attachments(parts):
    return [each.get("mimeType") for each in _each(parts, "inlineData") + _each(parts, "fileData")]


def _result_text(response):
    """A response must be an object, so clients put any other value under `output`."""
    value = response["output"] if response.keys() == {"output"} else response
    return value if isinstance(value, str) else json.dumps(value)


class Gemini(Provider):
    """The API of AI Studio keys, not Vertex AI.

    Attributes:
        blocks_prompt: Whether a "filter" ending blocks the prompt, in place of the reply.
        unmatched: The name of each function response that lacked its call's id or name. The API
            gives no error for that, but then mostly answers nothing:
            ai.google.dev/gemini-api/docs/whats-new-gemini-3.5.
    """

    name = "Gemini"
    endings = ("length", "filter")
    counts_cached_tokens = True
    counts_reasoning_tokens = True
    blocks_prompt = False

    def __init__(self, brain, *, reasons=False):
        super().__init__(brain, reasons=reasons)
        self.unmatched = []
        self._signed = {}  # each signature's reply, and whether it was on a call

    def model(self, **settings):
        own = {"model": "gemini-3.8-flash", "api_key": KEY, "base_url": self.url, "vertexai": False}
        if not self.reasons and "model" not in settings:
            # Later models have no level this low. Even this one signs its calls.
            own.update(model="gemini-3.5-flash", thinking_level="minimal")
        return ChatGoogleGenerativeAI(**{**own, **settings})

    def hear(self, request):
        body, messages = camel_cased(request.body), []
        for content in body["contents"]:
            parts = content["parts"]
            results = _each(parts, "functionResponse")
            for result in results:
                text, media = _result_text(result.get("response", {})), result.get("parts", ())
                messages.append(Said("tool", text, attachments=_attachments(media)))
            if len(results) < len(parts):
                role = "assistant" if content.get("role") == "model" else "user"
                calls = [(c["name"], c.get("args", {})) for c in _each(parts, "functionCall")]
                said = Said(role, _text(parts), calls, _attachments(parts), self._thoughts(parts))
                messages.append(said)
        for (_, asked), (_, answered) in pairwise(_turns(request)):
            calls = [(call.get("id"), call["name"]) for call in _each(asked, "functionCall")]
            for result in _each(answered, "functionResponse"):
                if not result.get("id") or (result["id"], result.get("name")) not in calls:
                    self.unmatched.append(result.get("name"))
        tools = {
            each["name"]: {
                "description": each.get("description", ""),
                "parameters": each.get("parametersJsonSchema")
                or as_json_schema(each.get("parameters", {"type": "OBJECT", "properties": {}})),
            }
            for _, each in _declarations(request)
        }
        config = body.get("generationConfig", {})
        schema = config.get("responseJsonSchema") or as_json_schema(
            config.get("responseSchema", {})
        )
        system = "\n".join(_each(body.get("systemInstruction", {}).get("parts", ()), "text"))
        return Heard(system, tools, messages, schema or None)

    def _thoughts(self, parts):
        """A signature counts only on the kind of part that it came on."""
        found = ((self._signed.get(_signature(part)), "functionCall" in part) for part in parts)
        return [each[0] for each, on_call in found if self.reasons and each and each[1] == on_call]

    def _sign(self, part, number):
        signature = secrets.token_bytes(32)
        self._signed[signature] = number, "functionCall" in part
        part["thoughtSignature"] = base64.b64encode(signature).decode()

    def _parts(self, request, answer, number, streamed):
        """The reply's parts and its finish reason. A broken call is never sent."""
        if answer.ending == "filter":
            return [], "SAFETY"
        calls = [(name, object_in(arguments)) for name, arguments in answer.calls]
        reason = "MAX_TOKENS" if answer.ending == "length" else "STOP"
        if reason == "STOP" and any(arguments is None for _, arguments in calls):
            return [], "MALFORMED_FUNCTION_CALL"
        thinking = camel_cased(request.body).get("generationConfig", {}).get("thinkingConfig", {})
        parts = []
        if self.reasons and thinking.get("includeThoughts"):
            parts.append({"text": f"Thought {number}.", "thought": True})
        texts = pieces(answer.text) if streamed else filter(None, [answer.text])
        parts += [{"text": text} for text in texts]
        called = [
            {"functionCall": {"name": name, "args": arguments, "id": f"call_{number}_{index}"}}
            for index, (name, arguments) in enumerate(calls)
            if arguments is not None
        ]
        parts += called
        if streamed or not parts:
            parts.append({"text": ""})
        if called or self.reasons:
            self._sign(called[0] if called else parts[-1], number)
        return parts, reason

    def answer(self, request, answer, number):
        streamed = ":streamGenerateContent" in request.path
        model = re.search(r"models/([^:]+)", request.path)[1]
        thought = REASONING_TOKENS if self.reasons else 0
        read = {"promptTokenCount": INPUT_TOKENS, "cachedContentTokenCount": CACHED_TOKENS}

        def chunk(parts, written, **ending):
            # Each chunk has the counts so far, and those of the candidates leave out thoughts.
            usage = {**read, "candidatesTokenCount": written}
            usage["totalTokenCount"] = INPUT_TOKENS + thought + written
            if thought:
                usage["thoughtsTokenCount"] = thought
            content = {"content": {"role": "model", "parts": parts}} if parts else {}
            return {"candidates": [{**content, **ending, "index": 0}], "usageMetadata": usage}

        if answer.ending == "filter" and self.blocks_prompt:
            usage = {**read, "totalTokenCount": INPUT_TOKENS}
            chunks = [{"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}]
        else:
            parts, reason = self._parts(request, answer, number, streamed)
            early = parts[:-1] if streamed else []
            chunks = [chunk([part], 1) for part in early]
            chunks.append(chunk(parts[len(early) :], OUTPUT_TOKENS - thought, finishReason=reason))
        chunks = [{**each, "modelVersion": model, "responseId": f"r{number}"} for each in chunks]
        return as_events(chunks) if streamed else as_json(chunks[0])

    def error(self, request, status, message, **fields):
        error = {"code": status, "message": message, "status": STATUSES.get(status, "INTERNAL")}
        if status == 429:
            # In the body, in whole seconds: there is no header.
            wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}
            error["details"] = [wait]
        return as_json({"error": {**error, **fields}}, status)

    @rule("reported in github.com/can1357/oh-my-pi/issues/449")
    def known_key(self, request):
        """The status is 400, not 401."""
        if request.headers.get("x-goog-api-key") != KEY:
            info = {
                "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                "reason": "API_KEY_INVALID",
            }
            raise Refused("API key not valid. Please pass a valid API key.", details=[info])

    @rule(f"{SDK_TYPES}; reported in github.com/egoist/chatwise-releases/issues/250")
    def well_formed_contents(self, request):
        if not _contents(request):
            raise Refused("* GenerateContentRequest.contents: contents is not specified")
        for i, content in enumerate(_contents(request)):
            if content.get("role", "user") not in ("user", "model"):
                raise Refused("Please use a valid role: user, model.")
            if not content.get("parts"):
                raise Refused(
                    f"* GenerateContentRequest.contents[{i}].parts: contents.parts must not be "
                    "empty."
                )
            for j, part in enumerate(content["parts"]):
                _no_unknown_names(f"contents[{i}].parts[{j}]", part, _fields(types.Part))

    @rule(SDK_TYPES)
    def function_declarations(self, request):
        for path, declaration in _declarations(request):
            _no_unknown_names(path, declaration, _fields(types.FunctionDeclaration))
            if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", declaration.get("name", "")):
                raise Refused(
                    f"* GenerateContentRequest.{path}.name: Invalid function name. Must start with "
                    "a letter or an underscore."
                )
            if "parametersJsonSchema" not in declaration:
                continue
            if "parameters" in declaration:
                raise Refused(f"{path}: parameters_json_schema and parameters exclude each other.")
            if declaration["parametersJsonSchema"].get("type", "object") != "object":
                raise Refused(f"{path}.parameters_json_schema: must describe an object.")

    @rule(
        f"{SDK_TYPES}; reported in github.com/pizza-bot-app/pizza-bot/issues/62 and "
        "github.com/felinics/Memoh/issues/620"
    )
    def schema_fields(self, request):
        """`parametersJsonSchema` is not held to this."""
        for path, schema in _subset_schemas(request):
            _no_unknown_names(path, schema, SCHEMA_FIELDS)
            if str(schema.get("type", "STRING")).upper() not in TYPES:
                raise Refused(f"Invalid value at '{path}.type', {json.dumps(schema['type'])}")

    @rule("reported in github.com/decolua/9router/pull/380")
    def string_enums(self, request):
        for path, schema in _subset_schemas(request):
            values = schema.get("enum", ())
            if not all(isinstance(value, str) for value in values):
                raise Refused(f"Invalid value at '{path}.enum' (TYPE_STRING)")
            if values and schema.get("type", "").upper() != "STRING":
                raise Refused(f"* GenerateContentRequest.{path}.enum: only allowed for STRING type")

    @rule("reported in github.com/Skyvern-AI/skyvern/issues/8611")
    def arrays_have_items(self, request):
        for path, schema in _subset_schemas(request):
            if schema.get("type", "").upper() == "ARRAY" and "items" not in schema:
                raise Refused(f"* GenerateContentRequest.{path}.items: missing field.")

    @rule("reported in github.com/googleapis/python-genai/issues/829")
    def attachment_types(self, request):
        for _, parts in _turns(request):
            for media_type in filter(None, _attachments(parts)):
                if not MEDIA_TYPES.fullmatch(media_type):
                    raise Refused(f"Unsupported MIME type: {media_type}")

    @rule("reported in github.com/google-gemini/gemini-cli/issues/26486")
    def calls_follow_the_user(self, request):
        role, parts = _turns(request)[0]
        if role == "model" and _each(parts, "functionCall"):
            raise Refused(
                "Please ensure that function call turn comes immediately after a user turn or "
                "after a function response turn."
            )

    @rule("reported in github.com/google-gemini/gemini-cli/issues/17208")
    def one_response_a_call(self, request):
        for (_, asked), (_, answered) in pairwise([("model", []), *_turns(request)]):
            if len(_each(asked, "functionCall")) != len(_each(answered, "functionResponse")):
                raise Refused(
                    "Please ensure that the number of function response parts is equal to the "
                    "number of function call parts of the function call turn."
                )

    @rule("langchain_google_genai/chat_models.py")
    def no_prefill(self, request):
        if _turns(request)[-1][0] == "model" and not TAKES_PREFILL.search(request.path):
            raise Refused("Requests ending with a model turn are not supported.")

    @rule(SIGNATURES)
    def calls_are_signed(self, request):
        """Earlier turns are not checked."""
        for position, part in _current_steps(request):
            if not _signature(part):
                raise Refused(
                    "Function call is missing a thought_signature in functionCall parts. This is "
                    "required for tools to work correctly, and missing thought_signature may lead "
                    "to degraded model performance. Additional data, function call "
                    f"`default_api:{part['functionCall']['name']}` , position {position}."
                )

    @rule(f"{SIGNATURES}; reported in docs.apiyi.com/en/faq/gemini-thought-signature-missing")
    def own_signatures(self, request):
        for _, part in _current_steps(request):
            if _signature(part) not in {*self._signed, *map(str.encode, DUMMY_SIGNATURES)}:
                raise Refused("Corrupted thought signature.")
