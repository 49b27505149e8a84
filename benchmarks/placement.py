"""Placement: what a finish costs as the cluster grows, and Kueue's scenario on nodes.

`python -m benchmarks.placement SCALE` runs both at a fraction of their size, such as 0.1.
"""

import random
import statistics
import sys
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

from benchmarks.rig import Command, Rig, finish, name_of, queue, report, running
from benchmarks.scenarios import BASELINE, Size, play
from tidegate.engine.store.store import Store
from tools.kubernetes.sample_manifests import BLOCK, HOST, RACK, kueue_object, node, topology

GPU = "nvidia.com/gpu"
_RACK_NODES = 20
_SAMPLES = 200


def cluster(nodes: int, rack_nodes: int, allocatable: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Makes `default` a flavor with a topology, in blocks of ten racks."""
    yield topology("racks", (BLOCK, RACK, HOST))
    yield kueue_object("ResourceFlavor", "default", spec={"nodeLabels": {"pool": "all"}, "topologyName": "racks"})
    for number in range(nodes):
        rack = number // rack_nodes
        yield node(f"node-{number}", allocatable, {"pool": "all", BLOCK: f"b{rack // 10}", RACK: f"r{rack}"})


def _gangs() -> Iterator[Command]:
    """No two are alike. They average 28 GPUs, and one in five only prefers a rack."""
    pick = random.Random(7)
    for number in count():
        gpus = pick.choice([1, 2, 4, 8])
        requests = {
            GPU: gpus,
            "cpu": f"{pick.randint(2000, 11_000) * gpus}m",
            "memory": f"{pick.randint(8000, 99_000) * gpus}Mi",
        }
        request = {"preferred" if number % 5 == 0 else "required": RACK}
        data = {"name": f"gang-{number}", "queue": "q", "count": pick.choice([2, 4, 8, 16]), "requests": requests}
        yield "submit", data | {"topologyRequest": request}


def finish_to_placement_ms(nodes: int, waiting: int) -> tuple[float, float]:
    """The median time from a finish to the placement that follows, and the share of the GPUs that is in use.

    Quota is no limit. Each gang that starts is replaced in line, outside the time that is measured.
    """
    machines = cluster(nodes, _RACK_NODES, {GPU: 8, "cpu": 96, "memory": "1Ti", "pods": 110})
    with running([*machines, *queue("q", {GPU: "1G", "cpu": "1G", "memory": "1Ei"})]) as rig:
        views, gangs, pick = Store.open(rig.redis.url).views, _gangs(), random.Random(1)
        holders: list[str] = []
        submitted = 0
        while missing := waiting - (submitted - len(holders)):
            rig.load(next(gangs) for _ in range(missing))
            submitted += missing
            holders = sorted(key.partition("/")[2] for key in views.holders())
        durations: list[float] = []
        while len(durations) < _SAMPLES:
            began = time.perf_counter()
            rig.send([finish(holders.pop(pick.randrange(len(holders))))])
            started = _started(rig, 60_000)
            durations += [time.perf_counter() - began] * bool(started)
            while started:
                holders += started
                rig.wait_for(rig.send([next(gangs) for _ in started]))
                started = _started(rig, None)
        in_use = sum(amounts.get(GPU, 0) for amounts in views.placed().values()) / (8 * nodes)
    return 1000 * statistics.median(durations), in_use


def _started(rig: Rig, block_ms: int | None) -> list[str]:
    return [name_of(event) for event in rig.events(block_ms) if event[b"type"] == b"Admitted"]


def growth(scale: float) -> None:
    sizes, waiting = (round(1000 * scale), round(10_000 * scale)), round(1000 * scale)
    (small_ms, small_use), (large_ms, large_use) = (finish_to_placement_ms(nodes, waiting) for nodes in sizes)
    figure = (
        f"{large_ms:.2f} ms with {sizes[1]:,} nodes ({large_use:.0%} full), "
        f"{small_ms:.2f} ms with {sizes[0]:,} ({small_use:.0%}), behind {waiting:,} gangs"
    )
    report("Finish to placement", figure, "at most 3 x", large_ms <= 3 * small_ms)


def _as_gang(size: Size, number: int) -> dict[str, Any]:
    """The size's CPUs in 2, 4 or 8 pods. Their memory differs from workload to workload."""
    pods = {1: 2, 5: 4, 20: 8}[size.cpus]
    request = ({"required": RACK}, {"preferred": RACK}, {"unconstrained": True})[number % 3]
    requests = {"cpu": f"{1000 * size.cpus // pods}m", "memory": f"{100_000 + number}Ki"}
    return {"count": pods, "requests": requests, "topologyRequest": request}


def scenario(scale: float) -> None:
    played = BASELINE._replace(cohorts=max(1, round(BASELINE.cohorts * scale)))
    machines = list(cluster(640, 64, {"cpu": 96, "memory": "256Gi", "pods": 110}))
    seconds, evictions = play(played, machines, _as_gang)
    ratio = seconds / played.work_over_capacity_s
    figure = f"{seconds:.1f} s = {ratio:.2f} x work over capacity, {evictions:,} evictions"
    report(f"{played.workloads:,} workloads on 640 nodes", figure, "at most 1.35 x", ratio <= 1.35)


def main(scale: float = 1) -> None:
    growth(scale)
    scenario(scale)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
