"""Whatever the graph, each edge is drawn, inside the picture and clear of the nodes."""

import random
from itertools import combinations, pairwise

import pytest
from langgraph.graph import END, START, MessagesState, StateGraph

from agentica_graph import Config, plans
from agentica_graph.display.diagram import diagram_of
from agentica_graph.display.layout import lay_out

from .support import builder, idle


def random_graph(seed):
    chance = random.Random(seed)
    names = [f"node {'x' * chance.randrange(12)}{place}" for place in range(chance.randint(1, 7))]
    graph = StateGraph(MessagesState).add_edge(START, names[0])
    for name in names:
        is_nested = seed % 3 == 0 and chance.random() < 0.3
        graph.add_node(name, random_graph(seed + 1) if is_nested else idle)
        targets = chance.sample([*names, END], chance.randint(1, 2))
        graph.add_conditional_edges(name, idle, {f"if {each}": each for each in targets})
    return graph.compile()


def check(diagram, scene):
    assert sorted(id(line.edge) for line in scene.lines) == sorted(map(id, diagram.edges))
    areas = [(box.left, box.top, box.right, box.bottom) for box in scene.boxes]
    assert not any(overlap(*pair) for pair in combinations(areas, 2))
    for line in scene.lines:
        for (x, y), (to_x, to_y) in pairwise(line.points):
            assert scene.left <= x <= scene.right
            assert 0 <= y <= scene.height
            segment = min(x, to_x), min(y, to_y), max(x, to_x), max(y, to_y)
            assert not any(overlap(segment, area) for area in areas), line.edge
    for box in scene.boxes:
        if box.inside:
            check(box.node.inside, box.inside)


def overlap(one, other):
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


@pytest.mark.parametrize("seed", range(60))
def test_any_graph_is_laid_out_cleanly(seed):
    diagram = diagram_of(random_graph(seed), xray=True)

    check(diagram, lay_out(diagram, captions=True))


@pytest.mark.parametrize("plan", [plans.agentica, plans.micro])
@pytest.mark.parametrize("config", [Config(), Config(until_done=True, approve="writes")])
@pytest.mark.parametrize("place", ["receive", "validate", "describe", "give_up", END])
def test_the_agent_is_laid_out_cleanly_with_a_node_added(plan, config, place):
    built = builder(plan=plan, config=config)
    insert = built.insert_before if place == END else built.insert_after
    diagram = diagram_of(insert(place, "mine", idle).compile(), xray=True)

    for captions in (True, False):
        check(diagram, lay_out(diagram, captions=captions))
