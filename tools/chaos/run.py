"""One run: start everything, inflict the faults under load, let the work drain, and audit."""

import contextlib
import secrets
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools.chaos import faults
from tools.chaos.audit import Audit
from tools.chaos.load import COHORTS, Load
from tools.kubernetes.control_plane import ControlPlane
from tools.kubernetes.local_tidegate import PROGRAM, LocalTidegate
from tools.processes import Process, wait_until

_SETTINGS = {"tidegate": {"retention": {"events": "30s"}}}
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
_WORKER = ("worker", "--allow-commands", "--concurrency", "3", "--lease", "3")
_DRAIN_S = 240


def run(
    plane: ControlPlane,
    folder: Path,
    seed: int,
    count: int,
    say: Callable[[str], None],
    *,
    kill_api_server: bool = True,
) -> Audit:
    name, record = f"chaos-{secrets.token_hex(3)}", folder / "commands.txt"
    with LocalTidegate(plane, folder, _SETTINGS, DURABLE) as installed, contextlib.ExitStack() as cleanups:
        processes = _start_the_rest(installed, cleanups)
        load = Load(plane, installed.redis.client, name, record, seed)
        audit = Audit(name, load.requests)
        audit.last_event = installed.redis.client.xrevrange("{tidegate}:admissions", count=1)[0][0].decode()
        cleanups.callback(load.remove)
        installed.wait_until_attached()
        load.create_queues()
        record.touch()

        def on_fault(text: str) -> None:
            audit.counts[f"{text.split()[0]}s"] += 1
            say(text)

        replicas = {role: len(each) for role, each in processes.items()}
        watchers = partial(audit.follow_log, installed.redis.client), partial(audit.watch_jobs, plane)
        with in_background(*watchers, load.finish_pods):
            with in_background(*(partial(load.submit, cohort, audit.finished) for cohort in COHORTS)):
                wait_until(lambda: record.read_text() and audit.counts["Job starts"], "work to start", _DRAIN_S)
                faults.inflict(faults.plan(seed, count, replicas, kill_api_server=kill_api_server), processes, on_fault)
            say("the faults have stopped; waiting for the work to finish")
            with contextlib.suppress(TimeoutError):  # The audit says what is left.
                wait_until(lambda: _has_drained(audit, load), timeout_s=_DRAIN_S)
        audit.read_record(record.read_text())
        audit.conclude(load.acknowledged)
        audit.counts["acknowledged"] = len(load.acknowledged)
        audit.violations += _final_checks(installed, processes)
        return audit


def _start_the_rest(installed: LocalTidegate, cleanups: contextlib.ExitStack) -> dict[str, list[Process]]:
    def start_two(*args: str) -> list[Process]:
        command = [PROGRAM, "--redis-url", installed.redis.url, *args]
        logs = (installed.folder / f"rq-{args[0]}-{number}.log" for number in range(2))
        return [cleanups.enter_context(Process(command, log)) for log in logs]

    return {
        faults.REDIS: [installed.redis],
        faults.API_SERVER: [installed.plane.api_server],
        "admitter": [installed.admitter, installed.start("admitter")],
        "RQ adapter": start_two("adapter", "rq"),
        faults.WORKER_POOL: start_two(*_WORKER),
        "Kubernetes adapter": [installed.adapter, installed.start_adapter()],
    }


@contextlib.contextmanager
def in_background(*jobs: Callable[[threading.Event], None]) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(len(jobs)) as threads:
        running = [threads.submit(job, stop) for job in jobs]
        try:
            yield
        finally:
            stop.set()
            for each in running:
                each.result()


def _has_drained(audit: Audit, load: Load) -> bool:
    return load.acknowledged <= set(audit.outcomes) and not audit.unfinished() and audit.has_seen_jobs_end()


def _final_checks(installed: LocalTidegate, processes: dict[str, list[Process]]) -> Iterator[str]:
    for role, replicas in processes.items():
        yield from (f"the {role} ended by itself: see {each.log_path}" for each in replicas if not each.running)
    command = [PROGRAM, "--redis-url", installed.redis.url, "verify"]
    verdict = subprocess.run(command, capture_output=True, text=True, timeout=_DRAIN_S)
    if verdict.returncode:
        yield f"tidegate verify disagrees: {verdict.stdout}{verdict.stderr}"
