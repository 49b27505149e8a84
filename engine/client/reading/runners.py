"""Whether admitted work has a worker. The log does not say, so an explanation is completed from RQ's own records."""

import contextlib

from tidegate.engine.answers.explain.explanation import Explanation, Finding
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import DEFAULT_POOL, run_id
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.runs import Runs
from tidegate.engine.store.store import Store


def add_runner(answer: Explanation, store: Store, workload: Workload) -> None:
    """`answer` is about the workload, or about its array. A reader who may not see RQ's records gets it unchanged."""
    if answer.verdict != "Running" or not EXECUTORS[workload.executor].runs_tasks:
        return
    runs, current = Runs(store), run_id(workload.key, workload.uid, workload.attempt)
    with contextlib.suppress(RedisError):
        run = runs.get([current]).get(current)
        if run and run.state != "queued":
            return
        has_adapter, has_worker = runs.are_present(run.pool if run else DEFAULT_POOL)
        summary, answer.findings = answer.summary, [each for each in answer.findings if each.topic != "Member"]
        if run is None and has_adapter:
            answer.conclude("Starting", "has its quota, and is being handed to a worker")
        elif run is None:
            answer.conclude("Blocked", "has its quota, but has not started: no RQ adapter is running")
            answer.add("To start", "tidegate adapter rq")
        elif run.machine:
            answer.conclude("Starting", f"has its quota, and waits for the worker of machine {run.machine}")
        elif has_worker:
            answer.conclude("Starting", f"has its quota, and waits for a free worker of pool {run.pool}")
        else:
            answer.conclude("Blocked", f"has its quota, but has not started: no worker serves pool {run.pool}")
            answer.add("To start", f"tidegate worker --pool {run.pool} --allow-commands (or --allow-module NAME)")
        if answer.name != workload.name:
            answer.findings.insert(0, Finding("Member", workload.name + answer.summary.removeprefix(answer.name)))
            answer.summary = summary
