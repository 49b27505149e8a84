"""The admitter's CPU time for one finish and what follows, on work in which no two jobs are alike."""

import json
import random
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

from benchmarks.rig import EVERY_FEATURE, Command, Rig, finish, name_of, queue, report, running
from tools.kubernetes.sample_manifests import kueue_object

FINISHES = 100
MOST_TIMES_PLAIN, MOST_GROWTH = 30, 12
RECLAIMING = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


class Load(NamedTuple):
    objects: list[dict[str, Any]]
    submissions: Iterator[dict[str, Any]]
    settings: dict[str, Any]


def plain(n: int) -> Load:
    return Load(queue("q", {"cpu": n}), ({"queue": "q", "requests": {"cpu": 1}} for _ in count()), {})


def tree(n: int) -> Load:
    """27 queues under 9 cohorts, under 3, under a root. Nine are busy, and CPUs run short."""
    pick, objects = random.Random(1), []
    for number in range(27):
        quota = {"cpu": f"{4500 * n // 27}m", "memory": f"{84_000 * n // 27}Mi"}
        objects += queue(f"q{number}", quota, cohortName=f"team{number // 3}", preemption=RECLAIMING)
    objects += [kueue_object("Cohort", f"team{each}", spec={"parentName": f"org{each // 3}"}) for each in range(9)]
    objects += [kueue_object("Cohort", f"org{each}", spec={"parentName": "root"}) for each in range(3)]
    busy = [f"q{number}" for number in pick.sample(range(27), 9)]
    submissions = (
        {
            "queue": pick.choice(busy),
            "requests": {"cpu": pick.randint(1, 8), "memory": f"{pick.randint(2**17, 2**24)}Ki"},
            "priority": pick.randint(0, 2),
        }
        for _ in count()
    )
    return Load(objects, submissions, {})


def fair_tree(n: int) -> Load:
    return tree(n)._replace(settings={"fairSharing": EVERY_FEATURE["fairSharing"]})


def backfill(n: int) -> Load:
    """The wide workload needs nine tenths of the queue. A tenth of the others are short enough to pass it."""
    pick, (cluster_queue, local_queue) = random.Random(1), queue("q", {"cpu": n})
    cluster_queue["metadata"]["annotations"] = {"tidegate/backfill-after": "0s"}

    def submissions() -> Iterator[dict[str, Any]]:
        for number in count():
            is_long = number > n and pick.random() < 0.9
            seconds = pick.randint(10**5, 10**6) if is_long else pick.randint(3600, 10**5)
            yield {"queue": "q", "requests": {"cpu": n * 9 // 10 if number == n else 1}, "maxExecutionSeconds": seconds}

    return Load([cluster_queue, local_queue], submissions(), {})


class Client:
    """Keeps about n workloads waiting, and stops its victims at once."""

    def __init__(self, rig: Rig, load: Load) -> None:
        self._rig, self._numbered = rig, enumerate(load.submissions)
        self.running: dict[str, None] = {}

    def submit(self, how_many: int) -> None:
        numbered = (next(self._numbered) for _ in range(how_many))
        self.play([("submit", {"name": f"w{number}", **fields}) for number, fields in numbered])

    def play(self, commands: list[Command]) -> None:
        while commands:
            self._rig.wait_for(self._rig.send(commands))
            commands = []
            for event in (event for page in iter(lambda: self._rig.events(None), []) for event in page):
                if event[b"type"] == b"Admitted":
                    self.running[name_of(event)] = None
                elif event[b"type"] in (b"Finished", b"Evicted"):
                    del self.running[name_of(event)]
                if event[b"type"] == b"Evicted":
                    attempt = json.loads(event[b"data"])["attempt"]
                    commands.append(("release", {"name": name_of(event), "attempt": attempt}))


def cost_ms(make: Callable[[int], Load], n: int) -> float:
    load, pick, spent_s = make(n), random.Random(2), 0.0
    with running(load.objects, load.settings) as rig:
        cpu_clock = ~rig.admitter.pid << 3 | 2  # Linux's clock for another process's CPU time
        client = Client(rig, load)
        client.submit(n)
        client.submit(n)
        for _ in range(FINISHES):
            began = time.clock_gettime(cpu_clock)
            client.play([finish(pick.choice(list(client.running)))])
            spent_s += time.clock_gettime(cpu_clock) - began
            client.submit(1)
    return 1000 * spent_s / FINISHES


def main() -> None:
    floor = cost_ms(plain, 1000)
    report("One plain queue of equal workloads", f"{floor:.2f} ms")
    for title, make in (("A tree of 27 queues", tree), ("With fair sharing", fair_tree), ("Backfill", backfill)):
        small, large = cost_ms(make, 100), cost_ms(make, 1000)
        figure = f"{large:.1f} ms, {large / floor:.1f} times the plain queue"
        report(f"{title}, n = 1,000", figure, f"{MOST_TIMES_PLAIN} times", large <= MOST_TIMES_PLAIN * floor)
        figure = f"{large / small:.1f} times its {small:.1f} ms"
        report("  against n = 100", figure, f"{MOST_GROWTH} times", large <= MOST_GROWTH * small)


if __name__ == "__main__":
    main()
