import pytest

from agentica_graph.demo import Shop


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop
