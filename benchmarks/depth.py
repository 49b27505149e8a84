"""What a deep backlog, or many queues, cost: time per admission, memory, readers, and a cold start."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from urllib.request import urlopen

from benchmarks.rig import TIDEGATE, Command, Rig, finish, median_ms, queue, report, running
from tidegate.engine.store.log import seq_of
from tidegate.engine.store.store import Store

QUOTA = {"cpu": 64, "memory": "1Ti"}
PREEMPTION = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
_SAMPLES = 200


def mixed(total: int, queues: int) -> Iterator[Command]:
    """Four sizes of CPU by 256 of memory, and three priorities in falling order so that nothing is preempted."""
    pick = random.Random(7).choice
    for number in range(total):
        requests = {"cpu": pick([1, 2, 4, 8]), "memory": f"{32 * pick(range(1, 257))}Mi"}
        data = {"name": f"work-{number}", "queue": f"q{number % queues}", "priority": 2 - 3 * number // total}
        yield "submit", data | {"requests": requests}


def finish_to_admission_ms(rig: Rig) -> float:
    """Times only the finishes that an admission follows."""
    store, durations = Store.open(rig.redis.url), []
    holders = [key.partition("/")[2] for key in sorted(store.views.holders())]
    while len(durations) < _SAMPLES:
        began = time.perf_counter()
        rig.send([finish(holders.pop(0))])
        events = rig.events(60_000)
        admitted = [event[b"workload"].decode().partition("/")[2] for event in events if event[b"type"] == b"Admitted"]
        durations += [time.perf_counter() - began] * bool(admitted)
        holders += admitted
    return 1000 * sorted(durations)[len(durations) // 2]


def command_ms(rig: Rig, *arguments: object, times: int = 3) -> float:
    argv, env = [str(each) for each in arguments], os.environ | rig.env
    return median_ms(lambda: subprocess.run(argv, env=env, check=True, capture_output=True), times)


def readers(rig: Rig) -> None:
    def within_a_second(measure: str, ms: float) -> None:
        report(f"  {measure}", f"{ms:.0f} ms", "about 1 s", ms <= 1250)

    for arguments in ("get localqueues", "get workloads", "inspect workload work-999", "inspect clusterqueue q0"):
        within_a_second(arguments, command_ms(rig, TIDEGATE, *arguments.split()))
    within_a_second("/metrics", median_ms(lambda: urlopen(f"http://127.0.0.1:{rig.metrics_port}/metrics").read(), 3))


def cold_start(rig: Rig, store: Store, when: str) -> None:
    rig.admitter.stop()
    behind, began = events_since_snapshot(store), time.perf_counter()
    rig.admitter.start()
    rig.load([("cancel", {"name": "work-998"})])
    figure = f"{time.perf_counter() - began:.1f} s, with {behind:,} events since the snapshot"
    report(f"  Cold start {when}, until it settles a command", figure)


def events_since_snapshot(store: Store) -> int:
    return seq_of(store.log.tail()) - store.snapshots.usable()[-1].seq


def cold_starts(rig: Rig, deep: int) -> None:
    """A busy leader's snapshot lags far behind the log. An idle one catches up."""
    store = Store.open(rig.redis.url)
    cold_start(rig, store, "after the burst")
    rig.admitter.wait_until(lambda: events_since_snapshot(store) <= max(20_000, deep // 20), "a snapshot", 120)
    cold_start(rig, store, "after a lull")


def backlog(deep: int) -> None:
    with running(queue("q0", QUOTA, preemption=PREEMPTION)) as rig:
        rig.load(mixed(1000, 1))
        shallow_ms = finish_to_admission_ms(rig)
        floor_ms = command_ms(rig, sys.executable, "-c", "import redis, click", times=15)
        get_ms = command_ms(rig, TIDEGATE, "get", "localqueues", times=15)
        figure = f"{get_ms:.0f} ms = {get_ms / floor_ms:.2f} x importing redis and click"
        report("get localqueues", figure, "at most 2 x", get_ms <= 2 * floor_ms)

    with running(queue("q0", QUOTA, preemption=PREEMPTION)) as rig:
        rig.db.config_set("slowlog-log-slower-than", 10_000)
        rig.db.config_set("slowlog-max-len", 10_000)
        empty = rig.bytes_used()
        rig.load(mixed(deep, 1))
        each = (rig.bytes_used() - empty) / deep
        deep_ms = finish_to_admission_ms(rig)
        figure = f"{deep_ms:.2f} ms behind {deep:,}, {shallow_ms:.2f} ms behind 1,000"
        report("Finish to admission", figure, "at most 3 x", deep_ms <= 3 * shallow_ms)
        report("  Memory per waiting workload", f"{each:,.0f} bytes", "at most 3 KiB", each <= 3072)
        readers(rig)
        cold_starts(rig, deep)
        slowest = max(rig.db.slowlog_get(10_000), key=lambda entry: entry["duration"], default={"duration": 0})
        ms = slowest["duration"] / 1000
        report("  Slowest Redis call", f"{ms:.0f} ms" if ms else "under 10 ms", "at most 100 ms", ms <= 100)


def many_queues() -> None:
    """Cohorts of ten, every queue full and with a backlog."""
    medians = {}
    for total in (20, 2000):
        specs = ((f"q{number}", f"c{number // 10}") for number in range(total))
        quota = {"cpu": 8, "memory": "1Ti"}
        with running(each for name, cohort in specs for each in queue(name, quota, cohortName=cohort)) as rig:
            rig.load(mixed(total * 50, total))
            medians[total] = finish_to_admission_ms(rig)
    figure = f"{medians[2000]:.2f} ms with 2,000 ClusterQueues, {medians[20]:.2f} ms with 20"
    report("Finish to admission", figure, "at most 3 x", medians[2000] <= 3 * medians[20])


def main(deep: int = 1_000_000) -> None:
    many_queues()
    backlog(deep)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
