import pytest


@pytest.fixture(autouse=True)
def default_folder(tmp_path, monkeypatch):
    """Keeps the tests out of the user's cache."""
    folder = tmp_path / "default"
    monkeypatch.setattr("agentica_graph.retrieval.vectors.user_cache_path", lambda name: folder)
    return folder
