import pytest

from tests.providers.suite import CONVERSATIONS, published
from tests.providers.support import every_provider


@every_provider
@pytest.mark.parametrize("conversation", CONVERSATIONS)
def test_a_conversation_goes_as_the_manual_says(kind, conversation):
    assert CONVERSATIONS[conversation](kind) == published()[kind.name][conversation]
