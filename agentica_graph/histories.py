"""An older home of the histories in `agentica_graph.types`, from which copied nodes import them."""

from ._data.histories import *  # noqa: F403
