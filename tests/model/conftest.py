import pytest
from langchain_openai import ChatOpenAI

from agentica_graph._model import sending
from tests.model.support import Subclass
from tests.wire import ModelServer


@pytest.fixture(params=[ChatOpenAI, Subclass], ids=["direct", "through LangChain"])
def each_path(request, monkeypatch):
    monkeypatch.setattr(ModelServer, "client", request.param)


@pytest.fixture(autouse=True)
def fresh_warnings():
    """The warning comes once for each host and port, and a test may get an earlier one's port."""
    sending._warn_of_unknown_usage.cache_clear()
