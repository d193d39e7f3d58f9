"""Functions from an OpenAPI or Swagger document."""

from .calls import HttpCall
from .controller import HttpController
from .problems import Problem

__all__ = ["HttpCall", "HttpController", "Problem"]
