"""Keeps a job whose end somebody waits for, so that a TTL or a clean-up during an outage cannot lose its outcome.

Pods have a finalizer of their own.
"""

from functools import partial

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.jobs.steps.endings import true_ending
from tidegate.adapters.kubernetes.kinds.base import GenericJob, JobEnding, Write
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, Resource, dig
from tidegate.engine.protocol.commands import Adopt, Finish, Update
from tidegate.engine.protocol.records import Workload


def keep_outcome(cluster: Cluster, scope: JobScope, observed: Observation, plan: Plan, *, is_awaited: bool) -> None:
    job, record, stored = observed.job, observed.record, observed.stored
    if stored and not (job and job.resource == WORKLOADS):  # It was hand-made, and a job has claimed it.
        plan.write = plan.write or _setting(cluster, WORKLOADS, stored, present=False)
    if job is None or isinstance(job, GatedJob) or _is_planned_under_another_key(job):
        return
    if not (record and observed.asked and record.uid == observed.asked.uid and record.state != "Finished"):
        record = None
    release = _setting(cluster, job.resource, job.obj, present=False)
    if not job.deleting:
        is_wanted = record is not None and (is_awaited or (release is not None and record.owner is None))
        plan.write = plan.write or _setting(cluster, job.resource, job.obj, present=is_wanted)
    elif release and record and not noted_ending(record) and (ending := true_ending(scope, job, record)):
        # Its workload ends only once its pods have stopped, and the garbage collector leaves them until it has gone.
        if not any(isinstance(each, Finish) for each in plan.commands):
            plan.sending(Update(**naming(record), annotations=record.annotations | _note_of(ending)))
    elif release:
        for adopt in (each for each in plan.commands if isinstance(each, Adopt)):  # Redis was emptied meanwhile.
            if ending := true_ending(scope, job, None):
                adopt.annotations = adopt.annotations | _note_of(ending)
        plan.write, plan.notice = release, None


def is_kept(job: GenericJob) -> bool:
    """For a deleted job: whether it is still there only until we have seen how it ended."""
    return names.OUTCOME_FINALIZER in job.obj["metadata"].get("finalizers", ()) or job.finalize() is not None


def noted_ending(record: Workload) -> JobEnding | None:
    outcome, _, reason = record.annotations.get(names.ENDED, "").partition(" ")
    return JobEnding("Succeeded" if outcome == "Succeeded" else "Failed", reason=reason) if outcome else None


def _note_of(ending: JobEnding) -> dict[str, str]:
    return {names.ENDED: f"{ending.outcome} {ending.reason}"}


def _is_planned_under_another_key(job: GenericJob) -> bool:
    is_elsewhere = job.prebuilt_key not in ("", job.key)
    return is_elsewhere and dig(controller_of(job.cluster.workloads.get(job.prebuilt_key)), "uid") == job.metadata.uid


def _setting(cluster: Cluster, resource: Resource, obj: Json, *, present: bool) -> Write | None:
    if (names.OUTCOME_FINALIZER in obj["metadata"].get("finalizers", ())) == present:
        return None
    return partial(cluster.set_finalizer, resource, obj, names.OUTCOME_FINALIZER, present)
