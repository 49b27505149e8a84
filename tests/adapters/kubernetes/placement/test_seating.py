"""Whatever its pods' labels say, no leaf is dealt more pods than it has seats."""

import random
from collections import Counter

from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.placement.pods import Member
from tidegate.adapters.kubernetes.placement.seating import Ranking, Seating
from tidegate.engine.protocol.compact_assignments import compact, read_assignment
from tidegate.engine.protocol.records import DomainCount, TopologyAssignment

BY_INDEX = Ranking("index")


def pod(name, rank, host="", grace_ends_at=None):
    where = {"gates": [], "selector": {"host": host}} if host else {"gates": [TOPOLOGY_GATE], "selector": {}}
    names = {"metadata": {"name": name, "uid": name}, "workload": "w", "pod_set": "main"}
    return Member(**names, **where, requests={}, indexes={"index": rank}, grace_ends_at=grace_ends_at)


def deal(counts, pods, promised=None, closed=(), now=0):
    place = TopologyAssignment(("host",), tuple(DomainCount((host,), count) for host, count in counts.items()))
    dealt = Seating(place, pods, {}).deal(BY_INDEX, promised or {}, closed, now)
    return {each.name: host for each, (host,) in dealt}


def test_no_labels_overfill_a_leaf_or_leave_a_seat_empty():
    rng = random.Random(7)
    for _ in range(2000):
        counts = {host: rng.randint(1, 2) for host in "abc"}
        pods = [pod(str(n), rng.randint(-1, 6), rng.choice(["", "", "", *"abcd"])) for n in range(rng.randint(1, 7))]
        taken = Counter(each.selector["host"] for each in pods if each.selector)
        dealt, free = Counter(deal(counts, pods).values()), Counter(counts) - taken
        assert dealt <= free
        assert dealt.total() == min(free.total(), len(pods) - taken.total())


def test_a_deleted_pod_keeps_its_seat_until_its_grace_period_is_over():
    pods = [pod("old", 0, "a", grace_ends_at=10), pod("new", 0)]
    assert (deal({"a": 1}, pods, now=9), deal({"a": 1}, pods, now=11)) == ({}, {"new": "a"})


def test_a_seat_is_kept_for_a_write_that_may_yet_succeed():
    assert deal({"a": 1, "b": 1}, [pod("x", 0), pod("y", 1)], promised={"y": ("a",)}) == {"y": "a", "x": "b"}


def test_no_pod_is_sent_to_a_failed_host():
    assert deal({"a": 1, "b": 1}, [pod("x", 0), pod("y", 1)], closed={"a"}) == {"y": "b"}


def test_both_forms_of_an_assignment_say_the_same():
    rng = random.Random(3)
    for _ in range(500):
        paths = {tuple("".join(rng.choices("ab", k=rng.randint(0, 4))) for _ in "12") for _ in range(rng.randint(1, 4))}
        place = TopologyAssignment(("x", "y"), tuple(DomainCount(path, rng.randint(1, 2)) for path in sorted(paths)))
        assert read_assignment(compact(place)) == place
