"""Place a diagram: the main path runs down one column, at x = 0, and other edges go round it.

Edges that skip ahead pass on the right and loops on the left. Those with one target share a line.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal
from unicodedata import east_asian_width

from .diagram import Diagram, Edge, Node

Point = tuple[float, float]

NAME_SIZE, SMALL_SIZE = 14, 11.5
_LEFT, _RIGHT = -1, 1
_ROW_GAP, _LANE_GAP, _PORT_GAP, _PADDING = 34, 20, 17, 14


@dataclass
class Box:
    """`inside` is an open subgraph, placed from this box's top."""

    node: Node
    left: float
    right: float
    height: float
    top: float = 0
    inside: "Scene | None" = None

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> float:
        return self.top + self.height / 2

    def side(self, side: int) -> float:
        return self.right if side == _RIGHT else self.left

    def move(self, x: float) -> None:
        self.left, self.right = self.left + x, self.right + x


@dataclass
class Line:
    edge: Edge
    points: list[Point]
    label_at: Point | None = None
    anchor: Literal["start", "middle", "end"] = "start"

    @property
    def is_main(self) -> bool:
        return all(x == 0 for x, _ in self.points)


@dataclass
class Scene:
    boxes: list[Box]
    lines: list[Line]
    left: float
    right: float
    height: float


@dataclass
class _Lane:
    """The edges that reach one target along one side."""

    target: str
    side: int
    edges: list[Edge] = field(default_factory=list)
    ports: dict[tuple[str, bool], float] = field(default_factory=dict)  # by node, and if it enters


def text_width(text: str, size: float) -> float:
    """A generous estimate, since the viewer chooses the font."""
    return size * sum(1 if east_asian_width(char) in "WF" else 0.56 for char in text)


def lay_out(diagram: Diagram, *, captions: bool, nested: bool = False) -> Scene:
    return _Layout(diagram, captions, nested).scene()


class _Layout:
    def __init__(self, diagram: Diagram, captions: bool, nested: bool) -> None:
        self.edges = diagram.edges
        self.padding = _PADDING if nested else 0
        self.boxes = {key: _box(node, captions) for key, node in diagram.nodes.items()}
        self.hosts = {key: host for key in self.boxes if (host := _host(diagram, key))}
        self.order = [key for key in self.boxes if key not in self.hosts]
        # The fallback stands off the column, just above the end, if that is where it leads.
        self.aside = next((key for key in self.order if _is_exit(diagram, key)), None)
        if self.aside:
            self.order.remove(self.aside)
            self.order.insert(-1, self.aside)
        self.column = [key for key in self.order if key != self.aside]
        self.lines: list[Line] = []
        self.lanes: list[_Lane] = []
        self.obstacles: list[tuple[float, float, float]] = []  # top, bottom, and x to stay beyond

    def scene(self) -> Scene:
        straight = self._sort_edges()
        self._stack_rows()
        for edge in straight:
            self._join(edge)
        for lane in sorted(self.lanes, key=lambda lane: (self._is_aside(lane), _span(lane))):
            self._route(lane)
        boxes, reach = list(self.boxes.values()), [x for _, _, x in self.obstacles]
        height = max(box.bottom + (self.padding if box.height else 0) for box in boxes)
        return Scene(boxes, self.lines, min(reach), max(reach), height)

    def _is_aside(self, lane: _Lane) -> bool:
        return lane.target == self.aside

    def _sort_edges(self) -> list[Edge]:
        """Put each edge in a lane, and return those that need none."""
        neighbours = set(pairwise(self.column))
        straight: list[Edge] = []
        lanes: dict[tuple[str, int], _Lane] = {}
        for edge in self.edges:
            ends = edge.source, edge.target
            if ends in neighbours or self.hosts.keys() & ends:
                straight.append(edge)
            elif edge.source != self.aside:
                ahead = self.order.index(edge.target) > self.order.index(edge.source)
                key = edge.target, _RIGHT if ahead else _LEFT
                lanes.setdefault(key, _Lane(*key)).edges.append(edge)
        self.lanes = list(lanes.values())
        return straight

    def _stack_rows(self) -> None:
        ports = self._ports()
        plain = [box for box in self.boxes.values() if box.node.kind != "terminal"]
        half = max((box.right for box in plain if not box.inside), default=0)
        top = 0.0
        for key in self.column:
            box = self.boxes[key]
            if box.node.kind != "terminal":
                box.left, box.right = min(box.left, -half), max(box.right, half)
            crowd = max(len(ports[key, _LEFT]), len(ports[key, _RIGHT]))
            if self.padding and box.node.kind == "terminal" and not crowd:
                box.left = box.right = box.height = 0  # a subgraph's frame stands for it
            box.top = max(top, self.padding) if box.height else top
            box.height = max(box.height, crowd * _PORT_GAP)
            top = box.bottom + _ROW_GAP * (1 if box.height else 0.8)
            for side in (_LEFT, _RIGHT):
                self._place_ports(box, side, ports[key, side])

    def _ports(self) -> defaultdict[tuple[str, int], list[tuple[_Lane, bool]]]:
        """The lanes that touch each side of each node, in the order that crosses least."""
        ports: defaultdict[tuple[str, int], list[tuple[_Lane, bool]]] = defaultdict(list)
        for lane in self.lanes:
            ports[lane.target, lane.side].append((lane, True))
            for edge in lane.edges:
                ports[edge.source, lane.side].append((lane, False))
        for (key, side), found in ports.items():
            found.sort(key=lambda port: self._port_rank(key, side, *port))
        return ports

    def _port_rank(self, key: str, side: int, lane: _Lane, enters: bool) -> tuple[int, int]:
        if side == _LEFT and lane.target == key and len(lane.edges) == 1 and not enters:
            return 1, 1  # a loop to itself and nothing else
        comes_from_above = enters if side == _RIGHT else not enters and lane.target != key
        place = -len(self.order) if self._is_aside(lane) else self.order.index(lane.target)
        return (0 if comes_from_above else 1 if enters else 2), -place

    def _place_ports(self, box: Box, side: int, ports: list[tuple[_Lane, bool]]) -> None:
        words = [
            edge.label
            for lane, enters in ports
            for edge in lane.edges
            if edge.source == box.node.id and not enters
        ]
        room = max((text_width(word, SMALL_SIZE) for word in words), default=0)
        self.obstacles.append((box.top, box.bottom, box.side(side) + side * room))
        for place, (lane, enters) in enumerate(ports):
            offset = (place - (len(ports) - 1) / 2) * _PORT_GAP
            lane.ports[box.node.id, enters] = box.middle + offset

    def _join(self, edge: Edge) -> None:
        source, target = self.boxes[edge.source], self.boxes[edge.target]
        if edge.target in self.hosts:
            words = [
                other.label for other in self.edges if edge.target in (other.source, other.target)
            ]
            gap = max(text_width(word, SMALL_SIZE) for word in words) + 2 * _PADDING
            target.move(source.right + gap - target.left)
            target.top = source.middle - target.height / 2
            self.obstacles.append((target.top, target.bottom, target.right))
            y = source.middle - 6
            middle = source.right + gap / 2
            line = Line(edge, [(source.right, y), (target.left, y)], (middle, y - 5), "middle")
            self.lines.append(line)
            (back,) = (other for other in self.edges if other.source == edge.target)
            points = [(target.left, y + 14), (source.right, y + 14)]
            self.lines.append(Line(back, points, (middle, y + 27), "middle"))
        elif edge.source not in self.hosts:
            label_at = 9, (source.bottom + target.top) / 2 + 2
            self.lines.append(Line(edge, [(0, source.bottom), (0, target.top)], label_at))
            reach = 9 + text_width(edge.label, SMALL_SIZE)
            self.obstacles.append((source.bottom, target.top, reach))

    def _route(self, lane: _Lane) -> None:
        side, target = lane.side, self.boxes[lane.target]
        top, bottom = min(lane.ports.values()), max(lane.ports.values())
        if self._is_aside(lane):
            bottom = self.boxes[self.order[-1]].bottom
        passed = [x * side for start, end, x in self.obstacles if start <= bottom and end >= top]
        x = side * (max(passed) + _LANE_GAP)
        if self._is_aside(lane):
            self._route_aside(lane, x)
            return
        self.obstacles.append((top, bottom, x))
        arrival = lane.ports[lane.target, True]
        for edge in lane.edges:
            start, y = self.boxes[edge.source].side(side), lane.ports[edge.source, False]
            points = [(start, y), (x, y), (x, arrival), (target.side(side), arrival)]
            anchor: Literal["start", "end"] = "start" if side == _RIGHT else "end"
            self.lines.append(Line(edge, points, (start + side * 9, y - 4), anchor))

    def _route_aside(self, lane: _Lane, x: float) -> None:
        """The fallback goes beyond all lanes, level with the end, and is entered from above."""
        box, end = self.boxes[lane.target], self.boxes[self.order[-1]]
        x += box.right - _LANE_GAP / 2
        box.move(x)
        box.top = end.middle - box.height / 2
        self.obstacles.append((0, end.bottom, box.right))
        shares_word = len({edge.label for edge in lane.edges}) == 1
        for place, edge in enumerate(lane.edges):
            start, y = self.boxes[edge.source].right, lane.ports[edge.source, False]
            line = Line(edge, [(start, y), (x, y), (x, box.top)], (x - 9, y - 4), "end")
            if shares_word:
                line.label_at, line.anchor = None if place else (x + 7, box.top - 14), "start"
            self.lines.append(line)
        (edge,) = (other for other in self.edges if other.source == lane.target)
        self.lines.append(Line(edge, [(box.left, end.middle), (end.right, end.middle)]))


def _box(node: Node, captions: bool) -> Box:
    if node.kind == "terminal":
        return Box(node, -30, 30, 24)
    if node.inside:
        inside = lay_out(node.inside, captions=captions, nested=True)
        title = text_width(f"{node.name} {node.caption * (node.kind == 'yours')}", NAME_SIZE)
        left = min(inside.left, -title - _PADDING) - _PADDING
        return Box(node, left, inside.right + _PADDING, inside.height, inside=inside)
    caption = node.caption if captions or node.kind == "yours" else ""
    width = max(text_width(node.name, NAME_SIZE * 1.1), text_width(caption, SMALL_SIZE * 0.92), 64)
    return Box(node, -width / 2 - 12, width / 2 + 12, 44 if caption else 30)


def _host(diagram: Diagram, key: str) -> str | None:
    """The node beside which this one stands: they lead to each other, and need no lanes."""
    own = [edge for edge in diagram.edges if key in (edge.source, edge.target)]
    if len(own) != 2 or (own[0].source, own[0].target) != (own[1].target, own[1].source):
        return None
    host = own[0].source if own[0].target == key else own[0].target
    order = [other for other in diagram.nodes if other != key]
    before, after = order[order.index(host) - 1], order[order.index(host) + 1 :][:1]
    others = {
        (edge.source, edge.target)
        for edge in diagram.edges
        if edge not in own and host in (edge.source, edge.target)
    }
    is_simple = others == {(before, host), *((host, other) for other in after)}
    return host if is_simple and not diagram.nodes[key].inside else None


def _is_exit(diagram: Diagram, key: str) -> bool:
    *_, last = diagram.nodes
    targets = [edge.target for edge in diagram.leaving(key)]
    sources = [diagram.leaving(edge.source) for edge in diagram.edges if edge.target == key]
    is_optional = bool(sources) and all(len(ways) > 1 for ways in sources)
    return diagram.nodes[key].kind == "fallback" and targets == [last] and is_optional


def _span(lane: _Lane) -> float:
    return max(lane.ports.values()) - min(lane.ports.values())
