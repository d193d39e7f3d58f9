"""A real model on this machine, with no API key. It needs the `local` extra."""

from .model import DEFAULT_MODEL, LocalModel

__all__ = ["DEFAULT_MODEL", "LocalModel"]
