"""A real Redis and a real admitter, and a client that speaks only the public protocol."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import hiredis
import psutil
from msgspec.json import encode
from redis import Connection

from tools.kubernetes.sample_manifests import cluster_queue, kueue_object, local_queue
from tools.processes import Process, free_port
from tools.redis_server import RedisServer

TIDEGATE = Path(sys.executable).with_name("tidegate")
SUBMISSIONS, ADMISSIONS, SETTLED = "{tidegate}:submissions", "{tidegate}:admissions", "{tidegate}:settled"

Command = tuple[str, dict[str, Any]]

EVERY_FEATURE = {
    "featureGates": {"CustomMetricLabels": True},
    "fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]},
    "admissionFairSharing": {"usageHalfLifeTime": "1h"},
}
_METRICS = {
    "enableClusterQueueResources": True,
    "customLabels": [{"name": "team"}, {"name": "kind", "sourceKind": "Workload", "trackedValues": ["training"]}],
}


class Rig:
    def __init__(self, folder: Path, redis: RedisServer, settings: dict[str, Any]) -> None:
        self.folder, self.redis, self.db = folder, redis, redis.client
        self._connection = Connection("127.0.0.1", redis.port, protocol=2, socket_timeout=None)
        self.env = {"TIDEGATE_REDIS_URL": redis.url}
        self.metrics_port = free_port()
        metrics = {"bindAddress": f"127.0.0.1:{self.metrics_port}", **_METRICS}
        config = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "metrics": metrics}
        (folder / "config.json").write_text(json.dumps(config | settings))
        self.admitter = self.start("admitter", "--config", folder / "config.json")
        self.cursor: bytes | str = "0-0"

    def start(self, *arguments: object) -> Process:
        return Process([TIDEGATE, *arguments], self.folder / f"{arguments[0]}.log", self.env)

    def send(self, commands: Iterable[Command]) -> bytes:
        """Returns the last one's ID."""
        replies = self._call([("XADD", SUBMISSIONS, "*", "op", op, "data", encode(data)) for op, data in commands])
        return replies[-1] if replies else b"0-0"

    def _call(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        """Pipelined on a bare connection: redis-py's work per command would take a core from what is measured."""
        self._connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))])
        return [self._connection.read_response() for _ in commands]

    def load(self, commands: Iterable[Command]) -> None:
        """Sends any number of commands, waits for them to settle, and skips the events that they caused."""
        remaining, ids = iter(commands), [b"0-0"]
        while page := list(islice(remaining, 5000)):
            ids.append(self.send(page))
            self.wait_for(ids[-2])
        self.wait_for(ids[-1])
        self.cursor = self.db.xrevrange(ADMISSIONS, count=1)[0][0]

    def wait_for(self, entry_id: bytes) -> None:
        def order(text: bytes) -> list[int]:
            return [int(part) for part in text.split(b"-")]

        self.admitter.wait_until(lambda: order(self.db.get(SETTLED) or b"0-0") >= order(entry_id), "settling", 600)

    def entries(self, block_ms: int | None = 1000) -> list[tuple[bytes, list[bytes]]]:
        """The next events as Redis gives them: an ID, and a list of fields and values that opens with the type."""
        block = ("BLOCK", block_ms) if block_ms else ()
        (reply,) = self._call([("XREAD", "COUNT", 5000, *block, "STREAMS", ADMISSIONS, self.cursor)])
        entries = reply[0][1] if reply else []
        for entry_id, fields in entries:
            self.cursor = entry_id
            if fields[1] == b"Rejected":
                raise RuntimeError(f"a command was rejected: {fields}")
        return entries

    def events(self, block_ms: int | None = 1000) -> list[dict[bytes, bytes]]:
        return [dict(zip(fields[::2], fields[1::2], strict=True)) for _, fields in self.entries(block_ms)]

    def next_admitted(self) -> str:
        while True:
            for event in self.events():
                if event[b"type"] == b"Admitted":
                    return name_of(event)

    def bytes_used(self) -> int:
        """Resident memory of the admitter, and what Redis has allocated."""
        return int(psutil.Process(self.admitter.pid).memory_info().rss + self.db.info("memory")["used_memory"])


@contextmanager
def durable_redis() -> Iterator[tuple[Path, RedisServer]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder), "--appendonly", "yes", "--appendfsync", "everysec") as redis,
    ):
        yield Path(folder), redis


@contextmanager
def running(objects: Iterable[dict[str, Any]], settings: dict[str, Any] = EVERY_FEATURE) -> Iterator[Rig]:
    with durable_redis() as (folder, redis):
        rig = Rig(folder, redis, settings)
        with rig.admitter:
            rig.load(("apply", each) for each in (kueue_object("ResourceFlavor", "default"), *objects))
            yield rig


def queue(name: str, quota: dict[str, Any], **spec: Any) -> list[dict[str, Any]]:
    return [cluster_queue(name, {"default": quota}, **spec), local_queue(name, "default", name)]


def name_of(event: dict[bytes, bytes]) -> str:
    return event[b"workload"].decode().partition("/")[2]


def finish(name: str) -> Command:
    return "finish", {"name": name, "outcome": "Succeeded"}


def median_ms(action: Callable[[], object], times: int) -> float:
    durations = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        durations.append(time.perf_counter() - began)
    return 1000 * statistics.median(durations)


def report(measure: str, figure: str, target: str = "", met: bool = True) -> None:
    verdict = f"  [target {target}: {'met' if met else 'MISSED'}]" if target else ""
    print(f"{measure}: {figure}{verdict}", flush=True)
