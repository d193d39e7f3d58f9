"""The command line's conversations, kept in SQLite, and `agentica-graph conversations`."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from platformdirs import user_data_path

from .._base.errors import ConfigurationError
from .terminal import command, printable

if TYPE_CHECKING:
    from langgraph.checkpoint.sqlite import SqliteSaver

Database = Annotated[
    Path | None,
    typer.Option(
        envvar="AGENTICA_GRAPH_DATABASE",
        metavar="FILE",
        help="Where conversations are kept. By default in your user data folder.",
    ),
]

_TITLE_LENGTH = 60


class Store:
    """LangGraph's checkpoint tables, and beside them one row a conversation to list it by."""

    def __init__(self, path: Path | None) -> None:
        path = path or user_data_path("agentica-graph") / "conversations.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            self._database = sqlite3.connect(path, timeout=30, check_same_thread=False)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS conversations (id TEXT PRIMARY KEY, title, updated_at)"
            )
        except (OSError, sqlite3.Error) as error:
            raise ConfigurationError(
                f"Conversations cannot be kept in {path}: {error}. Name a file with --database."
            ) from None

    def close(self) -> None:
        self._database.close()

    def saver(self) -> "SqliteSaver":
        from langgraph.checkpoint.sqlite import SqliteSaver

        return SqliteSaver(self._database)

    def touch(self, thread_id: str, message: str) -> None:
        """Note a new message. The first one becomes the title."""
        title = printable(" ".join(message.split()))[:_TITLE_LENGTH]
        with self._database:
            self._database.execute(
                "INSERT INTO conversations VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET updated_at = excluded.updated_at",
                (thread_id, title, datetime.now(UTC).isoformat()),
            )

    def listed(self) -> list[tuple[str, str, str]]:
        """Each conversation's id, title and time, the latest first."""
        query = "SELECT id, title, updated_at FROM conversations ORDER BY updated_at DESC"
        return self._database.execute(query).fetchall()

    def find(self, wanted: str) -> str:
        for thread_id, _, _ in self.listed():
            if wanted in (thread_id, "last"):
                return thread_id
        raise ConfigurationError(
            f"There is no conversation {wanted!r}. `agentica-graph conversations` lists them."
        )


def conversations(database: Database = None) -> None:
    """List the saved conversations. Go on with one by `chat --continue ID`."""
    with command() as (terminal, _), closing(Store(database)) as store:
        listed = store.listed()
    for thread_id, title, updated_at in listed:
        when = datetime.fromisoformat(updated_at).astimezone()
        terminal.line(f"{thread_id}  {when:%Y-%m-%d %H:%M}  {title}")
    if not listed:
        terminal.note("There are no conversations yet.")
