"""A small class for tests to call, which notes what really ran."""

from pydantic import PositiveInt

from agentica_graph import Agentica, ClassController, Config, read_only
from agentica_graph.testing import ScriptedModel, calls, says, selects


class Office:
    def __init__(self):
        self.ran = []

    def send_mail(self, to: str) -> str:
        """Send an e-mail."""
        self.ran.append(("send_mail", to))
        return "sent"

    def send_sms(self, to: str) -> str:
        """Send a text message."""
        self.ran.append(("send_sms", to))
        return "queued"

    def book_room(self, people: PositiveInt) -> dict:
        """Book a meeting room."""
        self.ran.append(("book_room", people))
        return {"booking": len(self.ran)}

    @read_only
    def free_rooms(self) -> list[str]:
        """List the free rooms."""
        self.ran.append(("free_rooms", None))
        return ["north"]

    def controllers(self):
        return [ClassController("office", self, exclude=["controllers", "agent"])]

    def agent(self, *replies, config=None, **options):
        self.model = ScriptedModel(*replies)
        return Agentica(self.model, self.controllers(), config=Config(**config or {}), **options)


def mails(to="kim"):
    """The replies of a turn that sends one mail."""
    return [selects("send_mail"), calls("send_mail", to=to), says("Sent.")]


def types(histories):
    return [history.type for history in histories]


def executes(histories):
    return [history for history in histories if history.type == "execute"]


def stacked(agent):
    return [entry["operation"]["name"] for entry in agent.state["stack"]]


def saved(agent):
    return [history.to_json() for history in agent.histories]
