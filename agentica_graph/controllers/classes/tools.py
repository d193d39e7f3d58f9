"""A LangChain tool as an operation."""

from collections.abc import Collection
from typing import Any

from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_function
from langsmith import tracing_context
from pydantic import BaseModel, PydanticUserError, ValidationError

from ..._base.errors import ConfigurationError
from ..._base.jsonvalue import JsonObject
from .schemas import ArgumentSchemas, refusal


class LangChainTool:
    """Describes, checks and runs one tool."""

    def __init__(self, label: str, tool: BaseTool, supplied: Collection[str]) -> None:
        self._tool = tool
        self._supplied = {key.partition(".")[0] for key in supplied}
        self.description = tool.description
        self.schema = dict(_schema_of(label, tool))
        # Both repeat what the operation says.
        self.schema.pop("title", None)
        self.schema.pop("description", None)
        self.schema["properties"] = dict(self.schema.get("properties", {}))
        model = tool.args_schema
        self._model = model if isinstance(model, type) and issubclass(model, BaseModel) else None
        for name, field in self._model.model_fields.items() if self._model else ():
            if {name, field.alias} & self.schema["properties"].keys():
                continue
            if name in supplied:
                self.schema["properties"][name] = {}
            elif field.is_required():
                raise ConfigurationError(
                    f"Parameter {name!r} of {label} is injected. "
                    f"Pass it with supply={{{name!r}: ...}}."
                )
        if self._model and self._model.model_config.get("extra") != "allow" and tool.args:
            self.schema["additionalProperties"] = False

    def convert(self, arguments: JsonObject) -> None:
        """Run the tool's own validators. Raises `InvalidArguments`."""
        try:
            if self._model:
                self._model.model_validate(arguments)
        except ValidationError as error:
            raise refusal(error, arguments) from None

    async def run(self, arguments: JsonObject) -> Any:
        self.convert(arguments)
        if self._supplied.isdisjoint(arguments):
            return await self._tool.ainvoke(dict(arguments))
        # Callbacks and traces would get the supplied values, and the result before it is masked.
        with tracing_context(enabled=False):
            return await self._tool.ainvoke(dict(arguments), {"callbacks": []})


def _schema_of(label: str, tool: BaseTool) -> JsonObject:
    if isinstance(tool, Tool) and not tool.args_schema:
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    try:
        schema = tool.tool_call_schema
        if isinstance(schema, dict):
            return schema
        if issubclass(schema, BaseModel):
            return schema.model_json_schema(schema_generator=ArgumentSchemas)
        parameters: JsonObject = convert_to_openai_function(tool)["parameters"]
    except PydanticUserError as error:
        raise ConfigurationError(
            f"The arguments of {label} cannot become a JSON Schema: {error.message}"
        ) from error
    return parameters
