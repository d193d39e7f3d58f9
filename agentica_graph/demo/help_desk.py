"""The part of the demo shop that is a plain Python class."""

from .. import read_only
from .._base.jsonvalue import JsonObject


class HelpDesk:
    """Shipping quotes and customer support."""

    def __init__(self) -> None:
        self.tickets: list[str] = []

    @read_only
    def quote_shipping(self, country: str, express: bool = False) -> JsonObject:
        """Tell the cost and the time of shipping to a country.

        Args:
            country: The country to ship to.
            express: Whether to ship by express.
        """
        at_home = country.casefold() in {"uk", "united kingdom", "england", "scotland", "wales"}
        cost, days = (5, 3) if at_home else (15, 8)
        if express:
            cost, days = cost * 2, days // 2
        return {"country": country, "cost": cost, "days": days}

    def contact_support(self, message: str) -> JsonObject:
        """Send a message or a complaint to the support staff.

        Args:
            message: What to tell them.
        """
        self.tickets.append(message)
        return {"ticket": len(self.tickets), "status": "sent"}
