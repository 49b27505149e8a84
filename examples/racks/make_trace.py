"""Prints a seeded trace for `tidegate simulate --trace`: many small jobs, and a few gangs that each need a whole rack.

python examples/racks/make_trace.py [DAYS [SEED]] > trace.jsonl
"""

import json
import random
import sys

SMALL_JOBS_PER_DAY = 740
GANG = {
    "queue": "large",
    "count": 2,
    "requests": {"nvidia.com/gpu": 8},
    "topologyRequest": {"required": "example.com/rack"},
}


def make_trace(days=7, seed=1):
    """Small jobs take 1 or 2 GPUs for 10 minutes to 2 hours. Every 6 hours a gang comes, which runs for one."""
    chance, end_s = random.Random(seed), days * 86_400
    jobs = [(GANG, at_s, 3600) for at_s in range(4 * 3600, end_s, 6 * 3600)]
    for _ in range(days * SMALL_JOBS_PER_DAY):
        small = {"queue": "small", "requests": {"nvidia.com/gpu": chance.choice((1, 2))}}
        jobs.append((small, chance.randrange(end_s), chance.randrange(600, 7200)))
    return [
        {**job, "atSeconds": at_s, "runSeconds": run_s, "maxExecutionSeconds": run_s * 5 // 4}
        for job, at_s, run_s in sorted(jobs, key=lambda each: each[1])
    ]


if __name__ == "__main__":
    for each in make_trace(*map(int, sys.argv[1:])):
        print(json.dumps(each))
