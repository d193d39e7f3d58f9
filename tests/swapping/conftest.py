import pytest
from pydantic import PositiveInt

from agentica_graph import Agentica, ClassController, build_graph, read_only
from agentica_graph.testing import ScriptedModel


class Orders:
    def __init__(self):
        self.refunded = []

    def refund(self, cents: PositiveInt) -> dict:
        """Refund the last order."""
        if cents == 13:
            raise RuntimeError("the bank is closed")
        self.refunded.append(cents)
        return {"cents": cents}

    @read_only
    def balance(self) -> int:
        """Tell the balance."""
        return 42


class Desk:
    """Makes agents and builders over one `Orders`, with one scripted `model`."""

    def __init__(self):
        self.orders, self.model = Orders(), ScriptedModel()

    def agent(self, *replies, **options):
        return self._make(Agentica, replies, options)

    def builder(self, *replies, **options):
        return self._make(build_graph, replies, options)

    def _make(self, make, replies, options):
        self.model = ScriptedModel(*replies)
        return make(self.model, [ClassController("orders", self.orders)], **options)


@pytest.fixture
def desk():
    desk = Desk()
    yield desk
    desk.model.assert_done()
