import os
from pathlib import Path

import pytest

os.environ.update(LANGSMITH_TRACING="false", HF_HUB_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = os.environ.get("AGENTICA_GRAPH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("AGENTICA_GRAPH_DATA does not name the folder of public data sets")
    return Path(folder)
