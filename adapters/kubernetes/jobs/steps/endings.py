"""How a job's workload ends. One that a stop has cut short fails, whatever the job says, and so does its owner's.

Such an owner stays suspended for good. To have the child made again would run the work of its succeeded pods twice.
"""

import time

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.base import WORKERS_STOPPED, GenericJob, JobEnding
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.engine.protocol.commands import Finish
from tidegate.engine.protocol.records import Owner, Workload

_POLL_S = 0.5  # A child's status is no news for its owner's workload.


def true_ending(scope: JobScope, job: GenericJob, record: Workload | None) -> JobEnding | None:
    if marked := job.marked_ending:
        return marked
    ending = job.ending()
    is_open = _may_be_cut_short(record) if record else ending is not None
    if is_open and not (ending and ending.outcome == "Failed"):
        ending = scope.cut_short.under(job.metadata.namespace, job.metadata.uid) or ending
    return _with_cause(ending, record)


def ended_undisturbed(job: GenericJob, ending: JobEnding) -> bool:
    """How a Pod exits after its deletion says nothing. A group may have succeeded with a replacement for it."""
    pods = job.pods if isinstance(job, GatedJob) else ()
    return all(pod.ended_undisturbed for pod in pods if pod.succeeded or ending.outcome == "Failed")


def ending_of_deleted(scope: JobScope, finder: JobFinder, owner: Owner, record: Workload) -> JobEnding | None:
    ending = finder.ending_of_deleted(owner.uid)
    if ending and ending.outcome == "Succeeded":
        return _with_cause(scope.cut_short.under(record.namespace, owner.uid), record) or ending
    return ending


def wait_for_outcomes(scope: JobScope, job: GenericJob) -> Plan | None:
    """For a job that is to start or succeed. A suspension may have cut it short, although no status says so yet."""
    if job.running:
        return None
    if any((pod.grace_ends_at or 0) <= time.time() for pod in scope.pods.deleted(job.key)):
        return None  # Its node is lost, so its Job may count it as terminating for ever.
    is_in_doubt = job.may_be_cut_short or any(
        each.may_be_cut_short or (job.starts_afresh and each.cut_short)
        for each in scope.descendants(job)
        if not each.deleting
    )
    return Plan(again_in_s=_POLL_S) if is_in_doubt else None


def plan_ending(scope: JobScope, job: GenericJob, record: Workload | None, ending: JobEnding) -> Plan:
    finish = Finish(**naming(record), **ending._asdict()) if record and record.state != "Finished" else None
    if finish and ending.outcome == "Succeeded" and (waiting := wait_for_outcomes(scope, job)):
        return waiting
    plan, has_ended = Plan(write=job.finalize()), job.ending() is not None
    if ending.reason != WORKERS_STOPPED:
        return plan.sending(finish)
    stop = None if has_ended or job.deleting else job.stop("NotAdmitted", ending.message)
    if stop and job.running:
        return Plan(write=stop)
    is_news = record and _may_be_cut_short(record) and names.ENDED not in job.metadata.annotations
    if is_news and not (plan.write or job.deleting):
        plan.write, plan.notice = job.mark_ending(ending), Notice(WORKERS_STOPPED, ending.message, "Warning")
    plan.write = plan.write or stop
    return plan.sending(finish if has_ended or not job.active else None)


def _may_be_cut_short(record: Workload) -> bool:
    return record.state != "Finished" or record.reason == WORKERS_STOPPED


def _with_cause(ending: JobEnding | None, record: Workload | None) -> JobEnding | None:
    if ending and ending.reason == WORKERS_STOPPED and record and record.eviction:
        cause = record.eviction.message or record.eviction.reason
        return ending._replace(message=f"{ending.message}. The cause of the stop: {cause}")
    return ending
