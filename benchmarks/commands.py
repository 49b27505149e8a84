"""`true`, eight at a time, from submission to end: on a worker, and on HyperQueue in the same run."""

import contextlib
import importlib
import io
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.rig import Rig, queue, report, running

AT_ONCE = 8
ROUNDS = 3
IDLE_S = 5
HYPERQUEUE = "hyperqueue==0.27.0"
_HYPERQUEUE_FOLDER = Path(__file__).parents[1] / "build" / HYPERQUEUE.replace("==", "-")


def install_hyperqueue() -> None:
    """Beside the project's environment, which must not depend on it."""
    if not _HYPERQUEUE_FOLDER.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(_HYPERQUEUE_FOLDER), HYPERQUEUE]
        subprocess.run(install, check=True)


def hyperqueue_rate(count: int) -> tuple[float, float]:
    """With its CPU seconds for a command. It writes no output files, which is its fastest way."""
    sys.path.insert(0, str(_HYPERQUEUE_FOLDER))
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Its server prints a table.
    hyperqueue, clusters = map(importlib.import_module, ("hyperqueue", "hyperqueue.cluster"))
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stderr(io.StringIO()),  # Its progress bar.
        clusters.LocalCluster(folder, clusters.WorkerConfig(cores=AT_ONCE)) as cluster,
    ):
        client = cluster.client()

        def rate(count: int) -> float:
            began, job = time.perf_counter(), hyperqueue.Job(default_workdir=folder)
            for number in range(count):
                job.program(["true", str(number)], stdout=None, stderr=None)
            client.wait_for_jobs([client.submit(job)])
            return count / (time.perf_counter() - began)

        rate(4 * AT_ONCE)
        before_s = cpu_s(os.getpid())
        return rate(count), (cpu_s(os.getpid()) - before_s) / count


def tidegate_rate(rig: Rig, prefix: str, count: int) -> float:
    began, left = time.perf_counter(), count
    common = {"queue": "lab", "executor": "rq", "requests": {"cpu": "1"}}
    rig.send(
        ("submit", {"name": f"{prefix}-{number}", "payload": {"command": ["true", str(number)]}, **common})
        for number in range(count)
    )
    while left:
        for event in rig.events():
            if event[b"type"] == b"Finished":
                if b'"Succeeded"' not in event[b"data"]:
                    raise RuntimeError(f"a command failed: {event}")
                left -= 1
    return count / (time.perf_counter() - began)


def cpu_s(pid: int) -> float:
    """Of a process and all below it, living or not."""
    root, spent_s = psutil.Process(pid), 0.0
    for each in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            spent_s += sum(each.cpu_times()[:4])
    return spent_s


@contextlib.contextmanager
def cpu_spent(pids: Mapping[str, int], spent_s: dict[str, float]) -> Iterator[None]:
    before = {role: cpu_s(pid) for role, pid in pids.items()}
    yield
    spent_s.update({role: spent_s.get(role, 0) + cpu_s(pid) - before[role] for role, pid in pids.items()})


def main(count: int = 2000) -> None:
    install_hyperqueue()
    with (
        running(queue("lab", {"cpu": AT_ONCE}), {}) as rig,
        rig.start("adapter", "rq") as adapter,
        rig.start("worker", "--allow-commands", "--concurrency", AT_ONCE) as worker,
    ):
        pids = {"worker and commands": worker.pid, "adapter": adapter.pid, "admitter": rig.admitter.pid}
        pids["Redis"] = rig.redis.pid
        tidegate_rate(rig, "warm", 4 * AT_ONCE)
        ours, theirs, busy_s, idle_s = [], [], dict[str, float](), dict[str, float]()
        for round_ in range(ROUNDS):
            with cpu_spent(pids, busy_s):
                ours.append(tidegate_rate(rig, f"round-{round_}", count))
            # In a process of its own, so that none of its threads outlives its turn.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
                theirs.append(apart.submit(hyperqueue_rate, count).result())
        with cpu_spent({"worker": worker.pid}, idle_s):
            time.sleep(IDLE_S)
    rate, their_rate = statistics.median(ours), statistics.median(rate for rate, _ in theirs)
    figure = f"{rate:,.0f} a second, {rate / their_rate:.2f} of HyperQueue's {their_rate:,.0f}"
    report(f"`true`, {AT_ONCE} at a time", figure, "0.5", rate >= their_rate / 2)
    shares = (f"{role} {1000 * spent / (ROUNDS * count):.2f} ms" for role, spent in busy_s.items())
    report(
        "CPU time for a command",
        f"{', '.join(shares)}; HyperQueue {1000 * statistics.mean(s for _, s in theirs):.2f} ms",
    )
    report(f"An idle worker of {AT_ONCE} slots", f"{idle_s['worker'] / IDLE_S:.1%} of a core")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
