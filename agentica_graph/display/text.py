"""A diagram as plain text: the main path runs down, and other edges name their targets."""

from collections.abc import Iterator
from itertools import zip_longest

from .diagram import Diagram, Edge


def to_text(diagram: Diagram) -> str:
    return "".join(f"{line.rstrip()}\n" for line in _lines(diagram))


def _lines(diagram: Diagram) -> Iterator[str]:
    column = [node for node in diagram.nodes.values() if node.kind != "fallback"]
    fallbacks = [node for node in diagram.nodes.values() if node.kind == "fallback"]
    for node, following in [*zip_longest(column, column[1:]), *zip_longest(fallbacks, ())]:
        edges = sorted(diagram.leaving(node.id), key=lambda edge: edge.quiet)
        onward = next((edge for edge in edges if following and edge.target == following.id), None)
        others = [edge for edge in edges if edge is not onward]
        if node.kind == "fallback":
            yield ""
        yield f"{node.name}  [{node.caption}]" if node.kind == "yours" else node.name
        if node.inside:
            yield from (f"  │   ┆ {line}" for line in _lines(node.inside))
        for edge in others:
            corner = "├" if onward or edge is not others[-1] else "└"
            yield f"  {corner}─{_condition(edge)}─▶ {diagram.nodes[edge.target].name}"
        if onward:
            yield f"  ▼ {onward.label}"


def _condition(edge: Edge) -> str:
    return f" {edge.label} " if edge.label else ""
