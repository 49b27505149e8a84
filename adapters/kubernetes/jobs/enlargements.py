"""Gets quota for pods that are larger than their template.

The job asks for the difference as a growth. If that must wait and no work would be lost, it gives its quota back and
queues at its true size, so that two such jobs cannot wait for each other.
"""

import contextlib
from collections.abc import Callable, Collection

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.deferred import postponement
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, naming
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPods
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.protocol.commands import Adopt, Delete, Finish, Ready, Release, Resize, Update
from tidegate.engine.protocol.records import Admission, PodSizes, Workload
from tidegate.engine.protocol.resizing import beyond, is_within, largest, real_requests_of, requests_text

_START_MS = 300_000
"""A job that has not become ready may have been at work for longer all the same."""


class Enlargements:
    def __init__(self, pods: StartedPods, unseated: Callable[[str], Collection[str]]) -> None:
        """`unseated` gives the uids of a workload's pods that wait for a seat."""
        self._pods = pods
        self._unseated = unseated
        self._announced: dict[str, PodSizes] = {}

    def add_to(self, plan: Plan, observed: Observation) -> None:
        job, asked, record = observed.job, observed.asked, observed.record
        announced = self._announced.pop(observed.key, None)
        if not (job and asked and record and record.uid == asked.uid):
            return
        with contextlib.suppress(InvalidError):  # The planner stops such a job.
            if job.wanted_sizes and _is_released(plan):
                plan.sending(_true_size(asked, record))
            if not (record.admission and record.state == "Admitted" and _has_larger_pods(job, record)):
                return
            if _is_over(job, plan):
                return
            if _lacking(job.granted_sizes, record):
                plan.sending(_adoption(asked, job, record, record.admission))
            else:
                plan.write = plan.write or job.note_sizes(record)
                self._ask_for_the_rest(plan, job, record, announced)

    def _ask_for_the_rest(self, plan: Plan, job: GenericJob, record: Workload, announced: PodSizes | None) -> None:
        lacking, waiting = _lacking(job.wanted_sizes, record), _waiting(record)
        is_idle, absent = self._idleness(job, record, lacking)
        if lacking and is_idle and plan.notice and plan.notice.reason == "Started":
            plan.write = plan.notice = None
        must_wait = bool(lacking) and lacking == waiting and not record.claim
        may_not_wait = is_idle or not job.can_wait_for(lacking) or (absent and _is_overdue(plan, job, record))
        if (must_wait and may_not_wait) or (is_idle and _outgrows_its_place(lacking, record)):
            message = f"{_excess(lacking, record)}, so it queues again at that size"
            plan.sending(postponement(record, message))
            plan.notice = plan.notice or Notice("LargerPods", message, "Warning")
        elif lacking != waiting:
            plan.sending(Resize(**naming(record), attempt=record.attempt, real_requests=lacking))
        elif must_wait:
            _keep_ready(plan, record)
            if lacking == announced:
                self._announced[record.key] = lacking
            elif not (plan.write or plan.commands or plan.notice):
                self._announced[record.key] = lacking
                plan.notice = Notice("LargerPods", f"{_excess(lacking, record)}, so they wait for quota", "Warning")

    def _idleness(self, job: GenericJob, record: Workload, lacking: PodSizes) -> tuple[bool, bool]:
        """Whether a stop would lose no work, and whether one of these pod sets has no pod that runs."""
        if not lacking:
            return False, False
        if isinstance(job, GatedJob):
            return not job.active, False
        unseated = self._unseated(record.key)
        running = {pod.pod_set for pod in self._pods.live(record.key) if pod.uid not in unseated}
        absent = bool(lacking.keys() - running)
        is_starting = not (record.pods_ready or job.ready) and now_ms() < record.admitted_at + _START_MS
        return not running or (absent and is_starting), absent


def _is_overdue(plan: Plan, job: GenericJob, record: Workload) -> bool:
    """Its other pods may be waiting for those, so it has as long as any job that has lost a pod."""
    settings = job.cluster.config.wait_for_pods_ready
    limit_ms = duration_ms(settings.timeout if settings.recovery_timeout is None else settings.recovery_timeout)
    if not (limit_ms and record.growth):
        return False
    left_ms = record.growth.asked_at + limit_ms - now_ms()
    plan.look_again_in([left_ms / 1000])
    return left_ms <= 0


def _is_over(job: GenericJob, plan: Plan) -> bool:
    return bool(job.deleting or job.ending() or any(isinstance(each, Finish | Delete) for each in plan.commands))


def _is_released(plan: Plan) -> bool:
    return any(isinstance(each, Release) for each in plan.commands)


def _true_size(asked: GenericJob, record: Workload) -> Update | None:
    """Sent with its release, or it might be admitted again at the size of its template."""
    request = Request.of(asked)
    is_news = request and asked.wanted_sizes != real_requests_of(record.pod_sets)
    return Update(**naming(record), pod_sets=request.wanted) if request and is_news else None


def _has_larger_pods(job: GenericJob, record: Workload) -> bool:
    return bool(job.wanted_sizes or real_requests_of(record.pod_sets) or _waiting(record))


def _waiting(record: Workload) -> PodSizes:
    return record.growth.real_requests if record.growth else {}


def _lacking(sizes: PodSizes, record: Workload) -> PodSizes:
    """Those of its admitted pod sets for which it does not hold that much."""
    admitted = record.admission.counts if record.admission else {}
    return beyond({name: sizes[name] for name in admitted if name in sizes}, real_requests_of(record.pod_sets))


def _adoption(asked: GenericJob, job: GenericJob, record: Workload, admission: Admission) -> Adopt | None:
    """They run already, as after a failover of Redis, so they are charged whether or not the quota is free."""
    if (request := Request.of(asked)) is None:
        return None
    named = {**naming(record), "executor": record.executor, "owner": record.owner, "queue": record.queue}
    return Adopt(
        **named, pod_sets=request.sized(job.granted_sizes), admission=replace(admission, attempt=record.attempt)
    )


def _outgrows_its_place(sizes: PodSizes, record: Workload) -> bool:
    assigned = record.admission.pod_sets if record.admission else ()
    placed = (each for each in assigned if each.node_set and each.name in sizes)
    return any(not is_within(sizes[each.name], each.pod_requests) for each in placed)


def _keep_ready(plan: Plan, record: Workload) -> None:
    """A pod that waits for quota does not make it unready, which would get its other pods evicted."""
    if record.pods_ready:
        plan.commands = [each for each in plan.commands if not isinstance(each, Ready)]
    if record.pods_ready == "WaitForRecovery":
        plan.sending(Ready(**naming(record), attempt=record.attempt))


def _excess(sizes: PodSizes, record: Workload) -> str:
    parts = []
    for pod_set in (each for each in record.pod_sets if each.name in sizes):
        known = largest(pod_set.requests, pod_set.real_requests)
        amounts = {
            name: amount_of(name, each) - amount_of(name, known.get(name, "0"))
            for name, each in sizes[pod_set.name].items()
        }
        more = {name: format_amount(name, amount) for name, amount in amounts.items() if amount > 0}
        parts.append(f"{requests_text(more)} more in pod set {pod_set.name}")
    return f"With what the cluster adds, its pods each request {', and '.join(parts)} than was admitted"
