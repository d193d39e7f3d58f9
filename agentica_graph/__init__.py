"""Agentica's function-calling agent, as a LangGraph state machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agent import Agentica, MicroAgentica
    from .builder import GraphBuilder
    from .config import Config, Limits
    from .context import NodeContext
    from .controllers.base import Controller
    from .controllers.classes import ClassController, read_only
    from .controllers.http import HttpController
    from .controllers.mcp import McpController
    from .controllers.per_run import FromContext
    from .errors import (
        AgenticaError,
        ConfigurationError,
        InvalidArguments,
        ModelError,
        OutcomeUnknown,
        ThreadBusy,
    )
    from .graph import build_graph
    from .locking import ThreadLock
    from .model.failures import ProviderError
    from .model.vendor import Vendor
    from .operations import Operation, Result
    from .restoring import restore
    from .state import State, Update
    from .turn import Turn
    from .usage import TokenUsage

# Each name is imported on first use, so a program pays only for the controllers that it has.
_MODULES = {
    "Agentica": "agent",
    "AgenticaError": "errors",
    "ClassController": "controllers.classes",
    "Config": "config",
    "ConfigurationError": "errors",
    "Controller": "controllers.base",
    "FromContext": "controllers.per_run",
    "GraphBuilder": "builder",
    "HttpController": "controllers.http",
    "InvalidArguments": "errors",
    "Limits": "config",
    "McpController": "controllers.mcp",
    "MicroAgentica": "agent",
    "ModelError": "errors",
    "NodeContext": "context",
    "Operation": "operations",
    "OutcomeUnknown": "errors",
    "ProviderError": "model.failures",
    "Result": "operations",
    "State": "state",
    "ThreadBusy": "errors",
    "ThreadLock": "locking",
    "TokenUsage": "usage",
    "Turn": "turn",
    "Update": "state",
    "Vendor": "model.vendor",
    "build_graph": "graph",
    "read_only": "controllers.classes",
    "restore": "restoring",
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
