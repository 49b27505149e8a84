"""Workload objects, written behind the log for kubectl, dashboards and admission-check controllers."""

import asyncio

from tidegate.adapters.kubernetes.jobs.announcer import WAITING, Announcer, Notice
from tidegate.adapters.kubernetes.jobs.edits import Edits
from tidegate.adapters.kubernetes.jobs.evicted_groups import is_between_pods, is_left_by_kueue
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, Observer
from tidegate.adapters.kubernetes.jobs.steps.endings import true_ending
from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.group import shows_an_evicted_group
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, dig
from tidegate.adapters.kubernetes.kube.work_queue import Alarms, WorkQueue
from tidegate.adapters.kubernetes.mirror import content
from tidegate.adapters.kubernetes.mirror.waiting_lines import WaitingLines, with_missing_parents
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.protocol.kueue_view import GROWTH_PENDING
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.store.store import Store

_DELAY_S = 0.25
_OWNER_GONE = JobEnding("Failed", "Its job has been deleted", "OwnerNotFound")


class Mirror:
    def __init__(
        self,
        cluster: Cluster,
        scope: JobScope,
        observer: Observer,
        store: Store,
        announcer: Announcer,
        edits: Edits,
        starts: WorkQueue,
    ) -> None:
        self._cluster = cluster
        self._scope = scope
        self._observer = observer
        self._store = store
        self._announcer = announcer
        self._edits = edits
        self._settings = cluster.config.tidegate.kubernetes
        self.background = WorkQueue("the Workload", self._sync, workers=4, delay_s=_DELAY_S, yields_to=starts)
        self.urgent = WorkQueue("the Workload", self._sync, workers=4)
        self.lines = WaitingLines(store, self.background.add)
        self._alarms = Alarms(self.background.add)

    def touch(self, observed: Observation) -> None:
        """Queues a write of the Workload object. It is urgent if another controller waits for it."""
        record = observed.record
        awaits_checks = record and record.checks and (record.state in ("Reserved", "Evicting") or record.revision)
        is_shown = record and (observed.job or is_between_pods(record, None))
        if observed.hand_made or awaits_checks:
            self.urgent.add(observed.key)
        elif observed.stored or (is_shown and (self._settings.mirror_workloads or self._settings.events)):
            self.background.add(observed.key)

    def _read(self, key: str) -> tuple[Workload | None, Waiting | None]:
        with self._store.replicas.confirming():  # Other controllers start their pods on what the object says.
            record = self._store.views.workload(key)
        waiting = self._store.views.waiting([record]).get(key) if record else None
        return record, with_missing_parents(self._store.views, record, waiting) if record and waiting else None

    async def _sync(self, key: str) -> None:
        if key in self.background.running and key in self.urgent.running:  # One may write an older record.
            self.background.add(key)
            return
        if self._edits.are_on_their_way(key):
            self._alarms.set(key, _DELAY_S)
        heard = self._edits.heard(key)
        record, waiting = await asyncio.to_thread(self._read, key)
        observed = self._observer.find(key, record)
        job, has_no_pods = observed.job, is_between_pods(record, observed.job)
        if not (has_no_pods or (observed.asked and record and record.uid == observed.asked.uid)):
            record = None
        is_new_reason = self.lines.note(key, record, waiting)
        if observed.note_is_unsaved and job and not job.ending():
            return
        if observed.stored:
            observed.stored = await self._drop_finalizer(observed, observed.stored)
            if "deletionTimestamp" in observed.stored["metadata"]:
                return
        edits = self._edits.still_open(observed, record, heard) if record else {}
        if record and has_no_pods:
            if not dig(self._cluster.namespaces.get(record.namespace), "metadata", "deletionTimestamp"):
                await self._reflect(observed, None, record, waiting, edits)
        elif job and record:
            if is_new_reason and waiting and waiting.message not in _messages(observed.stored):
                self._announcer.announce(
                    job, Notice(GROWTH_PENDING if record.growth else WAITING, waiting.message, "Warning")
                )
            await self._reflect(observed, job, record, waiting, edits)
        elif observed.stored and not is_left_by_kueue(observed):
            await self._tidy(observed, observed.stored)

    async def _drop_finalizer(self, observed: Observation, stored: Json) -> Json:
        """Kueue needs its finalizer because the object is its only record. Tidegate has the log, and needs none."""
        is_abandoned = "deletionTimestamp" in stored["metadata"] and not self._scope.owned_by_external_framework(stored)
        if observed.hand_made and observed.job is observed.asked and not is_abandoned:
            return stored
        return await self._cluster.set_finalizer(WORKLOADS, stored, labels.RESOURCE_IN_USE, present=False)

    async def _reflect(
        self, observed: Observation, job: GenericJob | None, record: Workload, waiting: Waiting | None, edits: Json
    ) -> None:
        stored = observed.stored
        if record.state == "Finished" and self._has_expired(observed.key, record.finished_at):
            if stored:
                await self._cluster.api.delete(WORKLOADS, stored)
            return
        is_wanted = self._settings.mirror_workloads or record.awaits_provisioning  # It owns the requests.
        if stored is None and (not is_wanted or (job and job.deleting)):
            return
        wanted = content.wanted_object(observed, job, record, edits)
        if not wanted["spec"].get("podSets"):
            return
        if stored is None:
            stored = wanted = await self._cluster.create(WORKLOADS, wanted)
        pods_ready = not self._cluster.config.gate("DisableWaitForPodsReady")
        if content.must_unreserve_first(
            stored, wanted, content.wanted_status(observed, stored, record, waiting, pods_ready)
        ):
            stored = await self._write_status(stored, content.unreserved_status(stored))
        metadata = {**wanted["metadata"], "resourceVersion": stored["metadata"]["resourceVersion"]}
        if (metadata, wanted["spec"]) != (stored["metadata"], stored["spec"]):
            stored = await self._cluster.replace(WORKLOADS, {**stored, "metadata": metadata, "spec": wanted["spec"]})
        await self._write_status(stored, content.wanted_status(observed, stored, record, waiting, pods_ready))

    async def _write_status(self, stored: Json, status: Json) -> Json:
        if status == stored.get("status"):
            return stored
        return await self._cluster.replace(WORKLOADS, {**stored, "status": status}, "status")

    async def _tidy(self, observed: Observation, stored: Json) -> None:
        """For an object of which the engine has no record."""
        job = observed.job
        if job is None:
            ending = None if "ownerReferences" in stored["metadata"] else _OWNER_GONE
            is_forgotten_group = ending is not None and shows_an_evicted_group(stored)
            is_surplus = is_forgotten_group or await self._is_surplus(stored)
        else:
            ending = true_ending(self._scope, job, None) or (_OWNER_GONE if job.deleting and not job.active else None)
            is_queued = self._scope.selects(job) and not job.prebuilt_key
            is_surplus = bool(observed.mirrored) and not (ending or observed.hand_made or is_queued)
        finished = true_condition(stored, "Finished")
        if is_surplus or (finished and self._has_expired(observed.key, time_ms(finished["lastTransitionTime"]))):
            await self._cluster.api.delete(WORKLOADS, stored)
        elif ending and not finished:
            await self._write_status(stored, content.finished_status(stored, ending))
        elif job and observed.mirrored and not (finished or job.adoptable) and dig(stored, "status", "admission"):
            await self._write_status(stored, content.unreserved_status(stored))  # It cannot be queued again yet.

    async def _is_surplus(self, stored: Json) -> bool:
        """Its job is gone, or has another Workload and no longer needs this one as proof of its admission."""
        namespace, owners = stored["metadata"]["namespace"], self._observer.job_owners(stored)
        for finder, owner in owners:
            job = finder.job_named(namespace, owner["name"])
            if job and job.metadata.uid == owner["uid"]:
                if (job.running and not job.note) or job.ending() or not self._scope.selects(job):
                    return False
            elif not await finder.is_gone(namespace, owner["name"], owner["uid"]):
                return False
        return bool(owners)

    def _has_expired(self, key: str, finished_at_ms: int) -> bool:
        retention = self._cluster.config.object_retention_policies.workloads.after_finished
        if retention is None:
            return False
        left_s = (finished_at_ms + duration_ms(retention) - now_ms()) / 1000
        if left_s > 0:
            self._alarms.set(key, left_s)
        return left_s <= 0


def _messages(stored: Json | None) -> list[str]:
    return [each.get("message") for each in dig(stored, "status", "conditions", default=())]
