"""Notes that lack our signature: those of an earlier release or key, and those that a tenant wrote.

One is signed if the engine's record bears it out. Any other counts for nothing.
"""

import asyncio
import re
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.observation import Observation
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, PodNote
from tidegate.adapters.kubernetes.kinds.start import StartNote, created_for, creation_annotations
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, Json, Resource, key_of
from tidegate.engine.protocol.records import Workload
from tidegate.engine.store.store import Store

Note = TypeVar("Note", bound=StartNote)

# The record cannot vouch for an undo, so it may touch only what a start changes.
_CHANGED_BY_A_START = re.compile(
    r"/spec/(parallelism|completions|(.+/)?(metadata|nodeSelector|tolerations|schedulingGates)(/.*)?)"
)


class Countersigner:
    def __init__(self, cluster: Cluster, store: Store) -> None:
        self._cluster = cluster
        self._store = store

    def write_for(self, observed: Observation) -> Write | None:
        """Comes before any other step, as a running job whose note does not count would be stopped."""
        job, record = observed.job, observed.record
        if job is None:
            return None
        if job.resource == JOBS and names.CREATED_FOR in job.metadata.annotations:  # noqa: SIM102
            if not created_for(job.obj, self._cluster.signer):
                return partial(self._settle_creation, job)
        if record is None or observed.asked is None:
            return None
        if isinstance(job, GatedJob):
            workload_uid = None if observed.hand_made else record.uid
            return together(filter(None, (self._of_pod(pod, record, workload_uid) for pod in job.pods)))
        if isinstance(job, SuspendableJob) and not job.note and record.uid == observed.asked.uid:
            return self._of_object(job, record)
        return None

    def _of_object(self, job: SuspendableJob, record: Workload) -> Write | None:
        claim = StartNote.claimed_by(job.obj)
        if claim is None or (note := _borne_out(claim, record)) is None:
            return None
        undo = {pointer: value for pointer, value in note.undo.items() if _CHANGED_BY_A_START.fullmatch(pointer)}
        pods = record.annotations.get(names.PODS_DIGEST, "")
        return self._signing(job.resource, job.obj, replace(note, undo=undo, pods_digest=pods))

    def _of_pod(self, pod: Pod, record: Workload, workload_uid: str | None) -> Write | None:
        claim = None if pod.note or pod.gated else PodNote.claimed_by(pod.obj)
        if claim is None or workload_uid not in (None, claim.workload_uid):
            return None
        note = _borne_out(claim, record)
        if note is None and not pod.running and claim.admission.attempt <= record.attempt:
            note = replace(claim, stopped=True)  # It only ties a Pod of an earlier attempt to its group.
        return self._signing(PODS, pod.obj, replace(note, places="")) if note else None

    def _signing(self, resource: Resource, obj: Json, note: StartNote) -> Write:
        annotations = {names.ADMISSION: note.encode(self._cluster.signer)}
        return partial(self._cluster.merge, resource, obj, {"metadata": {"annotations": annotations}})

    async def _settle_creation(self, job: GenericJob) -> None:
        """Signs a Job's claim to have been created for a waiting workload, or removes it."""
        key, uid = key_of(job.obj), job.metadata.annotations[names.CREATED_FOR]
        record = await asyncio.to_thread(self._store.views.workload, key)
        signed = creation_annotations(key, uid, self._cluster.signer)
        is_true = record is not None and record.uid == uid and _stands_for(record, job)
        annotations = signed if is_true else dict.fromkeys(signed)
        await self._cluster.merge(JOBS, job.obj, {"metadata": {"annotations": annotations}})


def _stands_for(record: Workload, job: GenericJob) -> bool:
    if record.owner:  # It was adopted after Redis had been emptied.
        return record.owner.uid == job.metadata.uid
    is_tied = record.annotations.get(names.JOB_UID, job.metadata.uid) == job.metadata.uid
    return is_tied and record.executor == names.EXECUTOR and record.attempt > 0


def _borne_out(claim: Note, record: Workload) -> Note | None:
    """The claim with the record's own figures, if it names the admission that the record has."""
    if record.admission is None or not claim.is_for(record.admission) or claim.admission.attempt > record.attempt:
        return None
    admission = replace(record.admission, attempt=claim.admission.attempt)
    return replace(claim.under(admission), admitted_at=record.admitted_at)
