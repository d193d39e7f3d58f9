"""What OpenAI asks of a JSON schema, and what it makes of one that does not say `strict`."""

from copy import deepcopy

NOT_AT_THE_TOP = ("oneOf", "anyOf", "allOf", "enum", "const", "not")
NOT_STRICT = ("oneOf", "allOf", "not", "if", "then", "else")
NOT_STRICT += ("dependentRequired", "dependentSchemas")
FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


def subschemas(schema, context=()):
    """The schema and each one inside it, with its place as OpenAI's errors write it."""
    if not isinstance(schema, dict):
        return
    yield context, schema
    for key in ("properties", "$defs", "definitions"):
        for name, each in schema.get(key, {}).items():
            yield from subschemas(each, (*context, key, name))
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        for index, each in enumerate(schema.get(key, ())):
            yield from subschemas(each, (*context, key, str(index)))
    for key in ("items", "additionalProperties"):
        yield from subschemas(schema.get(key), (*context, key))


def has_type(schema, kind):
    declared = schema.get("type")
    return kind in declared if isinstance(declared, list) else kind == declared


def shape_faults(schema):
    """What is refused in a function's parameters, strict or not."""
    if schema.get("type") != "object" or any(key in schema for key in NOT_AT_THE_TOP):
        listed = "/".join(map(repr, NOT_AT_THE_TOP))
        yield f"schema must have type 'object' and not have {listed} at the top level."
    for context, each in subschemas(schema):
        if has_type(each, "array") and "items" not in each:
            yield f"In context={context}, array schema missing items."


def openness_faults(schema):
    """Strict mode wants every object closed, and every property required."""
    for context, each in subschemas(schema):
        if not has_type(each, "object"):
            continue
        if each.get("additionalProperties") is not False:
            yield (
                f"In context={context}, 'additionalProperties' is required to be supplied and "
                "to be false."
            )
        for name in each.get("properties", {}):
            if name not in each.get("required", ()):
                yield (
                    f"In context={context}, 'required' is required to be supplied and to be an "
                    f"array including every key in properties. Missing '{name}'."
                )


def strict_faults(schema):
    yield from shape_faults(schema)
    yield from openness_faults(schema)
    for context, each in subschemas(schema):
        for key in NOT_STRICT:
            if key in each:
                yield f"In context={context}, '{key}' is not permitted."
        if each.get("format", FORMATS[0]) not in FORMATS:
            yield f"In context={context}, '{each['format']}' is not a valid format."


def strict_if_possible(schema):
    """Responses makes a function strict unless told not to, so its optional keys become required.

    Sources: `_default_strict_off` in langchain_openai/chat_models/base.py and, at second hand,
    developers.openai.com/api/docs/guides/function-calling.
    """
    strict = deepcopy(schema)
    for _, each in subschemas(strict):
        if has_type(each, "object"):
            each.setdefault("additionalProperties", False)
            each["required"] = list(each.get("properties", {}))
    return schema if any(strict_faults(strict)) else strict
