"""A thread as a crash leaves it: one call has its outcome, and the next only its claim."""

import sqlite3
from contextlib import closing

from langgraph.checkpoint.sqlite import SqliteSaver

from agentica_graph.testing import calls, says, selects
from tests.office import Office


def write(file):
    class Crashing(Office):
        def send_sms(self, to: str) -> str:
            """Send a text message."""
            with saver.lock:
                database.execute("VACUUM INTO ?", [str(file)])
            return "queued"

    both = calls("send_mail", to="kim") | calls("send_sms", to="kim")
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        saver = SqliteSaver(database)
        agent = Crashing().agent(
            *(selects("free_rooms", "send_mail", "send_sms"), calls("free_rooms"), says("North.")),
            *(both, says("Done.")),
            config={"concurrent_calls": False},
            checkpointer=saver,
            thread_id="stored",
        )
        agent.conversate("Mail and text Kim the free rooms")
