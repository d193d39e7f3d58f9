"""How one server wants to be asked: as set, as inferred, and as learnt from its refusals."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..jsonvalue import JsonObject
from ..schema.dialects import Dialect, Shown, shown
from .exchange import Tool

_GRAMMAR_KEYWORDS = frozenset({"pattern", "minLength", "maxLength", "minItems", "maxItems"})
_DESCRIPTION_LIMIT = 1024


@dataclass(frozen=True, kw_only=True)
class Manner:
    """Everything that shapes a request to suit its server.

    Attributes:
        provider: Whose reasoning fields and signatures may be sent back.
        short_ids: Whether call ids must be nine letters or digits.
        signed_calls: Whether a past call is refused without the provider's own fields.
    """

    provider: str
    dialect: Dialect
    hidden_keywords: frozenset[str]
    description_limit: int | None
    stream: bool
    stream_usage: bool = True
    short_ids: bool = False
    signed_calls: bool = False

    def shown(self, tool: Tool) -> Shown:
        key = (self.dialect, self.hidden_keywords)
        if key not in tool.shown:
            tool.shown[key] = shown(tool.parameters, *key)
        return tool.shown[key]

    def offer(self, tool: Tool) -> JsonObject:
        """The tool as it goes on the wire."""
        schema, description = self.shown(tool), tool.description
        if self.description_limit and len(description) > self.description_limit:
            description = description[: self.description_limit - 1] + "…"
        function = {"name": tool.name, "description": description, "parameters": schema.parameters}
        strict = {"strict": schema.strict} if self.dialect == "strict" else {}
        return {"type": "function", "function": {**function, **strict}}

    def after(self, refusal: str) -> "Manner":
        """The manner that avoids what a server has refused; this one, if there is none."""
        for pattern, changes in self._remedies():
            changed = replace(self, **changes)
            if changed != self and re.search(pattern, refusal, re.IGNORECASE):
                return changed
        return self

    def _remedies(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield r"stream_options|include_usage", {"stream_usage": False}
        yield (
            r"\bstream(ing)?\b.{0,60}(not (\w+ )?(support|allow)|unsupported)"
            r"|(not support|unsupported|cannot use|verified to).{0,40}\bstream(ing)?\b",
            {"stream": False},
        )
        yield (
            r"(tool.?call|tool_use)(s\[\d+\])?.id\b.{0,80}(length|pattern|too long)",
            {"short_ids": True},
        )
        yield (
            r"missing.{0,20}(thought_signature|reasoning_content)|expected .thinking"
            r"|reasoning_content.{0,60}(missing|must be passed)",
            {"signed_calls": True},
        )
        limit = min(self.description_limit or _DESCRIPTION_LIMIT, _DESCRIPTION_LIMIT)
        yield r"description.{0,60}too long|too long.{0,60}description", {"description_limit": limit}
        yield (
            r"grammar|schema conversion failed|pattern must start",
            {"hidden_keywords": self.hidden_keywords | _GRAMMAR_KEYWORDS},
        )
        yield r"function_?declarations", {"dialect": "gemini"}
        if self.dialect == "strict":
            yield r"\bstrict\b|invalid schema for function", {"dialect": "plain"}


def dialect_for(model_name: str) -> Dialect:
    name = model_name.lower().rpartition("/")[2]
    if "gemini" in name:
        return "gemini"
    return "strict" if re.match(r"(chat)?gpt-(?!oss)[3-9o]|o\d", name) else "plain"


def wants_short_ids(model_name: str) -> bool:
    return re.search(r"(mi[sx]|minis|codes|devs|magis|pix)tral", model_name.lower()) is not None
