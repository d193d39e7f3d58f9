"""The example agent with no pause for approval, so that one run holds a whole turn."""

from agentica_graph import build_graph
from agentica_graph.serving import served
from deploy.graph import controllers, credentials

unattended = served(build_graph("openai:scripted", controllers()), context=credentials)
