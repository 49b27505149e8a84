"""The rules of a job's life: given what the engine says and what the cluster has, what is the next step?

Nothing here waits or writes. Two rules hold throughout: a job runs only under an admission that covers it, and quota is
given back only after its last pod has stopped.
"""

import contextlib
from functools import partial

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.countersigning import Countersigner
from tidegate.adapters.kubernetes.jobs.deferred import Deferred, bind, failed_to_start, postponement
from tidegate.adapters.kubernetes.jobs.edits import Edits
from tidegate.adapters.kubernetes.jobs.evicted_groups import is_between_pods, take_over, wait_for_replacements
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, mirrored_in
from tidegate.adapters.kubernetes.jobs.parents.outcome_finalizer import noted_ending
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, naming
from tidegate.adapters.kubernetes.jobs.steps.draining import drain
from tidegate.adapters.kubernetes.jobs.steps.endings import (
    ended_undisturbed,
    ending_of_deleted,
    plan_ending,
    true_ending,
    wait_for_outcomes,
)
from tidegate.adapters.kubernetes.jobs.steps.progress import progress_reports
from tidegate.adapters.kubernetes.jobs.steps.retention import expire_if_deactivated
from tidegate.adapters.kubernetes.jobs.steps.stopping import (
    deletion_of,
    evict,
    final_deletion_of,
    mark_ended,
    release_of,
    requeue,
    stop,
)
from tidegate.adapters.kubernetes.jobs.steps.submission import Submitter, has_lost_admission
from tidegate.adapters.kubernetes.jobs.stray_pods.leftovers import Leftovers
from tidegate.adapters.kubernetes.jobs.stray_pods.loose_pods import remove_loose_pods
from tidegate.adapters.kubernetes.jobs.stray_pods.overdue_pods import end_overdue_pods, shorten_grace_periods
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.pod import IS_GROUP_WORKLOAD, annotation
from tidegate.adapters.kubernetes.kinds.start import StartError, pods_held
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of, true_condition
from tidegate.adapters.kubernetes.kube.pods.charges import with_usage_shown
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS, Json, dig
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import Command, Finish
from tidegate.engine.protocol.records import Owner, Workload


class Planner:
    def __init__(
        self,
        cluster: Cluster,
        scope: JobScope,
        deferred: Deferred,
        edits: Edits,
        leftovers: Leftovers,
        countersigner: Countersigner,
    ) -> None:
        self._cluster = cluster
        self._scope = scope
        self._deferred = deferred
        self._edits = edits
        self._countersigner = countersigner
        self._leftovers = leftovers
        self._submitter = Submitter(cluster, edits)

    def plan(self, observed: Observation, *, refusal: str = "") -> Plan:
        """`refusal` is what the API server has said, time after time, to the writes for the record's present state."""
        if signing := self._countersigner.plan(observed):
            return signing
        if adoption := self._adopt_for_its_pods(observed):
            return adoption
        leftovers = self._leftovers.find(observed)
        plan = Plan() if leftovers and observed.job is None else self._next_step(observed, refusal)
        self._leftovers.wait_for(leftovers, observed, plan)
        if observed.job and observed.record and observed.record.state == "Admitted":
            remove_loose_pods(self._scope, observed.job, pods_held(observed.record), plan)
        end_overdue_pods(self._scope.pods, observed, plan)
        shorten_grace_periods(self._cluster, self._scope.pods, observed, plan)
        if observed.record and not plan.commands and is_between_pods(observed.record, observed.job):
            plan.sending(*self._edits.commands(observed, observed.record))
        plan.write = plan.write or self._countersigner.renewal(observed)
        if observed.job and not plan.write and (cleanup := observed.job.cleanup()):
            plan.write, plan.notice = cleanup.write, Notice(*cleanup.event) if cleanup.event else plan.notice
        return plan

    def _adopt_for_its_pods(self, observed: Observation) -> Plan | None:
        """A job that was stopping or gone as Redis was emptied still needs its quota."""
        if adopt := self._leftovers.adoption_without_job(observed):
            return Plan([with_usage_shown(adopt, observed.stored)])
        if not ((asked := observed.asked) and (note := self._leftovers.uncharged_note(observed))):
            return None
        with contextlib.suppress(InvalidError):
            if request := Request.of(asked):
                # As of now, or the mark of its eviction would keep it from ever starting under this admission.
                plan = self._submitter.submit_or_adopt(observed, request, replace(note, admitted_at=0))
                return plan if plan.commands else None
        return None

    def _next_step(self, observed: Observation, refusal: str) -> Plan:
        job, asked, record = observed.job, observed.asked, observed.record
        if (submit := take_over(self._cluster, observed)) and self._scope.finder_for(PODS.api_version, PODS.kind):
            return Plan([submit], write=job.finalize() if job else None)
        if job is None or asked is None:
            is_given_up = self._edits.was_deleted_by_hand(observed.key) and is_between_pods(record, job)
            self._edits.forget(observed.key)
            if record is None or record.executor != names.EXECUTOR:
                return Plan()
            return Plan([final_deletion_of(record)]) if is_given_up else self._without_job(record)
        if record and record.uid != asked.uid:  # The name has been used before.
            if record.executor == names.EXECUTOR and (record.owner or record.state != "Finished"):
                return Plan([_displacement(record, job)])
            observed.record = record = None
        ending = true_ending(self._scope, job, record)
        is_awaited = ending and record and not record.owner  # A Redis client submitted it, and wants the outcome.
        is_untold = ending and record and record.state != "Finished" and ended_undisturbed(job, ending)
        if job.deleting and not job.active and not (is_awaited or is_untold):
            kept = None if self._edits.was_deleted(observed) else wait_for_replacements(record, job.finalize())
            return kept or Plan(write=job.finalize()).sending(_abandonment(record))
        if ending:
            return plan_ending(self._scope, job, record, ending)
        if unqueued := self._if_not_queued_itself(job, record):
            return unqueued
        try:
            request = Request.of(asked)
        except InvalidError as error:
            kept = None if job.active else wait_for_replacements(record)  # A group may not be whole yet.
            plan = kept or requeue(job, record, "NoMatchingWorkload", str(error))
            if not plan.write:
                plan.notice = Notice(job.invalid_reason, str(error), "Warning")
            return plan
        if record is None:
            return self._submitter.plan_unrecorded(observed, job, request)
        return self._plan_recorded(observed, job, request, record, refusal)

    def _without_job(self, record: Workload) -> Plan:
        job_uid = record.annotations.get(names.JOB_UID)
        owner = record.owner or (Owner(JOBS.api_version, JOBS.kind, record.name, job_uid) if job_uid else None)
        if record.state == "Finished":
            return Plan().sending(_abandonment(record))
        if owner is None:
            return self._deferred.plan(record)
        finder = self._scope.finder_for(owner.api_version, owner.kind)
        if finder is None and owner.kind != WORKLOADS.kind:  # Its kind was switched off, so only a cancel can end it.
            return Plan().sending(release_of(record) if _is_cancelled(record) else None)
        if kept := wait_for_replacements(record):
            return kept
        if ending := (finder and ending_of_deleted(self._scope, finder, owner, record)) or noted_ending(record):
            return Plan([Finish(**naming(record), **ending._asdict())])
        return Plan(write=partial(self._abandon_if_gone, record, owner, finder))

    async def _abandon_if_gone(self, record: Workload, owner: Owner, finder: JobFinder | None) -> Command | None:
        if finder:
            is_gone = await finder.is_gone(record.namespace, owner.name, owner.uid)
        else:  # A hand-made Workload. One that is still there was prebuilt for a job that has gone.
            live = await self._cluster.api.get(WORKLOADS, record.namespace, owner.name)
            is_gone = dig(live, "metadata", "uid") != owner.uid or self._cluster.workloads.get(record.key) is not None
        return _abandonment(record) if is_gone else None

    def _if_not_queued_itself(self, job: GenericJob, record: Workload | None) -> Plan | None:
        """The plan for a job that gets no workload of its own, or None if it does get one."""
        standing = self._scope.standing(job)
        if standing.unsettled_for_s:
            return Plan(write=standing.lookup, again_in_s=standing.unsettled_for_s)
        if standing.is_child or not self._scope.selects(job):
            plan = Plan().sending(_abandonment(record))
            if standing.obstacle and job.running:
                plan.write, plan.notice = (
                    job.stop("NotAdmitted", standing.obstacle),
                    Notice("Suspended", standing.obstacle),
                )
            return plan
        if job.prebuilt_key not in ("", job.key):
            return self._claim_prebuilt(job, record)
        return None

    def _claim_prebuilt(self, job: GenericJob, own_record: Workload | None) -> Plan:
        """Once the job controls that Workload, it is reconciled under that Workload's key."""
        stored = self._cluster.workloads.get(job.prebuilt_key)
        if dig(controller_of(stored), "uid") == job.metadata.uid and own_record is None:
            return Plan()
        plan = requeue(job, own_record, "NoMatchingWorkload", "Waiting for its prebuilt Workload")
        if plan.write or own_record:
            return plan
        if not stored or _is_taken(stored, job) or true_condition(stored, "Finished"):
            problem = "belongs to another job or has finished" if stored else "does not exist"
            return Plan(notice=Notice("Suspended", f"Its prebuilt Workload {job.prebuilt_key} {problem}", "Warning"))
        ties = job.mirror_metadata()
        ties["ownerReferences"] += stored["metadata"].get("ownerReferences", [])
        return Plan(write=partial(self._cluster.merge, WORKLOADS, stored, {"metadata": ties}))

    def _plan_recorded(
        self, observed: Observation, job: GenericJob, request: Request | None, record: Workload, refusal: str
    ) -> Plan:
        if self._edits.was_deleted(observed):
            return requeue(job, record, "WorkloadDeleted", "Its Workload was deleted")
        if record.state == "Finished":
            ended = record.reason or str(record.outcome)
            plan = stop(job, "NotAdmitted", f"Its workload has ended: {ended}")
            return plan if plan.write else mark_ended(job, record, ended)
        if request and record.owner is None and record.annotations.get(names.JOB_UID) != job.metadata.uid:
            return stop(job, "NotAdmitted", "Not admitted yet").sending(bind(record, request))
        if request and has_lost_admission(job, record):
            return self._submitter.submit_or_adopt(observed, request, job.note)
        if record.state == "Evicting":
            plan = drain(self._scope, job, record) or evict(job, record, bool(refusal))
        elif record.holds_quota and not _is_covered(job, request, record):
            return requeue(job, record, "NoMatchingWorkload", "It has changed since it was given quota")
        elif request and job is not request.job and not _fits_prebuilt(job, request):
            message = "the job does not match its prebuilt Workload"
            finish = Finish(**naming(record), outcome="Failed", reason="OutOfSync", message=message)
            return stop(job, "NoMatchingWorkload", message).sending(None if job.running else finish)
        elif record.state == "Admitted" and refusal and not (job.running or job.active):
            return Plan([postponement(record, f"the API server refuses to start it: {refusal}")])
        elif record.state == "Admitted":
            plan = wait_for_outcomes(self._scope, job) or _run(job, record, observed.note_is_unsaved)
        else:
            plan = stop(job, "NotAdmitted", "Not admitted yet")
            expire_if_deactivated(job, record, plan)
        plan.sending(request.update_for(record) if request else None, *self._edits.commands(observed, record))
        return plan.sending(*progress_reports(self._scope, job, record))


def _is_taken(stored: Json, claimant: GenericJob) -> bool:
    """The Workload of a group of Pods has no controller, and yet is not free to be claimed."""
    mirrored = mirrored_in(stored)
    is_of_a_group = annotation(stored, IS_GROUP_WORKLOAD) == "true" and not claimant.is_pod_group
    return bool(controller_of(stored) or (mirrored and mirrored.pods) or is_of_a_group)


def _displacement(record: Workload, job: GenericJob) -> Command:
    """Another job in the cluster has the record's name, so the record's own job is gone or cannot be created."""
    problem = f"the cluster already has a {job.resource.kind} named {job.metadata.name}"
    return deletion_of(record) if record.owner else failed_to_start(record, problem)


def _is_cancelled(record: Workload) -> bool:
    return record.state == "Evicting" and record.eviction is not None and record.eviction.reason == "Cancelled"


def _abandonment(record: Workload | None) -> Command | None:
    """Its job is gone. One that a Redis client submitted keeps its record, from which that client learns the end."""
    if record and record.owner:
        return final_deletion_of(record)
    if record is None or record.state == "Finished":
        return None
    return Finish(**naming(record), outcome="Failed", reason="OwnerNotFound", message="the Job was deleted")


def _is_covered(job: GenericJob, request: Request | None, record: Workload) -> bool:
    if request and not request.is_covered_by(record, running=job.running or job.adoptable):
        return False
    # Replicas that gave their quota back may have to run again, even before the job has started.
    return not ((job.adoptable or record.reclaimable) and job.exceeds(pods_held(record)))


def _fits_prebuilt(job: GenericJob, request: Request) -> bool:
    own = Request.of(job)
    return own is None or own.size() == request.size()


def _run(job: GenericJob, record: Workload, note_is_unsaved: bool) -> Plan:
    if job.deleting or record.admission is None:
        return Plan()
    if job.running and not (job.note and job.note.is_for(record.admission)):
        return stop(job, "NotAdmitted", "It was started without its admission")
    if note_is_unsaved and job.note and job.running:
        return Plan(write=job.annotate(names.ADMISSION, job.note.encode(job.cluster.signer)))
    if delay_s := job.start_delay_s:
        return Plan(again_in_s=delay_s)
    try:
        write = job.start(record)
    except StartError as error:
        return Plan([failed_to_start(record, str(error))], notice=Notice("FailedToStart", str(error), "Warning"))
    if write is None and (noting := job.note_places(record.admission) or job.note_shrinking()):
        return Plan(write=noting)
    message = f"Admitted by ClusterQueue {record.admission.cluster_queue}"
    return Plan(write=write, notice=Notice("Started", message) if write else None)
