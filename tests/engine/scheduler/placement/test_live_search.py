"""Counts that follow each change say just what a fresh search would."""

import random
from collections import Counter

import pytest

from tests.support.stories.gangs import BLOCK, GPU, HOST, RACK, gpu_node, placed_flavor
from tests.support.stories.story import Story
from tidegate.engine.scheduler.placement.live_search import LiveSearch
from tidegate.engine.scheduler.placement.search import find_place
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.nodes.gangs import Gang, NodeFilter

LEVELS = {"racks": (BLOCK, RACK, HOST), "flat": (HOST,), "pooled": (BLOCK, RACK)}


def random_pod(draw):
    amounts = {"cpu": draw.choice([0, 8000, 20_000, 40_000]), GPU: draw.choice([0, 1, 2, 3, 4]), "pods": 1}
    return tuple((resource, amount) for resource, amount in amounts.items() if amount)


def random_gang(draw, node_set, shortcuts):
    deepest = len(node_set.levels)
    level, kind = draw.randint(0, deepest), draw.choice(["plain", "plain", "leader", "slices", "one per node"])
    fields = {draw.choice(["required", "preferred"]): level, "one_per_node": kind == "one per node"}
    if kind == "leader" and level:
        fields["leader"] = random_pod(draw)
    elif kind == "slices":
        depths = sorted({draw.randint(max(1, level), deepest) for _ in range(2)})
        fields["layers"] = tuple(zip(depths, draw.choice([(4, 2), (2, 1), (3, 3)]), strict=False))
    node_filter = NodeFilter(draw.choice([{}, {}, {"disk": "ssd"}]), None, ())
    count = draw.choice([0, 1, 1, 2, 3, 4, 6, 9])
    return Gang(node_set, random_pod(draw), count, node_filter=node_filter, shortcuts=shortcuts, **fields)


@pytest.mark.parametrize("shortcuts", [True, False])
def test_it_has_a_place_just_when_a_fresh_search_finds_one(shortcuts):
    draw, answers = random.Random(0), Counter()
    names = (f"{draw.choice('ab')}{draw.randrange(3)}-{n}" for n in range(14))
    nodes = [gpu_node(name, draw.choice([4, 8]), labels={"disk": draw.choice(["ssd", "hdd"])}) for name in names]
    index = Story(
        *nodes, *(each for name, levels in LEVELS.items() for each in placed_flavor(name, levels))
    ).state.nodes
    rooms = [index.rooms[name] for name in sorted(index.rooms)]
    for seed in range(100):
        draw = random.Random(seed)
        node_sets = draw.choices(list(LEVELS), (6, 2, 1), k=draw.choice([1, 2, 2, 3, 6]))
        gangs = [random_gang(draw, index.sets[name], shortcuts) for name in node_sets]
        places = [Place({room: dict(random_pod(draw)) for room in draw.sample(rooms, 2)}) for _ in range(30)]
        for place in places:
            place.plan(1)
        search, taken, freed, has_place = LiveSearch(gangs), places, [], False
        for _ in range(50):  # It keeps near the point at which the answer turns.
            source, target, sign = (freed, taken, 1) if (has_place and freed) or not taken else (taken, freed, -1)
            target.append(place := source.pop(draw.randrange(len(source))))
            place.plan(sign)
            search.mark(place)
            has_place = find_place(gangs) is not None
            assert search.has_place() == has_place, seed
            answers[has_place, search.might_have_place()] += 1
        for place in taken:
            place.plan(-1)
    assert min(answers[True, True], answers[False, True], answers[False, False]) > 50
