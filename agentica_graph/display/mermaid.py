"""A diagram as Mermaid. Ids are ours and labels are quoted, so no name can be a keyword."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .diagram import Diagram, Edge, Node
from .palette import FILLS, GREY


def to_mermaid(diagram: Diagram) -> str:
    styles = [
        f"classDef {kind} fill:{FILLS[kind]},stroke:none,color:#fff"
        for kind in ("plain", "model", "effect", "yours")
    ]
    outline = f"fill:none,stroke:{GREY},color:{GREY}"
    styles += [f"classDef terminal {outline}", f"classDef fallback {outline},stroke-dasharray:3 3"]
    return "\n    ".join(["flowchart TD", *_statements(diagram, "n"), *styles]) + "\n"


def _statements(diagram: Diagram, prefix: str) -> Iterator[str]:
    ids = {
        key: f"{prefix}{place}_{re.sub('[^A-Za-z0-9]', '', key)}"
        for place, key in enumerate(diagram.nodes)
    }
    for key, node in diagram.nodes.items():
        if node.inside:
            yield f"subgraph {ids[key]}[{_label(node)}]"
            yield from (f"    {line}" for line in _statements(node.inside, f"{ids[key]}_"))
            yield "end"
            yield f"style {ids[key]} fill:none,stroke:{FILLS[node.kind]}"
        else:
            shape = f"([{_label(node)}])" if node.kind == "terminal" else f"({_label(node)})"
            yield f"{ids[key]}{shape}:::{node.kind}"
    column = [key for key, node in diagram.nodes.items() if node.kind != "fallback"]
    main_path = set(pairwise(column))
    for key in diagram.nodes:
        for edge in diagram.leaving(key):
            arrow = _arrow(edge, (edge.source, edge.target) in main_path)
            yield f"{ids[edge.source]} {arrow} {ids[edge.target]}"


def _arrow(edge: Edge, is_main: bool) -> str:
    arrow = "-.->" if edge.quiet else "==>" if is_main else "-->"
    return f'{arrow}|"{_escaped(edge.label)}"|' if edge.label.strip() else arrow


def _label(node: Node) -> str:
    lines = [node.name, node.caption] if node.kind == "yours" else [node.name]
    return f'"{"<br>".join(map(_escaped, lines))}"'


def _escaped(text: str) -> str:
    """Mermaid reads HTML, Markdown, maths and icons in a label. As entities they are text."""
    return re.sub(r"[^\w ,]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"#{ord(found[0])};", text)
