"""Pictures of graphs and turns, and what a notebook shows for the library's objects."""

from .drawing import Drawing

__all__ = ["Drawing"]
