"""A seeded plan of kills and freezes, and carrying it out. Only this program's own descendants are ever signalled."""

import contextlib
import heapq
import itertools
import random
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import psutil

from tools.processes import Process

API_SERVER, REDIS, WORKER_POOL, UNDER_WORKER = "API server", "Redis", "worker", "process under a worker"
_MEAN_GAP_S = 1.2
_API_SERVER_START_S = 20
# On both sides of each lease: the admitter's 3 s, the Kubernetes adapter's 5 s and the workers' 3 s, plus 2.
_FREEZES_S = (0.3, 1, 4, 7)


class Fault(NamedTuple):
    at_s: float
    role: str
    replica: int
    is_kill: bool
    duration_s: float

    def __str__(self) -> str:
        return f"{'kill' if self.is_kill else 'freeze'} {self.role} {self.replica} for {self.duration_s:.1f} s"


def plan(seed: int, count: int, replicas: Mapping[str, int], *, kill_api_server: bool) -> list[Fault]:
    """Dealt from shuffled decks, so that even a short run has a fault of every sort. One at a time for a process."""
    chance, faults, at_s = random.Random(seed), [], 0.0
    deck = [(role, is_kill) for role in (*replicas, UNDER_WORKER) for is_kill in (True, False)]
    free_at: dict[tuple[str, int], float] = {}
    while len(faults) < count:
        for role, is_kill in chance.sample(deck, len(deck)):
            free = [each for each in range(replicas.get(role, 2)) if free_at.get((role, each), 0) <= at_s]
            if not free or len(faults) == count or (role == API_SERVER and is_kill and not kill_api_server):
                continue
            at_s += chance.uniform(0.2, 1.8) * _MEAN_GAP_S
            duration_s = chance.uniform(0, 2) if is_kill else chance.choice(_FREEZES_S)
            faults.append(fault := Fault(at_s, role, chance.choice(free), is_kill, duration_s))
            free_at[role, fault.replica] = at_s + duration_s + _API_SERVER_START_S * (role == API_SERVER and is_kill)
        at_s += _MEAN_GAP_S  # Or a deck that finds every process busy would be dealt for ever.
    return faults


def inflict(faults: Sequence[Fault], processes: Mapping[str, Sequence[Process]], say: Callable[[str], None]) -> None:
    """Returns once all are healed, even if it is interrupted."""
    began = time.monotonic()
    due = [(fault.at_s, number, _course(fault, processes, say)) for number, fault in enumerate(faults)]
    try:
        while due:
            time.sleep(max(0, began + due[0][0] - time.monotonic()))
            at_s, number, course = heapq.heappop(due)
            for duration_s in itertools.islice(course, 1):
                heapq.heappush(due, (at_s + duration_s, number, course))
    finally:
        for _, _, course in due:
            course.close()


def _course(fault: Fault, processes: Mapping[str, Sequence[Process]], say: Callable[[str], None]) -> Iterator[float]:
    """Strikes, yields how long the fault lasts, and heals."""
    if fault.role == UNDER_WORKER:
        yield from _strike_under(processes[WORKER_POOL], fault, say)
        return
    process = processes[fault.role][fault.replica]
    if not process.running:
        raise RuntimeError(f"the {fault.role} ended by itself:\n{process.log()[-3000:]}")
    say(str(fault))
    process.send_signal(signal.SIGKILL if fault.is_kill else signal.SIGSTOP)
    try:
        yield fault.duration_s
    finally:
        if fault.is_kill:
            process.kill()
            process.start()
        else:
            process.send_signal(signal.SIGCONT)


def _strike_under(pools: Sequence[Process], fault: Fault, say: Callable[[str], None]) -> Iterator[float]:
    """The process that runs the work, or one of its keepers. Each is replaced by the one above it."""
    workers = [worker for pool in pools if pool.running for worker in _children(psutil.Process(pool.pid))]
    busy = [(keeper, worker) for worker in workers for keeper in _children(worker) if _children(keeper)]
    for victim in [pair[fault.replica] for pair in busy] + workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.send_signal(signal.SIGKILL if fault.is_kill else signal.SIGSTOP)
            break
    else:
        return
    say(str(fault))
    try:
        yield fault.duration_s
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.resume()


def _children(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.children()
    return []
