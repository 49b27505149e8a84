"""The two scenarios of Kueue's scheduler benchmark, in real time, with a client that honours evictions."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from benchmarks.life_cycles import life_cycle_rate
from benchmarks.rig import EVERY_FEATURE, Command, name_of, queue, report, running

NOMINAL_CPUS = 20
# The scenarios use classical preemption, which fair sharing would replace.
_SETTINGS = {name: value for name, value in EVERY_FEATURE.items() if name != "fairSharing"}


class Size(NamedTuple):
    workloads: int
    interval_ms: int
    run_ms: int
    priority: int
    cpus: int


class Scenario(NamedTuple):
    cohorts: int
    queues_per_cohort: int
    sizes: tuple[Size, ...]

    @property
    def workloads(self) -> int:
        return self.cohorts * self.queues_per_cohort * sum(size.workloads for size in self.sizes)

    @property
    def work_over_capacity_s(self) -> float:
        return sum(size.workloads * size.run_ms * size.cpus for size in self.sizes) / NOMINAL_CPUS / 1000


BASELINE = Scenario(5, 6, (Size(350, 100, 200, 50, 1), Size(100, 500, 500, 100, 5), Size(50, 1200, 1000, 200, 20)))
LARGE = Scenario(10, 100, (Size(35, 60, 150, 50, 1), Size(11, 300, 350, 100, 5), Size(4, 700, 700, 200, 20)))


def _queues(scenario: Scenario, other_quota: dict[str, str]) -> list[dict[str, Any]]:
    objects = []
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    for number in range(scenario.cohorts * scenario.queues_per_cohort):
        cohort = f"c{number // scenario.queues_per_cohort}"
        cluster_queue, local = queue(
            f"q{number}", {"cpu": NOMINAL_CPUS, **other_quota}, cohortName=cohort, preemption=preemption
        )
        cluster_queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["borrowingLimit"] = 100
        objects += cluster_queue, local
    return objects


def _as_one_pod(size: Size, number: int) -> dict[str, Any]:
    return {"requests": {"cpu": size.cpus}}


def play(
    scenario: Scenario, nodes: Sequence[dict[str, Any]] = (), pods: Callable[[Size, int], dict[str, Any]] = _as_one_pod
) -> tuple[float, int]:
    """Returns the seconds until the last workload has finished, and the number of evictions.

    With `nodes` and their Topology, pods may ask for memory too. Only CPUs are ever short.
    """
    due: list[tuple[float, str, int, Command]] = []
    run_s: dict[str, float] = {}
    for number in range(scenario.cohorts * scenario.queues_per_cohort):
        for size in scenario.sizes:
            for index in range(size.workloads):
                name = f"q{number}-{size.cpus}-{index}"
                data = {"name": name, "queue": f"q{number}", "priority": size.priority, **pods(size, len(run_s))}
                heappush(due, (index * size.interval_ms / 1000, name, 0, ("submit", data)))
                run_s[name] = size.run_ms / 1000

    finished, evicted = 0, set()
    releases: list[Command] = []
    with running([*nodes, *_queues(scenario, {"memory": "1Pi"} if nodes else {})], _SETTINGS) as rig:
        began = time.perf_counter()
        while finished < scenario.workloads:
            commands, releases, now = releases, [], time.perf_counter() - began
            while due and due[0][0] <= now:
                _, name, attempt, command = heappop(due)
                if (name, attempt) not in evicted:
                    commands.append(command)
            rig.send(commands)
            # Redis times a blocked read out only ten times a second, so a short wait is slept here.
            wait_s = due[0][0] - (time.perf_counter() - began) if due else 1
            events = rig.events(100 if wait_s > 0.2 else None)
            if not events:
                time.sleep(0.001)
            for event in events:
                if event[b"type"] in (b"Admitted", b"Evicted"):
                    name, attempt = name_of(event), json.loads(event[b"data"])["attempt"]
                    subject = {"name": name, "attempt": attempt}
                    if event[b"type"] == b"Admitted":
                        ends_at = time.perf_counter() - began + run_s[name]
                        heappush(due, (ends_at, name, attempt, ("finish", subject | {"outcome": "Succeeded"})))
                    else:
                        evicted.add((name, attempt))
                        releases.append(("release", subject))
                finished += event[b"type"] == b"Finished"
        return time.perf_counter() - began, len(evicted)


def baseline() -> None:
    seconds, evictions = play(BASELINE)
    ratio = seconds / BASELINE.work_over_capacity_s
    figure = f"{seconds:.1f} s = {ratio:.2f} x work over capacity, {evictions:,} evictions"
    report("5 cohorts x 6 queues", figure, "at most 1.35 x", ratio <= 1.35)


def large(plain_rate: float) -> None:
    seconds, evictions = play(LARGE)
    rate = LARGE.workloads / seconds
    figure = f"{seconds:.1f} s, {rate:,.0f}/s = {rate / plain_rate:.2f} of the plain rate, {evictions:,} evictions"
    report("10 cohorts x 100 queues", figure, "at least 0.25", rate >= plain_rate / 4)


if __name__ == "__main__":
    if sys.argv[1:] != ["large"]:
        baseline()
    if sys.argv[1:] != ["baseline"]:
        large(life_cycle_rate())
