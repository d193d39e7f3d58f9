"""Agentica's function-calling agent, as a LangGraph state machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._agent.agent import Agentica, MicroAgentica
    from ._agent.build_graph import build_graph
    from ._agent.locking import ThreadLock
    from ._agent.turn import Turn
    from ._base.errors import (
        AgenticaError,
        ConfigurationError,
        InvalidArguments,
        ModelError,
        OutcomeUnknown,
        ThreadBusy,
    )
    from ._data.config import Config, Limits
    from ._data.operations import Operation, Result
    from ._data.restoring import restore
    from ._data.state import State, Update
    from ._data.usage import TokenUsage
    from ._graph.builder import GraphBuilder
    from ._model.failures import ProviderError
    from ._model.vendor import Vendor
    from ._runtime.context import NodeContext
    from .controllers.base import Controller
    from .controllers.classes import ClassController, read_only
    from .controllers.http import HttpController
    from .controllers.mcp import McpController
    from .controllers.per_run import FromContext

# Each name is imported on first use, so a program pays only for the controllers that it has.
_MODULES = {
    "Agentica": "_agent.agent",
    "AgenticaError": "_base.errors",
    "ClassController": "controllers.classes",
    "Config": "_data.config",
    "ConfigurationError": "_base.errors",
    "Controller": "controllers.base",
    "FromContext": "controllers.per_run",
    "GraphBuilder": "_graph.builder",
    "HttpController": "controllers.http",
    "InvalidArguments": "_base.errors",
    "Limits": "_data.config",
    "McpController": "controllers.mcp",
    "MicroAgentica": "_agent.agent",
    "ModelError": "_base.errors",
    "NodeContext": "_runtime.context",
    "Operation": "_data.operations",
    "OutcomeUnknown": "_base.errors",
    "ProviderError": "_model.failures",
    "Result": "_data.operations",
    "State": "_data.state",
    "ThreadBusy": "_base.errors",
    "ThreadLock": "_agent.locking",
    "TokenUsage": "_data.usage",
    "Turn": "_agent.turn",
    "Update": "_data.state",
    "Vendor": "_model.vendor",
    "build_graph": "_agent.build_graph",
    "read_only": "controllers.classes",
    "restore": "_data.restoring",
}

__all__ = [
    "Agentica",
    "AgenticaError",
    "ClassController",
    "Config",
    "ConfigurationError",
    "Controller",
    "FromContext",
    "GraphBuilder",
    "HttpController",
    "InvalidArguments",
    "Limits",
    "McpController",
    "MicroAgentica",
    "ModelError",
    "NodeContext",
    "Operation",
    "OutcomeUnknown",
    "ProviderError",
    "Result",
    "State",
    "ThreadBusy",
    "ThreadLock",
    "TokenUsage",
    "Turn",
    "Update",
    "Vendor",
    "build_graph",
    "read_only",
    "restore",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
