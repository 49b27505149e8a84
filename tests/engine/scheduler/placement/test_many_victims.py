"""A gang that preempts many small workloads does not look for a place once for each of them."""

import random

import pytest

from tests.support.stories.gangs import RACK, gang, gpu_node, pod_set, racks
from tests.support.work import counted_calls
from tidegate.engine.scheduler.preemption import removal

FAIR = {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}}


def full_cluster(nodes, draw=None, configuration=None):
    """Each node has four holders. With `draw`, those that go first are scattered over the nodes."""
    machines = (gpu_node(f"a0-{n}", 8, labels={RACK: f"r{n // 4}", "disk": "ssd"}) for n in range(nodes))
    preemption = {"withinClusterQueue": "LowerPriority"}
    story = racks("", *machines, gpus=10**6, preemption=preemption, configuration=configuration)
    story.send(*(gang(f"v{n}", 1, 2) for n in range(4 * nodes)))
    if draw:
        story.send(*(("update", {"name": f"v{n}", "priority": draw.randrange(99)}) for n in range(4 * nodes)))
    return story


def preempt(story, pod_sets):
    """Returns its victims, once it has started without needing more."""
    story.send(("submit", {"name": "urgent", "queue": "a", "priority": 100, "podSets": pod_sets}))
    victims = [each.name for each in story.state.workloads.values() if each.state == "Evicting"]
    story.send(*(("finish", {"name": name, "outcome": "Failed"}) for name in victims))
    assert story["urgent"].state == "Admitted"
    assert sum(event.type == "Evicted" for event in story.events) == len(victims)
    return victims


def halves(nodes, **fields):
    return [pod_set(name, nodes // 4, 8, **fields) for name in ("one", "other")]


def test_gangs_are_not_packed_while_the_free_room_does_not_add_up():
    def calls(nodes):
        story = full_cluster(nodes)
        with counted_calls() as work:
            assert len(preempt(story, halves(nodes))) == 2 * nodes
        return work.calls

    assert calls(160) <= 4.4 * calls(40)


@pytest.mark.parametrize("configuration", [None, FAIR], ids=["classical", "fair"])
@pytest.mark.parametrize("pod_sets", [1, 2])
def test_scattered_victims_cost_their_number_and_not_its_product_with_the_nodes(pod_sets, configuration, monkeypatch):
    def calls(nodes):
        story, asked = full_cluster(nodes, random.Random(1), configuration), {"nodeSelector": {"disk": "ssd"}}
        with counted_calls() as work:
            assert len(preempt(story, halves(nodes, pod=asked)[:pod_sets])) == pod_sets * nodes
        return work.calls

    monkeypatch.setattr(removal, "_MOST_LEAVES", 200)
    assert calls(96) <= 4.6 * calls(24)


@pytest.mark.parametrize("configuration", [None, FAIR], ids=["classical", "fair"])
def test_past_its_allowance_a_search_finds_room_with_about_as_few_victims(configuration, monkeypatch):
    def victims(seed, allowance):
        monkeypatch.setattr(removal, "_MOST_LEAVES", allowance)
        draw = random.Random(seed)
        asked = draw.choice([None, {"preferred": RACK}, {"required": RACK}])
        pod_sets = [pod_set(f"p{n}", draw.randint(1, 4), draw.randint(1, 8), asked) for n in range(1 + seed % 3)]
        return len(preempt(full_cluster(12, draw, configuration), pod_sets))

    hurried, thorough = (sum(victims(seed, allowance) for seed in range(80, 95)) for allowance in (0, 10**9))
    assert hurried <= 1.1 * thorough
