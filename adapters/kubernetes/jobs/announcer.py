"""Kubernetes Events. Nothing depends on them, so they are written last, and stale ones are dropped under load."""

import contextlib
import time
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER, ApiError, RateLimit
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import EVENTS, Json
from tidegate.adapters.kubernetes.kube.work_queue import WorkQueue
from tidegate.engine.protocol.waiting import timestamp

_MAX_UNWRITTEN = 2000
_MAX_MESSAGE = 1024
_DELAY_S = 0.25

WAITING = "Pending"
DRAINING = "Draining"
"""Announced once for each eviction."""


class Notice(NamedTuple):
    reason: str
    message: str
    type: str = "Normal"


class Announcer:
    def __init__(self, cluster: Cluster, yields_to: WorkQueue) -> None:
        self._cluster = cluster
        self._unwritten: dict[str, Json] = {}
        self._warned: set[str] = set()
        self._draining: set[str] = set()
        self._limit = RateLimit(qps=10, burst=100)
        self._waiting_limit = RateLimit(qps=1, burst=50)  # Each Workload object also says why it waits.
        self.queue = WorkQueue("the Event", self._write, workers=1, delay_s=_DELAY_S, yields_to=yields_to)

    def announce(self, job: GenericJob, notice: Notice) -> None:
        """Replaces an unwritten Event of the same reason, except that the first cause of a stop is the true one."""
        if not self._cluster.config.tidegate.kubernetes.events:
            return
        if notice.reason == "Stopped" and f"{job.key} Stopped" in self._unwritten:
            return
        if notice.reason == DRAINING:
            if job.key in self._draining:
                return
            self._draining.add(job.key)
        if notice.reason == WAITING and not self._waiting_limit.take():
            return
        if len(self._unwritten) >= _MAX_UNWRITTEN:
            self._drop(next(iter(self._unwritten)))
        metadata, now = job.metadata, timestamp(time.time_ns() // 10**6)
        name = f"{metadata.name[:230].rstrip('.-')}.{time.time_ns():x}"
        subject = {"name": metadata.name, "namespace": metadata.namespace, "uid": metadata.uid}
        self._unwritten[key := f"{job.key} {notice.reason}"] = {
            "metadata": {"name": name, "namespace": metadata.namespace},
            "involvedObject": {"apiVersion": job.resource.api_version, "kind": job.resource.kind, **subject},
            "source": {"component": FIELD_MANAGER},
            "type": notice.type,
            "reason": notice.reason,
            "message": notice.message[:_MAX_MESSAGE],
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        self.queue.add(key)

    def warn_once(self, workload_key: str, job: GenericJob | None) -> None:
        if job is None or (warning := job.warning()) is None:
            self._warned.discard(workload_key)
        elif workload_key not in self._warned:
            self._warned.add(workload_key)
            self.announce(job, Notice(*warning, "Warning"))

    def withdraw(self, workload_key: str, reason: str) -> None:
        self._drop(f"{workload_key} {reason}")

    def forget_drain(self, workload_key: str) -> None:
        self._draining.discard(workload_key)

    def _drop(self, key: str) -> None:
        self._unwritten.pop(key, None)
        self.queue.discard(key)

    async def _write(self, key: str) -> None:
        await self._limit.wait()
        if event := self._unwritten.pop(key, None):
            with contextlib.suppress(ApiError):
                await self._cluster.api.create(EVENTS, event)
