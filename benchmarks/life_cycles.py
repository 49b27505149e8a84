"""Whole life cycles against RQ's own rate, and the latency of one admission."""

import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count

from rq import Queue
from rq.serializers import JSONSerializer

from benchmarks.rig import Command, Rig, durable_redis, finish, median_ms, queue, report, running

IN_FLIGHT = 4000
ROUNDS = 5
_RQ_WORKER = """
import sys, time, redis
from rq import SimpleWorker
from rq.serializers import JSONSerializer
worker = SimpleWorker(["empty"], connection=redis.from_url(sys.argv[1]), serializer=JSONSerializer)
began = time.perf_counter()
worker.work(burst=True, logging_level="ERROR")
print(time.perf_counter() - began)
"""


def rq_rate(jobs: int = 1500) -> float:
    """Only the worker's time counts: the jobs are enqueued beforehand."""
    with durable_redis() as (_, redis):
        rq_queue = Queue("empty", connection=redis.client, serializer=JSONSerializer)
        rq_queue.enqueue_many([Queue.prepare_data("os.getpid") for _ in range(jobs)])
        worker = subprocess.run([sys.executable, "-c", _RQ_WORKER, redis.url], capture_output=True, check=True)
        assert rq_queue.finished_job_registry.count == jobs
        return jobs / float(worker.stdout)


def submit(number: int) -> Command:
    return "submit", {"name": f"w{number}", "queue": "q", "requests": {"cpu": "1", "memory": "1Gi"}}


def run_life_cycles(rig: Rig, total: int) -> Iterator[int]:
    """Submits and finishes workloads as fast as they are admitted, yielding the number finished so far."""
    sent = finished = 0
    finishes: list[Command] = []
    while finished < total:
        upto = min(total, finished + IN_FLIGHT)
        rig.send([*finishes, *map(submit, range(sent, upto))])
        sent, finishes = upto, []
        for _, fields in rig.entries():
            if fields[1] == b"Admitted":
                finishes.append(finish(fields[3].decode().partition("/")[2]))
            finished += fields[1] == b"Finished"
        yield finished


def life_cycle_rate(total: int = 100_000) -> float:
    """The quota is half of what is in flight, so there is always a queue."""
    with running(queue("q", {"cpu": IN_FLIGHT // 2, "memory": "100Ti"})) as rig:
        began = time.perf_counter()
        return max(run_life_cycles(rig, total)) / (time.perf_counter() - began)


def idle_latency() -> None:
    with running(queue("q", {"cpu": 10_000, "memory": "100Ti"})) as rig:
        numbers = count()

        def submit_and_wait() -> None:
            rig.send([submit(next(numbers))])
            rig.next_admitted()

        round_trip, admission = median_ms(rig.db.ping, 2000), median_ms(submit_and_wait, 500)
    trips = admission / round_trip
    report("Submit to Admitted, idle", f"{admission:.2f} ms = {trips:.0f} round trips", "at most 30", trips <= 30)


def main() -> float:
    """A machine's speed drifts, so the two rates take turns, and the round with the median ratio counts."""
    rounds = sorted(((rq_rate(), life_cycle_rate()) for _ in range(ROUNDS)), key=lambda rates: rates[1] / rates[0])
    baseline, rate = rounds[ROUNDS // 2]
    figure = f"{rate:,.0f}/s = {rate / baseline:.1f} x RQ's SimpleWorker at {baseline:.0f}/s"
    report("Life cycles", figure, "at least 30 x", rate >= 30 * baseline)
    report("  Every round", ", ".join(f"{ours:,.0f} / {theirs:.0f} = {ours / theirs:.1f}" for theirs, ours in rounds))
    idle_latency()
    return rate


if __name__ == "__main__":
    main()
