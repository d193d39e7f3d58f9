"""A diagram as Mermaid. Ids are ours and labels are quoted, so no name can be a keyword."""

import re
from collections.abc import Iterator
from itertools import pairwise

from langgraph.graph import END, START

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
    ids = _ids(diagram, prefix)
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
            source = _port(diagram.nodes[edge.source], ids[edge.source], END)
            target = _port(diagram.nodes[edge.target], ids[edge.target], START)
            yield f"{source} {arrow} {target}"


def _ids(diagram: Diagram, prefix: str) -> dict[str, str]:
    return {
        key: f"{prefix}{place}_{re.sub('[^A-Za-z0-9]', '', key)}"
        for place, key in enumerate(diagram.nodes)
    }


def _port(node: Node, own_id: str, terminal: str) -> str:
    """An edge meets an open subgraph at its start or end, which keeps Mermaid's layout in order."""
    return _ids(node.inside, f"{own_id}_").get(terminal, own_id) if node.inside else own_id


def _arrow(edge: Edge, is_main: bool) -> str:
    arrow = "-.->" if edge.quiet else "==>" if is_main else "-->"
    return f'{arrow}|"{_escaped(edge.label)}"|' if edge.label.strip() else arrow


def _label(node: Node) -> str:
    lines = [node.name, node.caption] if node.kind == "yours" else [node.name]
    return f'"{"<br>".join(map(_escaped, lines))}"'


def _escaped(text: str) -> str:
    """Mermaid reads HTML, Markdown, maths and icons in a label. As entities they are text."""
    return re.sub(r"[^\w ,]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"#{ord(found[0])};", text)
