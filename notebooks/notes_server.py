"""A small MCP server over stdio, for the notebooks. It keeps notes until it ends."""

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("notes", log_level="WARNING")
notes: list[str] = []


@server.tool()
def save_note(text: str) -> str:
    """Save a note for the user."""
    notes.append(text)
    return f"Saved as note {len(notes)}."


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_notes() -> list[str]:
    """List the user's notes."""
    return notes


if __name__ == "__main__":
    server.run()
