"""Build real controllers from the descriptions in Agentica's recordings."""

import builtins
import re

from mcp import types
from mcp.server.lowlevel import Server

from agentica_graph import Controller, HttpController, McpController, Operation
from tests.wire import serving


def build_controller(spec, executed, stack):
    build = {"class": _class_controller, "http": _http_controller, "mcp": _mcp_controller}
    return stack.enter_context(build[spec["protocol"]](spec, executed, stack))


def agentica_name(method, path):
    """Agentica's name for an HTTP operation, such as `pets_getByPetid`."""
    words = [word for word in path.split("/") if word and not word.startswith("{")]
    keys = "And".join(key.capitalize() for key in re.findall(r"{(\w+)}", path))
    verb = method.lower().replace("delete", "erase")
    return "_".join([*words, f"{verb}By{keys}" if keys else verb])


def _class_controller(spec, executed, _):
    def operation(function):
        def execute(arguments):
            called = {"controller": spec["name"], "function": function["name"]}
            executed.append({**called, "arguments": arguments})
            if error := function.get("raises"):
                raise getattr(builtins, error["name"])(error["message"])
            return function["returns"]

        return Operation(
            function["name"], function["description"], function["parameters"], execute=execute
        )

    return Controller(spec["name"], map(operation, spec["functions"]))


def _http_controller(spec, executed, stack):
    def respond(request):
        headers = {name: request.headers[name] for name in (*spec["headers"], "content-type")}
        sent = {"method": request.command, "url": request.path, "headers": headers}
        executed.append({"controller": spec["name"], "http": {**sent, "body": request.body}})
        response = spec["responses"][f"{request.command} {request.path.split('?')[0]}"]
        request.send_json(response["body"], response["status"])

    url = stack.enter_context(serving(respond))
    return HttpController(spec["name"], spec["document"], base_url=url, headers=spec["headers"])


def _mcp_controller(spec, executed, _):
    functions = {function["name"]: function for function in spec["functions"]}

    async def list_tools(*_):
        tools = [
            types.Tool(name=name, description=each["description"], input_schema=each["parameters"])
            for name, each in functions.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_, call):
        executed.append(
            {"controller": spec["name"], "function": call.name, "arguments": call.arguments}
        )
        return types.CallToolResult.model_validate(functions[call.name]["returns"])

    server = Server(spec["name"], on_list_tools=list_tools, on_call_tool=call_tool)
    return McpController(spec["name"], server)
