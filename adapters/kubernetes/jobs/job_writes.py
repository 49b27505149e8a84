"""Carries out the write of each workload's latest plan, and remembers those that the API server keeps refusing."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from tidegate.adapters.kubernetes.jobs.announcer import Announcer, Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.outbox import Outbox
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.rereads import DelayedRereads
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.work_queue import PERSISTENT, WorkQueue
from tidegate.engine.protocol.commands import Command

CONCURRENT_WRITES = 32
"""etcd commits them in groups. More gain nothing, as each needs a connection."""


class _Planned(NamedTuple):
    job: GenericJob | None
    plan: Plan
    state: str
    """The record's, when the plan was made."""


class JobWrites:
    def __init__(self, cluster: Cluster, outbox: Outbox, mark: Callable[[str], None]) -> None:
        """`mark` has a workload planned again."""
        self.queue = WorkQueue("the job of", self._carry_out, workers=CONCURRENT_WRITES, retry=mark)
        self.announcer = Announcer(cluster, self.queue)
        self.rereads = DelayedRereads(mark)
        self._outbox = outbox
        self._mark = mark
        self._planned: dict[str, _Planned] = {}
        self._refusals: dict[str, tuple[str, str]] = {}  # The state for which a write was refused, and why.
        self._postponed: set[str] = set()

    def postpone_if_writing(self, key: str) -> bool:
        """A plan made during a write would be out of date at once, so the workload is marked when that ends."""
        if is_writing := key in self.queue.running:
            self._postponed.add(key)
        return is_writing

    def is_waiting(self, key: str) -> bool:
        return key in self._planned

    def refusal(self, key: str, state: str) -> str:
        """What the API server has said, time after time, to the writes for this state of the record."""
        refused_in, refusal = self._refusals.get(key, ("", ""))
        return refusal if refused_in == state and self.queue.failures[key] >= PERSISTENT else ""

    def follow(self, plan: Plan, observed: Observation, state: str) -> None:
        """Its write, or the lack of one, replaces any that has not begun."""
        key = observed.key
        if plan.write:
            self._planned[key] = _Planned(observed.job, plan, state)
            self.queue.add(key)
        else:
            self._planned.pop(key, None)
            self._refusals.pop(key, None)
            self.queue.discard(key)

    async def _carry_out(self, key: str) -> None:
        job, plan, state = self._planned.pop(key)
        self._refusals.pop(key, None)
        is_one_of_many = self.queue.has_backlog and plan.notice is not None and plan.notice.reason == "Started"
        try:
            with self.rereads.delaying(key) if is_one_of_many else contextlib.nullcontext():
                result = await plan.write() if plan.write else None
            if isinstance(result, Command):
                await self._outbox.send([(key, result)])
        except ApiError as error:
            # Only a refusal counts. After a timeout or a conflict the job may be running, whatever our cache says.
            if error.is_refusal:
                self._refusals[key] = state, str(error)
            if job and error.status and self.queue.failures[key] + 1 == PERSISTENT:
                self.announcer.announce(job, Notice("WriteRefused", str(error), "Warning"))
            raise
        finally:
            if key in self._postponed:
                self._postponed.remove(key)
                self._mark(key)
        if job and plan.notice:
            self.announcer.announce(job, plan.notice)
