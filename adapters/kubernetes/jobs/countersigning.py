"""Notes that lack our signature: those of an earlier release or key, and those that a tenant wrote.

One is signed if the engine's record bears it out, which after a lost log comes from the evidence. Any other counts for
nothing.
"""

import asyncio
import contextlib
import re
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.observing.evidence import Evidence
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, mirrored_in
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, size_of
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, PodNote
from tidegate.adapters.kubernetes.kinds.start import StartNote, created_for, creation_annotations
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, Json, Resource, dig, key_of
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import Adopt
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.resizing import real_requests_of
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

    def plan(self, observed: Observation) -> Plan | None:
        """Comes before any other step, as a running job whose note does not count would be stopped."""
        job, record = observed.job, observed.record
        if job is None or (observed.note_is_unsaved and record is None):  # It is adopted first.
            return None
        if job.resource == JOBS and names.CREATED_FOR in job.metadata.annotations:  # noqa: SIM102
            if not created_for(job.obj, self._cluster.signer):
                return Plan(write=partial(self._settle_creation, job))
        if record is None or observed.asked is None:
            return None
        if isinstance(job, GatedJob):
            workload_uid = None if observed.hand_made else record.uid
            write = together(filter(None, (self._of_pod(pod, record, workload_uid) for pod in job.pods)))
            return Plan(write=write) if write else None
        if isinstance(job, SuspendableJob) and not job.note and record.uid == observed.asked.uid:
            return self._of_object(job, record)
        return None

    def renewal(self, observed: Observation) -> Write | None:
        """After an edit of a running job's spec, so that its note can do without the record again."""
        job, record = observed.job, observed.record
        if not (isinstance(job, SuspendableJob) and job.running and job.note) or job.proves_its_note or job.ending():
            return None
        if not (record and record.state == "Admitted" and record.admission and job.note.is_for(record.admission)):
            return None
        return self._signing(job.resource, job.obj, replace(job.note, generation=job.generation))

    def _of_object(self, job: SuspendableJob, record: Workload) -> Plan | None:
        if (claim := StartNote.claimed_by(job.obj)) is None:
            return None
        with contextlib.suppress(InvalidError):
            if recharge := _recharge(job, claim, record):
                return Plan([recharge])
            if not _borne_out(claim, record):
                claim = replace(claim, admission=job.corrected(claim.admission))
        claim = replace(claim, admission=replace(claim.admission, attempt=min(claim.admission.attempt, record.attempt)))
        if (note := _borne_out(claim, record)) is None:
            return None
        undo = {pointer: value for pointer, value in note.undo.items() if _CHANGED_BY_A_START.fullmatch(pointer)}
        pods, generation = record.annotations.get(names.PODS_DIGEST, ""), job.generation - (not job.running)
        note = replace(note, undo=undo, pods_digest=pods, generation=generation)
        return Plan(write=self._signing(job.resource, job.obj, note))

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

    async def restore_creations(self, evidence: Evidence) -> None:
        """A Job that was created for a workload has that workload's name, and must be adopted under it."""
        if "batch/job" not in self._cluster.config.integrations.frameworks:
            return
        jobs, signer = self._cluster.informer(JOBS), self._cluster.signer
        for stored in filter(mirrored_in, evidence.workloads()):
            job, uid = jobs.get(key_of(stored)), dig(controller_of(stored), "uid")
            claims_it = names.CREATED_FOR in dig(job, "metadata", "annotations", default={})
            if job and claims_it and job["metadata"]["uid"] == uid and not created_for(job, signer):
                # Nothing vouches for the uid that it claims, so its own takes that place.
                patch = {"metadata": {"uid": uid, "annotations": creation_annotations(key_of(job), uid, signer)}}
                with contextlib.suppress(ApiError):  # It is then adopted as any other Job.
                    jobs.observe(await self._cluster.api.patch(JOBS, job, patch))

    async def _settle_creation(self, job: GenericJob) -> None:
        """Signs a Job's claim to have been created for a waiting workload, or removes it."""
        key, uid = key_of(job.obj), job.metadata.annotations[names.CREATED_FOR]
        record = await asyncio.to_thread(self._store.views.workload, key)
        signed = creation_annotations(key, uid, self._cluster.signer)
        is_true = record is not None and record.uid == uid and _stands_for(record, job)
        annotations = signed if is_true else dict.fromkeys(signed)
        await self._cluster.merge(JOBS, job.obj, {"metadata": {"annotations": annotations}})


def _recharge(job: SuspendableJob, claim: StartNote, record: Workload) -> Adopt | None:
    """For a job to which an earlier release gave quota for another number of pods than it has."""
    admission = record.admission
    if not (admission and record.state == "Admitted" and job.running and claim.is_for(admission)):
        return None
    if (corrected := job.corrected(admission)) == admission or (request := Request.of(job)) is None:
        return None
    if [pod for *_, pod in request.size()] != [pod for *_, pod in size_of(record.pod_sets)]:
        return None
    fields = request.fields()
    fields |= {"labels": {}, "annotations": {names.PODS_DIGEST: request.digest}}
    return Adopt(**fields, admission=replace(corrected, attempt=0))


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
    sizes = real_requests_of(record.pod_sets)
    return replace(claim.under(admission), admitted_at=record.admitted_at, real_requests=sizes)
