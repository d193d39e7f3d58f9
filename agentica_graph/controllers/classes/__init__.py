"""Python objects, functions and LangChain tools as a controller."""

from .controller import ClassController
from .members import read_only

__all__ = ["ClassController", "read_only"]
