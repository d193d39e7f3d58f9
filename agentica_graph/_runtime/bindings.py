"""What is bound to a graph when it is built, and so never enters its state."""

from dataclasses import dataclass, field

from .._calls.catalogue import Controllers
from .._data.config import Config
from .._data.usage import TokenUsage
from .._model.vendor import Vendor
from .listeners import Listeners


@dataclass
class Bindings:
    vendor: Vendor
    controllers: Controllers
    config: Config
    listeners: Listeners = field(default_factory=Listeners)
    shared_usage: TokenUsage | None = None
    # A plan's choices, which the nodes follow.
    initializes: bool = False
    offers_everything: bool = False
    describes: bool = True

    @property
    def runs_calls_together(self) -> bool:
        """A list of calls in JSON is the user's steps in order, such as "add it and check out"."""
        return self.config.concurrent_calls and self.vendor.calling == "tools"
