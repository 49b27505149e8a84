"""Prints a seeded trace for `tidegate simulate --trace`: many small jobs and a few large ones, on 64 GPUs.

python examples/backfill/make_trace.py [DAYS [SEED]] > trace.jsonl
"""

import json
import random
import sys

HOUR_S = 3600
SMALL_JOBS_PER_HOUR = 20
LARGE_JOB_EVERY_S = 6 * HOUR_S


def job(name, queue, at_s, gpus, run_s, limit_s):
    return {
        "name": name,
        "queue": queue,
        "requests": {"nvidia.com/gpu": gpus},
        "maxExecutionSeconds": round(limit_s),
        "atSeconds": round(at_s),
        "runSeconds": round(run_s),
    }


def make_trace(days=7, seed=1):
    """Small jobs run from 5 minutes to 3 hours, most of them briefly, and declare up to half as much again."""
    chance, end_s = random.Random(seed), days * 24 * HOUR_S
    jobs, at_s = [], 0.0
    while (at_s := at_s + chance.expovariate(SMALL_JOBS_PER_HOUR / HOUR_S)) < end_s:
        gpus, run_s = chance.choice((1, 1, 2, 2, 4, 8)), 300 * 36 ** chance.random()
        jobs.append(job(f"small-{len(jobs)}", "small", at_s, gpus, run_s, run_s * chance.uniform(1.05, 1.5)))
    for number, at_s in enumerate(range(4 * HOUR_S, end_s, LARGE_JOB_EVERY_S)):
        jobs.append(job(f"large-{number}", "large", at_s, chance.choice((48, 56, 64)), HOUR_S, 1.25 * HOUR_S))
    return sorted(jobs, key=lambda each: each["atSeconds"])


if __name__ == "__main__":
    for each in make_trace(*map(int, sys.argv[1:])):
        print(json.dumps(each))
