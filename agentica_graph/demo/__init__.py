"""A small shop to try the agent on: an HTTP API on loopback, and a Python class."""

from .shop import Shop

__all__ = ["Shop"]
