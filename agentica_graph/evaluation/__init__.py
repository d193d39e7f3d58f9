"""Measure an agent: say things to it, and check what it calls."""

from .expectations import AllOf, AnyOf, Called, InOrder, NotCalled
from .report import Report, Trial
from .running import aevaluate, evaluate
from .scenarios import Scenario

__all__ = [
    "AllOf",
    "AnyOf",
    "Called",
    "InOrder",
    "NotCalled",
    "Report",
    "Scenario",
    "Trial",
    "aevaluate",
    "evaluate",
]
