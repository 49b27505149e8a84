"""One run: four machines with two GPUs each, kept oversubscribed while the faults fall."""

import contextlib
import json
import random
import secrets
import signal
import subprocess
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import redis

from tools.chaos import faults
from tools.chaos.machines.audit import COMMAND, Asked, MachineAudit
from tools.chaos.run import DURABLE, in_background
from tools.kubernetes.local_tidegate import PROGRAM
from tools.processes import Process, wait_until
from tools.redis_server import RedisServer

_WORKER = "worker", "--allow-commands", "--lease", "3", "--cpu", "3", "--gpus", "0,1", "--address", "127.0.0.1"
_MOST_UNFINISHED = 10
_DRAIN_S = 240


class WholeMachine(Process):
    """It dies with all that runs on it. Frozen, it is as if cut off: only its keepers and commands go on."""

    def send_signal(self, number: int) -> None:
        supervisor = psutil.Process(self.pid)
        processes = [supervisor, *supervisor.children(recursive=number == signal.SIGKILL)]
        # Frozen first, so that none can tell of another's death.
        for step in (signal.SIGSTOP, number) if number == signal.SIGKILL else (number,):
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(step)


class Users:
    def __init__(self, client: redis.Redis, record: Path, seed: int) -> None:
        self._redis, self._record, self._chance = client, record, random.Random(seed)
        self.asked: dict[str, Asked] = {}
        self.acknowledged: list[str] = []

    def workloads(self) -> dict[str, Any]:
        stored: Any = self._redis.hvals("{tidegate}:workloads")
        return {each["name"]: each for each in map(json.loads, stored)}

    def unfinished(self) -> int:
        return len(self.acknowledged) - sum("outcome" in each for each in self.workloads().values())

    def submit(self, stop: threading.Event) -> None:
        """A submission is repeated until it is acknowledged."""
        while not stop.wait(0.2):
            with contextlib.suppress(redis.RedisError):
                if self.unfinished() < _MOST_UNFINISHED:
                    self._send(name := f"work-{len(self.acknowledged)}")
                    self.acknowledged.append(name)

    def _send(self, name: str) -> None:
        chance = self._chance
        asked = self.asked.setdefault(name, Asked(chance.choice((1, 1, 2)), chance.choice((0, 1, 1, 2))))
        env = {"RECORD": str(self._record), "TICKS": str(chance.randint(2, 12))}
        data = {"name": name, "uid": name, "queue": "lab", "executor": "rq", "annotations": {"tidegate/retries": "20"}}
        data |= {"requests": {"nvidia.com/gpu": asked.gpus}, **({"nodes": asked.nodes} if asked.nodes > 1 else {})}
        data["payload"] = {"command": ["sh", "-c", COMMAND], "env": env, "graceSeconds": 1}
        self._redis.xadd("{tidegate}:submissions", {"op": "submit", "data": json.dumps(data)})


def run(folder: Path, seed: int, count: int, say: Callable[[str], None]) -> MachineAudit:
    (record := folder / "commands.txt").touch()
    with RedisServer(folder, *DURABLE) as server, contextlib.ExitStack() as cleanups:
        tidegate = [str(PROGRAM), "--redis-url", server.url]

        def start(name: str, *args: str, kind: type[Process] = Process) -> Process:
            return cleanups.enter_context(kind([*tidegate, *args], folder / f"{name}.log"))

        def machines(kind: type[Process]) -> list[Process]:
            names = (f"m-{secrets.token_hex(3)}" for _ in range(2))
            return [start(name, *_WORKER, "--machine", name, kind=kind) for name in names]

        processes: dict[str, list[Process]] = {
            faults.REDIS: [server],
            "admitter": [start("admitter", "admitter")],
            "RQ adapter": [start(f"adapter-{number}", "adapter", "rq") for number in range(2)],
            "machine": machines(WholeMachine),
            faults.WORKER_POOL: machines(Process),
        }
        wait_until(lambda: server.client.hlen("{tidegate}:nodes") == 4, "the machines to register", _DRAIN_S)
        queue = "create", "queue", "lab", "--cpu", "100", "--gpu", "100"
        subprocess.run([*tidegate, *queue], check=True, capture_output=True)
        users = Users(server.client, record, seed)
        with in_background(users.submit):
            wait_until(record.read_text, "work to start", _DRAIN_S)
            replicas = {role: len(each) for role, each in processes.items()}
            faults.inflict(faults.plan(seed, count, replicas, kill_api_server=False), processes, say)
        say("the faults have stopped; waiting for the work to finish")
        with contextlib.suppress(TimeoutError):  # The audit says what is left.
            wait_until(partial(_has_drained, users), timeout_s=_DRAIN_S)
        audit = _audit(users, record)
        for role, each in processes.items():
            audit.violations += (f"the {role} ended by itself: see {one.log_path}" for one in each if not one.running)
        if (verdict := subprocess.run([*tidegate, "verify"], capture_output=True, text=True)).returncode:
            audit.violations.append(f"tidegate verify disagrees: {verdict.stdout}{verdict.stderr}")
        return audit


def _has_drained(users: Users) -> bool:
    workloads = users.workloads()
    return workloads.keys() >= set(users.acknowledged) and all("outcome" in each for each in workloads.values())


def _audit(users: Users, record: Path) -> MachineAudit:
    audit, workloads = MachineAudit(users.asked), users.workloads()
    audit.read_record(record.read_text())
    for name in users.acknowledged:
        found = workloads.get(name, {"state": "lost", "attempt": 0})
        audit.conclude(name, found.get("outcome", found["state"]), found["attempt"])
        audit.counts["acknowledged"] += 1
        audit.counts["retries"] += found.get("failures", 0)
        for each in found.get("evictions", ()):
            audit.counts[f"evictions for {each['cause'] or each['reason']}"] += each["count"]
    return audit
