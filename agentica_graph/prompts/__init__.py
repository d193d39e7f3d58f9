"""The default prompts. Each is a Markdown file in this folder."""

from functools import cache
from importlib.resources import files

__all__ = ["default_prompt"]


@cache
def default_prompt(name: str) -> str:
    """The built-in prompt of this name, such as "select" or "json_schema/call"."""
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()
