"""How long `tidegate simulate` takes: python -m benchmarks.simulate [WORKLOADS]

Ten ClusterQueues at about 95% load, with 12 shapes of workload each: on their own, and in one cohort with preemption.
Each log is made by playing a seeded trace and is stored in a real Redis. The time is the whole command's.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.rig import ADMISSIONS, TIDEGATE, durable_redis, queue, report
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.trace import Arrival
from tidegate.engine.answers.simulation.what_if import trace_world
from tidegate.engine.model.objects.manifests import parse_manifest
from tools.kubernetes.sample_manifests import kueue_object
from tools.redis_server import RedisServer

QUEUES = 10
CPUS_PER_QUEUE = 64
SIZES = 1, 2, 4, 16
LOAD = 0.95
MEAN_RUN_S = 600
LIMIT_S = 60
SCENARIOS: dict[str, dict[str, Any]] = {
    "Separate queues": {},
    "One cohort with preemption": {
        "cohortName": "all",
        "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
    },
}


def manifests(cpus: int, sharing: dict[str, Any]) -> list[dict[str, Any]]:
    queues = (each for number in range(QUEUES) for each in queue(f"q{number}", {"cpu": cpus}, **sharing))
    return [kueue_object("ResourceFlavor", "default"), *queues]


def arrivals(count: int) -> Iterator[Arrival]:
    chance, at_s = random.Random(1), 0.0
    per_second = LOAD * QUEUES * CPUS_PER_QUEUE / (sum(SIZES) / len(SIZES) * MEAN_RUN_S)
    for number in range(count):
        at_s += chance.expovariate(per_second)
        yield Arrival(
            name=f"w{number}",
            queue=f"q{chance.randrange(QUEUES)}",
            requests={"cpu": chance.choice(SIZES)},
            priority=chance.choice((0, 0, 0, 0, 0, 0, 10, 100)),
            at_seconds=at_s,
            run_seconds=chance.uniform(0.2, 1.8) * MEAN_RUN_S,
        )


def record(redis: RedisServer, queues: list[dict[str, Any]], count: int) -> None:
    world = trace_world(Proposal([parse_manifest(each) for each in queues]).as_facts(), arrivals(count))
    events = world.play()
    while page := list(islice(events, 5000)):
        pipe = redis.client.pipeline(transaction=False)
        for event in page:
            about = {"workload": event.workload} if event.workload else {}
            pipe.xadd(ADMISSIONS, {"type": event.type, **about, "data": msgspec.json.encode(event.fact)}, id=event.id)
        pipe.execute()


def measure(title: str, redis: RedisServer, *options: object) -> dict[str, Any]:
    argv, began = [TIDEGATE, "simulate", "-o", "json", *map(str, options)], time.perf_counter()
    done = subprocess.run(argv, env=os.environ | {"TIDEGATE_REDIS_URL": redis.url}, check=True, stdout=subprocess.PIPE)
    seconds, answer = time.perf_counter() - began, json.loads(done.stdout)
    total = answer["after"]["total"]
    figure = (
        f"{seconds:.1f} s for {answer['workloads']:,} workloads, {total['admissions']:,} admissions, "
        f"{total['preemptions']:,} preemptions and a mean wait of {total['meanWaitMs'] / 1000:,.0f} s"
    )
    report(title, figure, f"under {LIMIT_S} s", seconds < LIMIT_S)
    return dict(answer, met=seconds < LIMIT_S)


def saved(path: Path, queues: list[dict[str, Any]]) -> Path:
    path.write_text("\n---\n".join(map(json.dumps, queues)))
    return path


def passes(name: str, sharing: dict[str, Any], count: int) -> bool:
    with durable_redis() as (folder, redis):
        queues = manifests(CPUS_PER_QUEUE, sharing)
        record(redis, queues, count)
        baseline = saved(folder / "queues.yaml", queues)
        smaller = saved(folder / "smaller.yaml", manifests(CPUS_PER_QUEUE * 7 // 8, sharing))
        trace = folder / "trace.jsonl"
        trace.write_bytes(msgspec.json.Encoder().encode_lines(arrivals(count)))

        unchanged = measure(f"{name}, the log with no change", redis)
        report("  The recorded order", str(unchanged["sameOrder"]), "True", unchanged["sameOrder"])
        changed = measure(f"{name}, the log with an eighth less quota", redis, "-f", smaller)
        traced = measure(f"{name}, a trace with both", redis, "--trace", trace, "--baseline", baseline, "-f", smaller)
    return all(each["met"] for each in (unchanged, changed, traced)) and unchanged["sameOrder"]


def main(count: int = 100_000) -> int:
    results = [passes(name, sharing, count) for name, sharing in SCENARIOS.items()]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
