"""The rules of a job's life: given what the engine says and what the cluster has, what is the next step?

Nothing here waits or writes. Two rules hold throughout: a job runs only under an admission that covers it, and quota is
given back only after its last pod has stopped.
"""

import contextlib
import time
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.countersigning import Countersigner
from tidegate.adapters.kubernetes.jobs.deferred import Deferred, bind, failed_to_start, postponement
from tidegate.adapters.kubernetes.jobs.draining import drain
from tidegate.adapters.kubernetes.jobs.edits import Edits
from tidegate.adapters.kubernetes.jobs.endings import ending_of_deleted, plan_ending, true_ending, wait_for_outcomes
from tidegate.adapters.kubernetes.jobs.evicted_groups import is_between_pods, take_over, wait_for_replacements
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, mirrored_in
from tidegate.adapters.kubernetes.jobs.observing.past import past_of
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, naming
from tidegate.adapters.kubernetes.jobs.stray_pods.leftovers import Leftovers
from tidegate.adapters.kubernetes.jobs.stray_pods.loose_pods import remove_loose_pods
from tidegate.adapters.kubernetes.jobs.stray_pods.overdue_pods import end_overdue_pods, shorten_grace_periods
from tidegate.adapters.kubernetes.kinds.base import (
    WORKERS_STOPPED,
    GenericJob,
    JobFinder,
    Write,
    controller_of,
    true_condition,
)
from tidegate.adapters.kubernetes.kinds.hand_made import HandMade
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.pod import IS_GROUP_WORKLOAD, annotation
from tidegate.adapters.kubernetes.kinds.start import StartError, StartNote, pods_held
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.charges import with_usage_shown
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS, Json, dig
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.basics.errors import InvalidError, decode
from tidegate.engine.protocol.commands import (
    Adopt,
    Command,
    Delete,
    Finish,
    Ready,
    Reclaim,
    Release,
    Submit,
    Ungate,
    Update,
    encode_command,
)
from tidegate.engine.protocol.kueue_view import eviction_reason
from tidegate.engine.protocol.records import Owner, Workload
from tidegate.engine.protocol.submit_forms import check_submit

_MAX_ADOPTED_ANNOTATION = 1024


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
                plan = self._submit_or_adopt(observed, request, replace(note, admitted_at=0))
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
            return Plan([_deletion(record)]) if is_given_up else self._without_job(record)
        if record and record.uid != asked.uid:  # The name has been used before.
            if record.executor == names.EXECUTOR and (record.owner or record.state != "Finished"):
                return Plan([_displacement(record, job)])
            observed.record = record = None
        ending = true_ending(self._scope, job, record)
        is_awaited = ending and record and not record.owner  # A Redis client submitted it, and wants the outcome.
        is_untold = ending and ending.reason == WORKERS_STOPPED and record and record.state != "Finished"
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
            plan = kept or _requeue(job, record, "NoMatchingWorkload", str(error))
            if not plan.write:
                plan.notice = Notice(job.invalid_reason, str(error), "Warning")
            return plan
        if record is None:
            return self._plan_unrecorded(observed, job, request)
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
            return Plan().sending(_release(record) if _is_cancelled(record) else None)
        if kept := wait_for_replacements(record):
            return kept
        if finder and (ending := ending_of_deleted(self._scope, finder, owner, record)):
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
        plan = _requeue(job, own_record, "NoMatchingWorkload", "Waiting for its prebuilt Workload")
        if plan.write or own_record:
            return plan
        if not stored or _is_taken(stored, job) or true_condition(stored, "Finished"):
            problem = "belongs to another job or has finished" if stored else "does not exist"
            return Plan(notice=Notice("Suspended", f"Its prebuilt Workload {job.prebuilt_key} {problem}", "Warning"))
        ties = job.mirror_metadata()
        ties["ownerReferences"] += stored["metadata"].get("ownerReferences", [])
        return Plan(write=partial(self._cluster.merge, WORKLOADS, stored, {"metadata": ties}))

    def _plan_unrecorded(self, observed: Observation, job: GenericJob, request: Request | None) -> Plan:
        """For a job of which the engine has no record."""
        if request and job.note and job.adoptable:
            return self._submit_or_adopt(observed, request, job.note)
        plan = Plan() if job.deleting else _stop(job, "NotAdmitted", "Not admitted yet")
        if request and not job.deleting and names.ENDED not in job.metadata.annotations:
            plan.commands = self._submit_or_adopt(observed, request, None).commands
        return plan

    def _submit_or_adopt(self, observed: Observation, request: Request, note: StartNote | None) -> Plan:
        fields = request.fields()
        stored = observed.slice or observed.stored
        is_name_reused = not observed.hand_made and true_condition(stored, "Finished") is not None
        afresh = self._edits.was_deleted(observed) or is_name_reused
        stored = None if afresh else stored
        fields["active"] = dig(stored, "spec", "active", default=True)
        fields["created_at"] = None if afresh else observed.place[0]
        fields["past"] = past_of(stored, is_adopted=note is not None)
        if note:
            fields["pod_sets"] = request.sized((observed.job or request.job).granted_sizes)
        plan = _adoption(observed.job or request.job, fields, note) if note else Plan([Submit(**fields)])
        # If Redis was emptied, an edited priority survives only on the Workload object.
        manifest = (
            HandMade(self._cluster, WORKLOADS, stored, observed.key) if stored and not observed.hand_made else None
        )
        if manifest and manifest.priority_class == fields["priority_class"] and "priority" in manifest.obj["spec"]:
            identity = {name: fields[name] for name in ("name", "namespace", "uid")}
            plan.sending(Update(**identity, priority=manifest.obj["spec"]["priority"]))
        return plan

    def _plan_recorded(
        self, observed: Observation, job: GenericJob, request: Request | None, record: Workload, refusal: str
    ) -> Plan:
        if self._edits.was_deleted(observed):
            return _requeue(job, record, "WorkloadDeleted", "Its Workload was deleted")
        if record.state == "Finished":
            ended = record.reason or str(record.outcome)
            plan = _stop(job, "NotAdmitted", f"Its workload has ended: {ended}")
            return plan if plan.write else _mark_ended(job, record, ended)
        if request and record.owner is None and record.annotations.get(names.JOB_UID) != job.metadata.uid:
            return _stop(job, "NotAdmitted", "Not admitted yet").sending(bind(record, request))
        if request and _has_lost_admission(job, record):
            return self._submit_or_adopt(observed, request, job.note)
        if record.state == "Evicting":
            plan = drain(self._scope, job, record) or _evict(job, record, bool(refusal))
        elif record.holds_quota and not _is_covered(job, request, record):
            return _requeue(job, record, "NoMatchingWorkload", "It has changed since it was given quota")
        elif request and job is not request.job and not _fits_prebuilt(job, request):
            message = "the job does not match its prebuilt Workload"
            finish = Finish(**naming(record), outcome="Failed", reason="OutOfSync", message=message)
            return _stop(job, "NoMatchingWorkload", message).sending(None if job.running else finish)
        elif record.state == "Admitted" and refusal and not (job.running or job.active):
            return Plan([postponement(record, f"the API server refuses to start it: {refusal}")])
        elif record.state == "Admitted":
            plan = wait_for_outcomes(self._scope, job) or _run(job, record, observed.note_is_unsaved)
        else:
            plan = _stop(job, "NotAdmitted", "Not admitted yet")
            self._expire_if_deactivated(job, record, plan)
        plan.sending(request.update_for(record) if request else None, *self._edits.commands(observed, record))
        return plan.sending(*_progress(job, record))

    def _expire_if_deactivated(self, job: GenericJob, record: Workload, plan: Plan) -> None:
        retention = self._cluster.config.object_retention_policies.workloads.after_deactivated_by_kueue
        if retention is None or record.active or not record.deactivation_cause or plan.write or job.deleting:
            return
        left_s = (record.deactivated_at + duration_ms(retention)) / 1000 - time.time()
        if left_s > 0:
            plan.again_in_s = left_s
        elif deletion := job.delete():
            plan.write, plan.notice = deletion, Notice("Deleted", f"Deactivated for longer than {retention}")


def _is_taken(stored: Json, claimant: GenericJob) -> bool:
    """The Workload of a group of Pods has no controller, and yet is not free to be claimed."""
    mirrored = mirrored_in(stored)
    is_of_a_group = annotation(stored, IS_GROUP_WORKLOAD) == "true" and not claimant.is_pod_group
    return bool(controller_of(stored) or (mirrored and mirrored.pods) or is_of_a_group)


def _adoption(job: GenericJob, fields: Json, note: StartNote) -> Plan:
    """Nothing that the tenant has written since the start may make the engine refuse it, or it would run for free."""
    annotations = {
        key: value
        for key, value in fields["annotations"].items()
        if len(value) <= _MAX_ADOPTED_ANNOTATION and not key.startswith(names.PREFIX)
    }
    annotations[names.PODS_DIGEST] = note.pods_digest or fields["annotations"][names.PODS_DIGEST]
    if (admission := note.whole_admission()) is None:
        return _stop(job, "NotAdmitted", "The record of where its pods belong has been lost")
    started: Json = {"annotations": annotations, "admission": admission, "admitted_at": note.admitted_at or None}
    try:
        adopt = Adopt(**fields | started)
        check_submit(decode(encode_command(adopt), Adopt))
    except InvalidError as error:
        return _stop(job, "NoMatchingWorkload", str(error))
    return Plan([adopt])


def _deletion(record: Workload) -> Delete:
    return Delete(kind=WORKLOADS.kind, **naming(record))


def _displacement(record: Workload, job: GenericJob) -> Command:
    """Another job in the cluster has the record's name, so the record's own job is gone or cannot be created."""
    problem = f"the cluster already has a {job.resource.kind} named {job.metadata.name}"
    return _deletion(record) if record.owner else failed_to_start(record, problem)


def _release(record: Workload) -> Release:
    return Release(**naming(record), attempt=record.attempt)


def _is_cancelled(record: Workload) -> bool:
    return record.state == "Evicting" and record.eviction is not None and record.eviction.reason == "Cancelled"


def _abandonment(record: Workload | None) -> Command | None:
    """Its job is gone. One that a Redis client submitted keeps its record, from which that client learns the end."""
    if record and record.owner:
        return _deletion(record)
    if record is None or record.state == "Finished":
        return None
    return Finish(**naming(record), outcome="Failed", reason="OwnerNotFound", message="the Job was deleted")


def _stop(job: GenericJob, reason: str, message: str) -> Plan:
    return _stopping(job, job.stop(reason, message), message)


def _stopping(job: GenericJob, write: Write | None, message: str) -> Plan:
    return Plan(write=write, notice=Notice("Stopped", message) if write and job.running else None)


def _mark_ended(job: GenericJob, record: Workload, ended: str) -> Plan:
    """Marks the job so that it never queues again. If a dependency is the cause, only this Event tells its owner."""
    write = job.annotate(names.ENDED, ended)
    is_news = write and ended in ("DependencyFailed", "DependencyCycle")
    notice = Notice(ended, f"It will never start: {record.message}", "Warning") if is_news else None
    return Plan(write=write, notice=notice)


def _requeue(job: GenericJob, record: Workload | None, reason: str, message: str) -> Plan:
    """Stops the job, then drops its record. It is submitted again only once the old record has gone."""
    plan = _stop(job, reason, message)
    has_stopped = not (plan.write or job.running or job.active)
    return plan.sending(_deletion(record) if record and has_stopped else None)


def _evict(job: GenericJob, record: Workload, writes_are_refused: bool) -> Plan:
    reason = eviction_reason(record.eviction) if record.eviction else "NotAdmitted"
    message = (record.eviction and record.eviction.message) or reason
    plan = _stopping(job, job.evict(record, reason, message), message)
    # Quota is released after the job's spec is restored, or once the API server keeps refusing that write.
    has_stopped = not job.running and not job.active and (plan.write is None or writes_are_refused)
    return plan.sending(_release(record) if has_stopped else None)


def _has_lost_admission(job: GenericJob, record: Workload) -> bool:
    """The job runs under an attempt that the log does not have, as after a failover of Redis."""
    return job.adoptable and not record.holds_quota and bool(job.note and job.note.admission.attempt > record.attempt)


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
        return _stop(job, "NotAdmitted", "It was started without its admission")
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


def _progress(job: GenericJob, record: Workload) -> Iterator[Command]:
    attempt = record.attempt if record.holds_quota else None
    if record.state == "Admitted" and job.ready != (record.pods_ready in ("Started", "Recovered")):
        yield Ready(**naming(record), attempt=attempt, ready=job.ready)
    elif record.state == "Admitted" and not job.ready and (due_at := job.pods_due_at()) > record.awaits_pods_since:
        yield Ready(**naming(record), attempt=attempt, ready=False, asked_at=due_at)
    if record.state == "Admitted" and (ungated := job.ungated(record.attempt)) > record.ungated_pods:
        yield Ungate(**naming(record), attempt=attempt, pods=ungated, is_group=job.is_pod_group)
    if (pods := job.reclaimable()) != (record.reclaimable or {}):
        yield Reclaim(**naming(record), attempt=attempt, pods=pods)
