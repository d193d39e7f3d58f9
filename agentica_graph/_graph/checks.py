"""Refuse a plan that cannot work. A node without a role may wrap any other, so it is trusted."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from langgraph.graph import END, START

from .._base.errors import ConfigurationError
from .._base.langgraph_compat import Link
from .._base.roles import Label


def check_plan(labels: Mapping[str, Label], links: Iterable[Link], *, approves: bool) -> None:
    """`labels` are those of the nodes, by name. `approves` says that calls wait for a person."""
    plan = _Plan(labels, links)
    reached = plan.reached_from([START])
    plan.require("receive", plan.onward[START], "first, to record the user's message")
    executes = {name for name in reached if plan.role_of(name) == "execute"}
    for name in executes:
        if not labels[name]["function"]:
            before = [other for other in reached if name in plan.reached_from([other])]
            plan.require("validate", before, f"on the way to {name!r}, which runs only valid calls")
    checks = [name for name in reached if plan.role_of(name) in ("validate", None)]
    checked = plan.reached_from(checks, but_not_past=executes)
    approvals = [name for name in checked if plan.role_of(name) == "approve"]
    if approves and not (approvals and executes <= plan.reached_from(approvals)):
        raise ConfigurationError(
            "Config(approve=...) needs `nodes.approve` between validate and execute in your plan."
        )
    trapped = sorted(name for name in reached - {END} if END not in plan.reached_from([name]))
    if trapped and not any(labels[name]["function"] for name in trapped):
        raise ConfigurationError(f"No edge leads from {', '.join(trapped)} to the end of the turn.")


class _Plan:
    def __init__(self, labels: Mapping[str, Label], links: Iterable[Link]) -> None:
        self._labels = labels
        anywhere = {*labels, END}
        self.onward = defaultdict[str, set[str]](set)
        for source, target, _ in links:
            self.onward[source] |= {target} if target else anywhere
        for name in labels.keys() - self.onward.keys():
            # A user's node with no edge out may go on by a `Command`.
            self.onward[name] = anywhere if labels[name]["function"] else {END}

    def role_of(self, name: str) -> str | None:
        return self._labels[name]["role"] if name in self._labels else END

    def reached_from(self, names: Iterable[str], but_not_past: Collection[str] = ()) -> set[str]:
        reached, waiting = set[str](), list(names)
        while waiting:
            new = self.onward[waiting.pop()] - reached
            reached |= new
            waiting += new.difference(but_not_past)
        return reached

    def require(self, role: str, among: Collection[str], where: str) -> None:
        if role in map(self.role_of, among):
            return
        unknown = sorted(name for name in among if self.role_of(name) is None)
        if not unknown:
            raise ConfigurationError(f"This plan needs `nodes.{role}` {where}.")
        warnings.warn(
            f"No node has the role {role!r}, which is needed {where}. If "
            f"{' or '.join(unknown)} wraps `nodes.{role}`, add it with role={role!r}.",
            stacklevel=4,
        )
