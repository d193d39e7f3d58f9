"""The types of what the library hands over, for annotations and `isinstance`."""

from .approval import PendingCall
from .compiled import AgentGraph
from .errors import ArgumentIssue
from .events import (
    CallEvent,
    DescribeEvent,
    EventType,
    JsonParseErrorEvent,
    RequestEvent,
    ResponseEvent,
    TextEvent,
    ValidateEvent,
)
from .histories import (
    AssistantMessage,
    Cancel,
    Describe,
    Execute,
    History,
    OperationRef,
    Select,
    Selection,
    SystemMessage,
    UserMessage,
)
from .model.exchange import Feedback, Reply, Tool, ToolCall
from .state import Call
from .steps import Step, Steps

__all__ = [
    "AgentGraph",
    "ArgumentIssue",
    "AssistantMessage",
    "Call",
    "CallEvent",
    "Cancel",
    "Describe",
    "DescribeEvent",
    "EventType",
    "Execute",
    "Feedback",
    "History",
    "JsonParseErrorEvent",
    "OperationRef",
    "PendingCall",
    "Reply",
    "RequestEvent",
    "ResponseEvent",
    "Select",
    "Selection",
    "Step",
    "Steps",
    "SystemMessage",
    "TextEvent",
    "Tool",
    "ToolCall",
    "UserMessage",
    "ValidateEvent",
]
