"""Writes the fixture of the stored format: `python -m tools.stored_format`.

Run it before a format's first release and never after, since the fixture stands for what users' servers then hold.
It has every key of an instance as Redis holds it, a backup of that, and the archive of what was trimmed.
"""

import base64
import contextlib
import gzip
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.store.admin.backup import back_up
from tidegate.engine.store.redis.keys import FORMAT
from tidegate.engine.store.store import ADMITTER, Store
from tidegate.workers.admitter.admitter import Admitter
from tools.kubernetes.sample_manifests import HOST, cluster_queue, job, kueue_object, local_queue, node, topology
from tools.redis_server import RedisServer

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "engine" / "store" / "formats"

_CENTURY = "876000h"
"""So that nothing in the fixture expires, however late it is opened."""


def dump_keys(store: Store, path: Path) -> None:
    redis, lines = store.connection, []
    for key in sorted(redis.keys(store.keys.prefix + "*")):
        kind = redis.type(key)
        if kind == b"stream":
            commands = [[b"XADD", key, entry_id, *_flat(fields)] for entry_id, fields in redis.xrange(key)]
        else:
            commands = [
                [b"HSET", key, *_flat(redis.hgetall(key))] if kind == b"hash" else [b"SET", key, redis.get(key)]
            ]
        lines += (json.dumps([base64.b64encode(part).decode() for part in command]) for command in commands)
    path.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def stored_commands(path: Path) -> list[list[bytes]]:
    """The Redis commands that write the keys of a dump."""
    return [[*map(base64.b64decode, json.loads(line))] for line in gzip.decompress(path.read_bytes()).splitlines()]


def load_keys(store: Store, path: Path) -> None:
    for command in stored_commands(path):
        store.connection.execute_command(*command)


def _flat(fields: dict[bytes, bytes]) -> list[bytes]:
    return [part for pair in fields.items() for part in pair]


class _Author:
    def __init__(self, store: Store) -> None:
        self.store = store

    def lead(self, **retention: str) -> None:
        settings = {"tidegate": {"retention": {"finishedWorkloads": _CENTURY, **retention}}}
        settings["fairSharing"] = {"preemptionStrategies": ["LessThanInitialShare"]}
        settings["waitForPodsReady"] = {"timeout": _CENTURY}
        self.store.connection.delete(self.store.keys.lease(ADMITTER))
        self._admitter = Admitter(self.store, parse_configuration(settings))
        self._admitter._lease.name = "fixture"  # not this machine's
        self.until(lambda: self._admitter.is_leader)

    def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._admitter.step(None)
            time.sleep(0.005)

    def add(self, op: str, data: dict[str, Any]) -> str:
        return str(
            self.store.connection.xadd(
                self.store.keys.inboxes["control"], {"op": op, "data": json.dumps(data)}
            ).decode()
        )

    def send(self, op: str, data: dict[str, Any]) -> None:
        entry_id = self.add(op, data)
        self.until(lambda: self.store.inboxes.settled("control") == entry_id)

    def submit(self, name: str, queue: str = "a", cpu: int = 1, **fields: Any) -> None:
        self.send("submit", {"name": name, "queue": queue, "requests": {"cpu": str(cpu)}, **fields})


def _queues(author: _Author) -> None:
    checked = {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}
    active = {"conditions": [{"type": "Active", "status": "True"}]}
    for manifest in (
        kueue_object("ResourceFlavor", "default"),
        kueue_object("Cohort", "all"),
        kueue_object("WorkloadPriorityClass", "high") | {"value": 100},
        kueue_object("AdmissionCheck", "check") | {"spec": {"controllerName": "example.com/check"}, "status": active},
        cluster_queue("a", {"default": {"cpu": 2}}, cohortName="all"),
        cluster_queue("b", {"default": {"cpu": 1}}, preemption={"withinClusterQueue": "LowerPriority"}),
        cluster_queue("c", {"default": {"cpu": 1}}, **checked),
        *(local_queue(name, "default", name) for name in "abc"),
    ):
        author.send("apply", manifest)
    author.send("attach", {"cluster": "example", "synced": True})


def _work(author: _Author, prefix: str) -> None:
    """Done before and after the snapshot, so that both it and the log have each kind of record."""
    author.submit(f"{prefix}-retried", annotations={"tidegate/retries": "1"}, labels={"team": "x"})
    for outcome in ("Failed", "Succeeded"):
        author.send("finish", {"name": f"{prefix}-retried", "outcome": outcome, "exitCode": 0})
    author.submit(f"{prefix}-running", executor="rq", payload={"command": ["true"]})
    author.submit(f"{prefix}-child", annotations={"tidegate/after": f"{prefix}-running"})
    author.submit(f"{prefix}-checked", "c")
    author.send("submit", job(f"{prefix}-job", "default", "a", {"cpu": "2"}))
    author.send("update", {"name": f"{prefix}-job", "active": False})
    author.send("submit", {"name": "Not a name"})


def _placed_array(author: _Author, prefix: str) -> None:
    """In a namespace of its own: an array of two, with room on its one node for the first."""
    flavor = kueue_object("ResourceFlavor", prefix, spec={"nodeLabels": {"pool": prefix}, "topologyName": "hosts"})
    for manifest in (
        topology("hosts", [HOST]),
        flavor,
        node(f"{prefix}-node", {"cpu": 1, "pods": 10}, {"pool": prefix}),
        cluster_queue(prefix, {prefix: {"cpu": 2}}),
        local_queue("placed", prefix, prefix),
    ):
        author.send("apply", manifest)
    for index in range(2):
        array = {"name": f"{prefix}-sweep", "uid": prefix, "size": 2, "index": index}
        author.submit(f"{prefix}-sweep-{index}", "placed", namespace=prefix, array=array)


def write_fixture(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as server:
        author = _Author(store := Store.open(server.url))
        # Relative, because the configuration goes into the log.
        with contextlib.chdir(scratch):
            author.lead(events="0s", archive="archive")
            _queues(author)
            _work(author, "early")
            _placed_array(author, "early")
            author.until(lambda: server.client.xlen(store.keys.log) == 1)
        shutil.copytree(Path(scratch, "archive"), folder / "archive")
        author.lead(events=_CENTURY)
        _work(author, "late")
        _placed_array(author, "late")
        author.submit("victim", "b")
        author.submit("preemptor", "b", priorityClass="high")
        author.add("release", {"name": "victim", "attempt": 1})
        server.client.delete(store.keys.lease(ADMITTER))
        server.client.hdel(store.keys.head, "archive")
        dump_keys(store, folder / "keys.jsonl.gz")
        back_up(store, folder / "backup.jsonl.gz")


if __name__ == "__main__":
    write_fixture(FIXTURES / str(FORMAT))
