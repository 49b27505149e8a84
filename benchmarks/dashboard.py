"""How long the dashboard takes to answer behind a deep backlog, and with many queues.

`python -m benchmarks.dashboard [WORKLOADS...]`
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.request import urlopen

import psutil

from benchmarks.depth import PREEMPTION, QUOTA, mixed
from benchmarks.rig import Rig, median_ms, queue, report, running
from tools.processes import free_port, is_listening

_QUEUES = 2000
_TIMES = 5


def get(port: int, request: str) -> Any:
    with urlopen(f"http://127.0.0.1:{port}/api/{request}") as response:
        return json.load(response)


def cpu_s(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


@contextmanager
def caught_up(rig: Rig, workloads: int) -> Iterator[tuple[int, psutil.Process]]:
    """Starts a dashboard, and gives its port and process once it shows every workload."""
    port, began = free_port(), time.perf_counter()

    def shows_all() -> bool:
        summary = get(port, "summary") if is_listening(port) else None
        return summary is not None and summary["admitted"] + summary["pending"] == workloads

    with rig.start("dashboard", "--port", port) as process:
        process.wait_until(shows_all, "the dashboard to catch up", 900)
        server = psutil.Process(process.pid)
        report("  Start, until it shows them all", f"{time.perf_counter() - began:.1f} s, {cpu_s(server):.1f} s of CPU")
        yield port, server
        report("  Memory", f"{server.memory_info().rss / 2**20:,.0f} MiB")


def measure(rig: Rig, workloads: int) -> None:
    requests = {
        "Cohort tree": "tree",
        "ClusterQueue": "queue?key=ClusterQueue/q0",
        "LocalQueues": "localqueues",
        "Workloads, first page": "workloads",
        "Workloads, last page": f"workloads?page={workloads}",
        "Workloads, by name": "workloads?q=work-999",
        "Workloads, by label": "workloads?labels=team%3Dt3",
        "Workloads, by three words": "workloads?q=work+9+-",
        "Workloads, by LocalQueue": "workloads?namespace=default&queue=q0",
        "Workloads, pending in one ClusterQueue by priority": "workloads?clusterQueue=q0&state=Pending&sort=priority",
        "The last workload, with its explanation": f"workload?key=default/work-{workloads - 1}",
        "Usage": "usage",
    }
    with caught_up(rig, workloads) as (port, server):
        for name, request in requests.items():
            before_s = cpu_s(server)
            ms = median_ms(partial(get, port, request), _TIMES)
            cpu_ms = 1000 * (cpu_s(server) - before_s) / _TIMES
            report(f"  {name}", f"{ms:.0f} ms, {cpu_ms:.0f} ms of CPU", "about 1 s", ms <= 1250)


def load(rig: Rig, workloads: int, queues: int) -> None:
    commands = enumerate(mixed(workloads, queues))
    rig.load((op, data | {"labels": {"team": f"t{number % 10}"}}) for number, (op, data) in commands)


def main(*depths: int) -> None:
    for workloads in depths or (100_000, 1_000_000):
        with running(queue("q0", QUOTA, preemption=PREEMPTION)) as rig:
            load(rig, workloads, 1)
            report("Dashboard", f"{workloads:,} workloads in one ClusterQueue")
            measure(rig, workloads)
    quota = {"cpu": 8, "memory": "1Ti"}
    with running(each for n in range(_QUEUES) for each in queue(f"q{n}", quota, cohortName=f"c{n // 10}")) as rig:
        load(rig, 10 * _QUEUES, _QUEUES)
        report("Dashboard", f"{10 * _QUEUES:,} workloads in {_QUEUES:,} ClusterQueues")
        measure(rig, 10 * _QUEUES)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
