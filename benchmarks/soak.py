"""Whether memory levels off under steady load, and how soon a standby takes over behind a backlog.

Retention is set short, so that most of the run lies beyond it. The default would need hours to show the same.
"""

import json
import signal
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from benchmarks.depth import QUOTA, mixed
from benchmarks.life_cycles import IN_FLIGHT, run_life_cycles, submit
from benchmarks.rig import ADMISSIONS, EVERY_FEATURE, Rig, queue, report, running
from tidegate.engine.store.store import Store
from tools.processes import Process

_SAMPLES = 200
_MIB = 2**20
_ALLOWED_GROWTH = 1.15


class Sample(NamedTuple):
    redis_bytes: int
    admitter_bytes: int
    events: int


def _samples(rig: Rig, total: int) -> Iterator[Sample]:
    admitter, taken = psutil.Process(rig.admitter.pid), 0
    for finished in run_life_cycles(rig, total):
        while taken < _SAMPLES * finished // total:
            taken += 1
            yield Sample(rig.db.info("memory")["used_memory"], admitter.memory_info().rss, rig.db.xlen(ADMISSIONS))


def steady_load(total: int) -> None:
    """Compares peaks, because the log grows and is trimmed in a sawtooth."""
    retention = {"events": "10s", "maxFinishedWorkloads": total // 20}
    objects = queue("q", {"cpu": IN_FLIGHT // 2, "memory": "100Ti"})
    with running(objects, EVERY_FEATURE | {"tidegate": {"retention": retention}}) as rig:
        samples = list(_samples(rig, total))
    fifths = [samples[start : start + _SAMPLES // 5] for start in range(0, _SAMPLES, _SAMPLES // 5)]
    peaks = [Sample(*map(max, zip(*fifth, strict=True))) for fifth in fifths]
    report(f"Events kept, peak in each fifth of {total:,} workloads", ", ".join(f"{each.events:,}" for each in peaks))
    for who, sizes in (
        ("Redis", [each.redis_bytes for each in peaks]),
        ("Admitter", [each.admitter_bytes for each in peaks]),
    ):
        figure = ", ".join(f"{size / _MIB:.0f}" for size in sizes) + " MiB"
        is_level = sizes[-1] <= _ALLOWED_GROWTH * max(sizes[1:3])
        report(f"  {who}", figure, f"the last within {_ALLOWED_GROWTH - 1:.0%} of the second or third", is_level)


def _warm_standby(rig: Rig) -> Process:
    config = json.loads((rig.folder / "config.json").read_text())
    del config["metrics"]["bindAddress"]
    (rig.folder / "standby.json").write_text(json.dumps(config))
    standby = rig.start("admitter", "--config", rig.folder / "standby.json")
    before = standby.log().count("standing by")
    standby.wait_until(lambda: standby.log().count("standing by") > before, "the standby to load", 600)
    return standby


def takeovers(backlog: int) -> None:
    """From the signal until the successor has admitted the next workload."""
    with running([*queue("q0", QUOTA), *queue("q", {"cpu": 10, "memory": "1Ti"})]) as rig:
        rig.load(mixed(backlog, 1))
        store = Store.open(rig.redis.url)
        for number, (how, limit_s) in enumerate([(signal.SIGTERM, 1), (signal.SIGKILL, 5), (signal.SIGSTOP, 5)]):
            with rig.admitter as leader:
                rig.admitter = _warm_standby(rig)
                began = time.perf_counter()
                leader.send_signal(how)
                while not f"{store.leader()}".endswith(f":{rig.admitter.pid}"):
                    time.sleep(0.005)
                rig.send([submit(number)])
                rig.next_admitted()
                took_s = time.perf_counter() - began
            figure = f"{took_s:.2f} s behind {backlog:,}"
            report(f"Takeover after {how.name}", figure, f"at most {limit_s} s", took_s <= limit_s)
        rig.admitter.stop()


def main(total: int = 1_000_000) -> None:
    steady_load(total)
    takeovers(total)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
