"""An MCP server as a controller."""

from .controller import McpController

__all__ = ["McpController"]
