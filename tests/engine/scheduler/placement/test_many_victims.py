"""A gang that preempts many small workloads evicts those that the plain rule would, and pays little for each."""

import math
import random

import pytest

from tests.support.stories.gangs import BLOCK, GPU, HOST, RACK, gang, gpu_node, placed_flavor, pod_set, racks
from tests.support.stories.story import queue
from tests.support.work import counted_calls
from tidegate.engine.protocol.events import Evicted
from tidegate.engine.scheduler.preemption import classical, fair, removal
from tidegate.engine.scheduler.trial import fits

FAIR = {"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}}


class PlainRemoval:
    """Removes victims until the need fits, then spares each that it can, latest first. Every look starts afresh."""

    def __init__(self, trial, need, *, borrowing=True):
        self.trial, self.fits, self.victims = trial, lambda: fits(need, borrowing=borrowing), []

    def makes_room(self, victim):
        self.trial.free(victim.holder)
        self.victims.append(victim)
        return self.fits()

    def has_made_room(self):
        return False

    def needed(self):
        for victim in self.victims[-2::-1]:
            self.trial.take(victim.holder)
            if self.fits():
                self.victims.remove(victim)
            else:
                self.trial.free(victim.holder)
        return self.victims


def use_plain_rule(patch):
    for module in (classical, fair):
        patch.setattr(module, "Removal", PlainRemoval)


def full_cluster(nodes, draw=None, configuration=None):
    """Each node has four holders. With `draw`, those that go first are scattered over the nodes."""
    machines = (gpu_node(f"a0-{n}", 8, labels={RACK: f"r{n // 4}", "disk": "ssd"}) for n in range(nodes))
    preemption = {"withinClusterQueue": "LowerPriority"}
    story = racks("", *machines, configuration=configuration)
    story.apply(*queue("a", flavors={"racks": {GPU: 10**6, "cpu": 10**6}}, preemption=preemption))
    story.send(*(gang(f"v{n}", requests={GPU: 2, "cpu": 8}) for n in range(4 * nodes)))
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


def sized(name, count, gpus, cpu, request=None, pod=None, **fields):
    containers = [{"resources": {"requests": {"cpu": cpu, GPU: gpus}}}]
    return pod_set(name, count, gpus, request, {"containers": containers, **(pod or {})}, **fields)


def random_pod_sets(draw):
    pod_sets = []
    for name in "pqrstu"[: draw.choice([1, 1, 2, 2, 3, 6])]:
        level = {draw.choice(["required", "preferred"]): draw.choice([BLOCK, BLOCK, RACK, HOST])}
        layers = [{"topology": RACK, "size": 4}, {"topology": HOST, "size": 2}][draw.randrange(2) :]
        request, count = draw.choice(
            [
                (None, draw.randint(1, 9)),
                (level, draw.randint(1, 4)),
                ({"preferred": RACK}, draw.randint(1, 9)),
                (level | {"podSetGroupName": name}, draw.randint(1, 4)),
                ({"podSetSliceRequiredTopology": draw.choice([BLOCK, RACK]), "podSetSliceSize": 3}, 6),
                ({"podsetSliceRequiredTopologyConstraints": layers}, draw.choice([4, 8])),
            ]
        )
        pod = draw.choice([None, None, {"nodeSelector": {"disk": "ssd"}}, {"tolerations": [{"operator": "Exists"}]}])
        fields = {"onePerNode": True, "nodePool": "lab"} if request is None and draw.random() < 0.3 else {}
        pod_sets.append(sized(name, count, draw.randint(0, 4), draw.choice([1, 8, 20]), request, pod, **fields))
        if "podSetGroupName" in (request or ()):
            pod_sets.append(sized(f"{name}-leader", 1, draw.randint(0, 4), draw.choice([1, 40]), request, pod))
    return pod_sets


def random_preemptions(seed, shortcuts):
    """Returns the log. Two flavors and a pool share the hosts, which differ, as do the holders."""
    draw, taint = random.Random(seed), {"key": "spot", "effect": "NoSchedule"}
    machines = [
        gpu_node(
            f"{draw.choice('ab')}{draw.randrange(3)}-{n}",
            draw.choice([4, 8, 8]),
            labels={"disk": draw.choice(["ssd", "ssd", "hdd"]), "tidegate/pool": draw.choice(["lab", "lab", "other"])},
            taints=[taint] * (draw.random() < 0.1),
        )
        for n in range(16)
    ]
    configuration = {"tidegate": {"scheduler": {"shortcuts": shortcuts}}, **draw.choice([{}, FAIR])}
    story = racks("", *machines, *placed_flavor("twin"), configuration=configuration)
    quotas = {name: {GPU: draw.choice([30, 90, 999]), "cpu": 9999} for name in ("racks", "twin")}
    story.apply(*queue("a", flavors=quotas, preemption={"withinClusterQueue": "LowerPriority"}))
    for n in range(45):
        requests = {GPU: draw.randint(1, 3), "cpu": draw.choice([1, 8, 20])}
        story.send(gang(f"v{n}", draw.choice([1, 1, 1, 3]), requests=requests))
    story.send(*(("update", {"name": f"v{n}", "priority": draw.randrange(99)}) for n in range(45)))
    for n in range(3):
        story.send(("submit", {"name": f"urgent{n}", "queue": "a", "priority": 100, "podSets": random_pod_sets(draw)}))
        for each in [each for each in story.state.workloads.values() if each.state == "Evicting"]:
            story.release(each.name)
        story.send(("cancel", {"name": f"urgent{n}"}))
        story.release(f"urgent{n}")
    return [event.fact for event in story.events if event.type in ("Evicted", "Claimed", "Admitted")]


@pytest.mark.parametrize("seed", range(6))
def test_the_victims_are_those_of_the_plain_rule(seed, monkeypatch):
    monkeypatch.setattr(removal, "_FRESH_LOOKS", seed % 3)
    on, off = (random_preemptions(seed, shortcuts) for shortcuts in (True, False))
    use_plain_rule(monkeypatch)
    assert on == off == random_preemptions(seed, shortcuts=False)
    assert any(isinstance(fact, Evicted) for fact in on)


SSD, NEAR = {"nodeSelector": {"disk": "ssd"}}, {"preferred": RACK}
GROUP, SLICES = NEAR | {"podSetGroupName": "g"}, {"podSetSliceRequiredTopology": RACK, "podSetSliceSize": 2}
WIDE = {
    "one gang": lambda count: [sized("workers", count, 8, 8, pod=SSD)],
    "slices": lambda count: [sized("workers", count, 8, 8, SLICES)],
    "a group": lambda count: [sized("leader", 1, 0, 60, GROUP), sized("workers", count, 8, 8, GROUP)],
    "a leader first": lambda count: [sized("leader", 1, 1, 2, NEAR), sized("workers", count, 8, 8, NEAR)],
    "a launcher last": lambda count: [sized("workers", count, 8, 8, NEAR), sized("launcher", 1, 0, 60)],
    "halves": lambda count: [sized(name, count // 2, 8, 8, pod=SSD) for name in ("one", "other")],
}


@pytest.mark.parametrize("shape", WIDE)
def test_scattered_victims_cost_their_number_and_not_its_product_with_the_nodes(shape, monkeypatch):
    def calls(nodes):
        story = full_cluster(nodes, random.Random(1), FAIR if shape == "halves" else None)
        with counted_calls() as work:
            assert len(preempt(story, WIDE[shape](nodes // 2))) >= 2 * nodes
        return work.calls

    monkeypatch.setattr(removal, "_WORK_BEFORE_BATCHES", math.inf)
    monkeypatch.setattr(removal, "_MOST_WORK", math.inf)
    assert calls(80) <= 4.6 * calls(20)


def two_wide_gangs(nodes):
    """Nearly every victim changes where the first goes, and so what is left for the second."""
    return [sized("small", nodes // 2, 2, 1), sized("large", nodes // 4, 8, 1)]


def test_victims_that_are_spared_in_batches_are_the_same(monkeypatch):
    def victims():
        return preempt(full_cluster(40, random.Random(1)), two_wide_gangs(40))

    monkeypatch.setattr(removal, "_WORK_BEFORE_BATCHES", -1)
    in_batches = victims()
    use_plain_rule(monkeypatch)
    assert in_batches == victims()


def test_the_last_resort_bounds_the_work_and_still_spares_most(monkeypatch):
    def calls(nodes):
        story = full_cluster(nodes, random.Random(1))
        with counted_calls() as work:
            assert len(preempt(story, two_wide_gangs(nodes))) <= 1.1 * (nodes // 2 + nodes)
        return work.calls

    monkeypatch.setattr(removal, "_WORK_BEFORE_BATCHES", -1)
    monkeypatch.setattr(removal, "_MOST_WORK", -1)
    assert calls(80) <= 4.6 * calls(20)
