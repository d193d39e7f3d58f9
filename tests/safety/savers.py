from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver


def open_saver(address, *, asynchronous=False):
    """A context manager that gives the saver for a Postgres URL or an SQLite path."""
    if not str(address).startswith("postgresql:"):
        return (AsyncSqliteSaver if asynchronous else SqliteSaver).from_conn_string(str(address))
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    return (AsyncPostgresSaver if asynchronous else PostgresSaver).from_conn_string(address)
