import pytest

from agentica_graph import ConfigurationError, Grounding, MicroAgentica, Vendor
from agentica_graph.testing import ScriptedModel, says
from tests.json_calling.support import chooses, fills
from tests.office import Office
from tests.wire import ModelServer


class Trusting(Grounding):
    def is_grounded(self, value, schema, said):
        return True


@pytest.mark.parametrize(
    ("grounding", "runs"),
    [(None, False), (Grounding(small_numbers=["null", "eine?", "zwei"]), True), (Trusting(), True)],
    ids=["English", "German", "a subclass"],
)
def test_the_words_that_ground_a_value_can_be_replaced(grounding, runs):
    office, script = Office(), [chooses("book_room"), fills("book_room", people=2)]
    with ModelServer(*script, *[says("Gebucht.")] * runs) as server:
        vendor = Vendor(server.model(), calling="json_schema", grounding=grounding)
        turn = MicroAgentica(vendor, office.controllers()).conversate("Ein Raum für zwei")

    assert office.ran == [("book_room", 2)] * runs
    assert runs or turn.text == "To book room, I need to know more. What is the people?"


def test_anything_else_is_refused():
    with pytest.raises(ConfigurationError, match="grounding=Grounding"):
        Vendor(ScriptedModel(), grounding="de")
