"""Reading and writing the parts of a body of the Messages API."""

from itertools import groupby

from pydantic_core import from_json


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def placed_blocks(body):
    """Each `(path, block)` of the messages, with the path as errors give it."""
    for i, message in enumerate(body["messages"]):
        for j, block in enumerate(blocks_of(message["content"])):
            yield f"messages.{i}.content.{j}", block


def whole_input(arguments):
    """A whole reply holds an object, so of a call that was cut off it has what was finished."""
    try:
        value = from_json(arguments, allow_partial=True)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def turns_of(body):
    """Each `(index of its first message, role, blocks)`: the API joins neighbours of one role."""
    for role, run in groupby(enumerate(body["messages"]), lambda each: each[1]["role"]):
        run = list(run)
        yield run[0][0], role, [block for _, each in run for block in blocks_of(each["content"])]


def custom_tools(body):
    for index, tool in enumerate(body.get("tools", ())):
        if tool.get("type") in (None, "custom"):
            yield f"tools.{index}.custom", tool


def subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        for each in [*named, *schema.get("anyOf", ()), *schema.get("allOf", ())]:
            yield from subschemas(each)
        yield from subschemas(schema.get("items"))


def output_schema(body):
    return ((body.get("output_config") or {}).get("format") or {}).get("schema")


def text_of(blocks):
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def attachments_of(blocks):
    sources = (block["source"] for block in blocks if block["type"] in ("image", "document"))
    return [source.get("media_type", source["type"]) for source in sources]
