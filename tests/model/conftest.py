import pytest
from langchain_openai import ChatOpenAI

from tests.model.support import Subclass
from tests.wire import ModelServer


@pytest.fixture(params=[ChatOpenAI, Subclass], ids=["direct", "through LangChain"])
def each_path(request, monkeypatch):
    monkeypatch.setattr(ModelServer, "client", request.param)
