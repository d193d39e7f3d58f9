"""Gemini's JSON: either spelling of a field, and the OpenAPI subset that `parameters` takes."""

import re

from google.genai import types
from pydantic.alias_generators import to_camel

# The SDK's type has three more fields, but only for Vertex AI.
SCHEMA_FIELDS = {to_camel(name) for name in types.Schema.model_fields} - {
    "additionalProperties",
    "defs",
    "ref",
}
TYPES = {each.value for each in types.Type}
# What these hold is the caller's own, so its keys are not field names.
FREE_FORM = {"args", "response", "parametersJsonSchema", "responseJsonSchema", "default", "example"}


def camel_cased(value):
    if isinstance(value, list):
        return [camel_cased(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {}
    for key, inner in value.items():
        name = re.sub(r"_([a-z])", lambda found: found[1].upper(), key)
        if name == "properties":
            fields[name] = {own: camel_cased(schema) for own, schema in inner.items()}
        elif inner is not None:
            fields[name] = inner if name in FREE_FORM else camel_cased(inner)
    return fields


def placed_schemas(path, schema):
    yield path, schema
    for name, inner in schema.get("properties", {}).items():
        yield from placed_schemas(f"{path}.properties[{name}]", inner)
    for index, inner in enumerate(schema.get("anyOf", ())):
        yield from placed_schemas(f"{path}.any_of[{index}]", inner)
    if "items" in schema:
        yield from placed_schemas(f"{path}.items", schema["items"])


def as_json_schema(schema):
    plain = {k: v for k, v in schema.items() if k not in ("nullable", "propertyOrdering", "type")}
    if (kind := schema.get("type", "TYPE_UNSPECIFIED")) != "TYPE_UNSPECIFIED":
        plain["type"] = kind.lower()
    if "properties" in schema:
        plain["properties"] = {k: as_json_schema(v) for k, v in schema["properties"].items()}
    if "items" in schema:
        plain["items"] = as_json_schema(schema["items"])
    if "anyOf" in schema:
        plain["anyOf"] = [as_json_schema(each) for each in schema["anyOf"]]
    if schema.get("nullable"):
        if "type" in plain:
            plain["type"] = [plain["type"], "null"]
        for key, null in (("anyOf", {"type": "null"}), ("enum", None)):
            if key in plain:
                plain[key] = [*plain[key], null]
    return plain
