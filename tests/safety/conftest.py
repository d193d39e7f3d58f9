import pytest

from tests.safety.savers import open_saver


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.integration)])
def database(request, tmp_path):
    """The address of a database that is ready for checkpoints."""
    is_postgres = request.param == "postgres"
    address = request.getfixturevalue("postgres_url") if is_postgres else str(tmp_path / "t.db")
    with open_saver(address) as saver:
        saver.setup()
    return address
