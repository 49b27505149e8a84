"""CPU time for `simulate` to replay a recorded log: python -m benchmarks.simulate [WORKLOADS]

Ten ClusterQueues at about 95% load, with 12 shapes of workload each: on their own, and in one cohort with preemption,
where every finish makes the policy try the whole cohort again. Each log is made by playing a seeded trace, stored as
JSON as Redis holds it, and decoded within the measured time.
"""

import random
import sys
import time

import msgspec

from tidegate.engine.answers.simulation.trace import Arrival
from tidegate.engine.answers.simulation.what_if import Change, replay, trace_world
from tidegate.engine.events import Event
from tidegate.engine.model.labels import API_VERSION
from tidegate.engine.model.manifests import parse_manifest
from tidegate.engine.state.state import State

QUEUES = 10
CPUS_PER_QUEUE = 64
SIZES = 1, 2, 4, 16
LOAD = 0.95
MEAN_RUN_S = 600
LIMIT_S = 60
SCENARIOS = {
    "separate queues": {},
    "one cohort with preemption": {
        "cohortName": "all",
        "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
    },
}


def queue_objects(cpus, sharing):
    def make(kind, name, spec):
        return parse_manifest({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})

    quota = {"name": "default", "resources": [{"name": "cpu", "nominalQuota": cpus}]}
    spec = {
        "namespaceSelector": {},
        **sharing,
        "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [quota]}],
    }
    names = [f"q{number}" for number in range(QUEUES)]
    return [
        make("ResourceFlavor", "default", {}),
        *(make("ClusterQueue", name, spec) for name in names),
        *(make("LocalQueue", name, {"clusterQueue": name}) for name in names),
    ]


def arrivals(count):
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


def measure(title, log, change):
    started = time.process_time()
    events = (Event(at, seq, key, msgspec.json.decode(data, type=kind)) for at, seq, key, kind, data in log)
    comparison = replay(State(), events, change, log[-1][0])
    cpu_s, total = time.process_time() - started, comparison.after.total
    print(
        f"{title}: {comparison.workloads:,} workloads in {cpu_s:.1f} s of CPU; {total.admissions:,} admissions, "
        f"{total.preemptions:,} preemptions, mean wait {total.mean_wait_ms / 1000:.0f} s, "
        f"same order: {comparison.same_order}"
    )
    return comparison, cpu_s


def passes(name, sharing, count):
    world = trace_world(Change(queue_objects(CPUS_PER_QUEUE, sharing)).as_facts(), arrivals(count))
    log = [(each.at, each.seq, each.workload, type(each.fact), msgspec.json.encode(each.fact)) for each in world.play()]
    unchanged, unchanged_s = measure(f"{name}, no change", log, Change())
    smaller = Change(queue_objects(CPUS_PER_QUEUE * 7 // 8, sharing))
    _, changed_s = measure(f"{name}, an eighth less quota", log, smaller)
    return unchanged.same_order and max(unchanged_s, changed_s) <= LIMIT_S


def main(count=100_000):
    results = [passes(name, sharing, count) for name, sharing in SCENARIOS.items()]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
