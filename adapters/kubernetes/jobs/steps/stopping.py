"""Stopping a job, and what becomes of its record once it has stopped."""

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS
from tidegate.engine.protocol.commands import WHOLE_JOB, Delete, Release
from tidegate.engine.protocol.kueue_view import eviction_reason
from tidegate.engine.protocol.records import Workload


def stop(job: GenericJob, reason: str, message: str) -> Plan:
    return _stopping(job, job.stop(reason, message), message)


def _stopping(job: GenericJob, write: Write | None, message: str) -> Plan:
    return Plan(write=write, notice=Notice("Stopped", message) if write and job.running else None)


def requeue(job: GenericJob, record: Workload | None, reason: str, message: str) -> Plan:
    """Stops the job, then drops its record. It is submitted again only once the old record has gone."""
    plan = stop(job, reason, message)
    has_stopped = not (plan.write or job.running or job.active)
    return plan.sending(deletion_of(record) if record and has_stopped else None)


def evict(job: GenericJob, record: Workload, writes_are_refused: bool) -> Plan:
    reason = eviction_reason(record.eviction) if record.eviction else "NotAdmitted"
    message = (record.eviction and record.eviction.message) or reason
    plan = _stopping(job, job.evict(record, reason, message), message)
    # Quota is released after the job's spec is restored, or once the API server keeps refusing that write.
    has_stopped = not job.running and not job.active and (plan.write is None or writes_are_refused)
    return plan.sending(release_of(record) if has_stopped else None)


def mark_ended(job: GenericJob, record: Workload, ended: str) -> Plan:
    """Marks the job so that it never queues again. If a dependency is the cause, only this Event tells its owner."""
    write = job.annotate(names.ENDED, ended)
    is_news = write and ended in ("DependencyFailed", "DependencyCycle")
    notice = Notice(ended, f"It will never start: {record.message}", "Warning") if is_news else None
    return Plan(write=write, notice=notice)


def deletion_of(record: Workload) -> Delete:
    return Delete(kind=WORKLOADS.kind, **naming(record))


def final_deletion_of(record: Workload) -> Delete:
    """Its job will not be submitted again, so those that come after it wait no longer."""
    return Delete(kind=WHOLE_JOB, **naming(record))


def release_of(record: Workload) -> Release:
    return Release(**naming(record), attempt=record.attempt)
