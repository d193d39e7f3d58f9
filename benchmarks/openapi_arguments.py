"""Make up arguments that fit an operation's schema."""

import math
import random
import re
from typing import Any

import jsonschema_rs
from rstr.xeger import Xeger

from agentica_graph import Operation

_FORMATS = {
    "date": "2031-04-09",
    "date-time": "2031-04-09T08:30:00Z",
    "time": "08:30:00Z",
    "duration": "P1D",
    "email": "ada@example.test",
    "hostname": "example.test",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.test/a?b=c",
    "url": "https://example.test/a?b=c",
    "uri-reference": "a",
    "uri-template": "https://example.test/a",
    "uuid": "3f2b8c1e-7a4d-4e6b-9c0f-5d1a2b3c4d5e",
    "byte": "aGVsbG8=",
}
_WORDS = ("fern", "moss", "R&D", "a b", "café", "1+1=2", "50%")


def valid_arguments(operation: Operation, seed: int, attempts: int = 60) -> dict[str, Any] | None:
    """Arguments that pass the schema, with fewer optional ones after each failed attempt."""
    validator = jsonschema_rs.Draft202012Validator(operation.parameters, validate_formats=True)
    rng = random.Random(f"{seed} {operation.method} {operation.path}")
    for attempt in range(attempts):
        maker = _Maker(operation.parameters, rng, 0.7 * (1 - attempt / attempts))
        if validator.is_valid(arguments := maker.value(operation.parameters, 0)):
            return arguments
    return None


class _Maker:
    def __init__(self, root: dict[str, Any], rng: random.Random, optional_share: float) -> None:
        self._definitions = root.get("$defs", {})
        self._rng = rng
        self._optional_share = optional_share

    def value(self, schema: Any, depth: int) -> Any:
        schema = self._flat(schema)
        if depth > 14:
            return None
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return self._rng.choice([v for v in schema["enum"] if v is not None] or [None])
        implied = "object" if schema.keys() & {"properties", "required"} else "string"
        types = schema.get("type", "array" if "items" in schema else implied)
        types = [types] if isinstance(types, str) else [t for t in types if t != "null"] or types
        match self._rng.choice(types):
            case "object":
                return self._object(schema, depth)
            case "array":
                count = max(schema.get("minItems", 0), self._rng.randint(1, 2) if depth < 6 else 0)
                count = int(min(count, schema.get("maxItems", count)))
                return [self.value(schema.get("items", {}), depth + 1) for _ in range(count)]
            case "integer" | "number" as kind:
                return self._number(schema, kind)
            case "boolean":
                return self._rng.random() < 0.5
            case "string":
                return self._text(schema)
        return None

    def _flat(self, schema: Any) -> dict[str, Any]:
        """One schema out of a `$ref`, all of `allOf` and one branch of each union."""
        if not isinstance(schema, dict):
            return {}
        parts = list(schema.get("allOf", ()))
        if "$ref" in schema:
            parts.append(self._definitions[schema["$ref"].rpartition("/")[2]])
        for branches in filter(None, (schema.get("oneOf"), schema.get("anyOf"))):
            parts.append(self._rng.choice([b for b in branches if b != {"type": "null"}] or [{}]))
        flat = {k: v for k, v in schema.items() if k not in ("$ref", "allOf", "oneOf", "anyOf")}
        if "else" in schema:
            parts.append(schema["else"])
        for part in map(self._flat, parts):
            properties = dict(flat.get("properties", {}))
            for name, member in part.get("properties", {}).items():
                properties[name] = {"allOf": [properties.get(name, {}), member]}
            required = [*flat.get("required", ()), *part.get("required", ())]
            flat = flat | part
            flat |= {"properties": properties} if properties else {}
            flat |= {"required": required} if required else {}
        return flat

    def _object(self, schema: dict[str, Any], depth: int) -> dict[str, Any]:
        properties = schema.get("properties", {})
        share = (
            1 if depth == 0 and self._optional_share > 0.2 else self._optional_share / max(depth, 1)
        )
        names = [name for name in properties if depth < 6 and self._rng.random() < share]
        names = list(dict.fromkeys([*schema.get("required", ()), *names]))
        if not properties and schema.get("additionalProperties"):
            names.append("extra")
        others = schema.get("additionalProperties", {})
        return {name: self.value(properties.get(name, others), depth + 1) for name in names}

    def _number(self, schema: dict[str, Any], kind: str) -> float:
        low = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1)
        number = min(max(low, 0) + self._rng.randint(0, 9), high)
        if step := schema.get("multipleOf"):
            number = math.ceil(number / step) * step
        return int(number) if kind == "integer" else number

    def _text(self, schema: dict[str, Any]) -> str:
        if "pattern" in schema:
            examples = [text for text in schema.get("examples", ()) if isinstance(text, str)]
            if examples and self._rng.random() < 0.7:
                return examples[0]
            try:
                return Xeger(self._rng).xeger(schema["pattern"])
            except (re.error, KeyError, ValueError):
                pass
        if schema.get("format") in _FORMATS:
            return _FORMATS[schema["format"]]
        text = self._rng.choice(_WORDS).ljust(int(schema.get("minLength", 0)), "x")
        return text[: int(schema.get("maxLength", len(text)))]
