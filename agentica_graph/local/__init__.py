"""A real model on this machine, with no API key. It needs the `local` extra."""

from .model import LocalModel

__all__ = ["LocalModel"]
