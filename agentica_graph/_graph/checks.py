"""Refuse a plan that cannot work."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable

from langgraph.graph import END, START

from .._base.errors import ConfigurationError
from .._base.langgraph_compat import Builder, links_of, nodes_of
from .._base.roles import LABEL_KEY, Label


class Layout:
    """A builder's nodes with their roles, and where each may lead."""

    def __init__(self, builder: Builder) -> None:
        unlabelled = Label(role=None, function="unknown")  # such as an error handler
        self.labels: dict[str, Label] = {
            name: metadata.get(LABEL_KEY, unlabelled) for name, _, metadata in nodes_of(builder)
        }
        self.users = {name for name, label in self.labels.items() if label["function"]}
        self.onward = defaultdict[str, set[str]](set)
        for source, target, condition in links_of(builder):
            self.onward[source] |= {target} if target else {*self.labels, END}
            if condition:  # a router ends the run by naming nothing
                self.onward[source].add(END)
        for name in self.labels.keys() - self.onward.keys():
            # A user's node with no edge out may go on by a `Command`.
            self.onward[name] = {*self.labels, END} if name in self.users else {END}

    def with_role(self, role: str | None) -> set[str]:
        return {name for name, label in self.labels.items() if label["role"] == role}

    def after(self, names: Iterable[str], but_not_past: Collection[str] = ()) -> set[str]:
        reached, waiting = set[str](), list(names)
        while waiting:
            new = self.onward[waiting.pop()] - reached
            reached |= new
            waiting += new.difference(but_not_past)
        return reached


def check_plan(builder: Builder, *, approves: bool) -> None:
    """`approves` says that some calls are to wait for a person."""
    try:
        builder.validate()
    except ValueError as error:
        raise ConfigurationError(f"This plan cannot work. {error}") from None
    layout = Layout(builder)
    reached, first = layout.after([START]), layout.onward[START]
    receives, validates, approvals, executes, unknown = map(
        layout.with_role, ["receive", "validate", "approve", "execute", None]
    )
    if not first & receives:
        _lacks("receive", "first", first & (layout.users if receives else unknown))
    for execute in (executes & reached) - layout.users:
        before = {name for name in reached if execute in layout.after([name])}
        if not before & validates:
            _lacks("validate", f"on the way to {execute!r}", before & unknown)
    between = approvals & layout.after(validates or unknown, but_not_past=executes)
    if approves and (not approvals or (executes and not executes & layout.after(between))):
        where = "between validate and execute, as Config(approve=...) is set"
        _lacks("approve", where, unknown if approvals else ())
    trapped = {name for name in reached - {END} if END not in layout.after([name])}
    if trapped and not trapped & layout.users:
        names = ", ".join(sorted(trapped))
        raise ConfigurationError(f"No edge leads from {names} to the end of the turn.")


def _lacks(role: str, where: str, stand_ins: Collection[str]) -> None:
    """A user's node may wrap a built-in one, or jump to it, so then nothing is certain."""
    problem = f"This plan needs `nodes.{role}` {where}."
    if not stand_ins:
        raise ConfigurationError(problem)
    advice = f"If {' or '.join(sorted(stand_ins))} wraps it, add that node with role={role!r}."
    warnings.warn(f"{problem} {advice}", stacklevel=4)
