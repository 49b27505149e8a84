"""Commands that bring a workload in, change it or take it away."""

import contextlib
from fractions import Fraction

import msgspec

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import arrays, lifecycle, resizing
from tidegate.engine.handlers.namespace_limit import make_room, namespace_limit
from tidegate.engine.handlers.nodes import adopted_pod_sets
from tidegate.engine.handlers.real_usage import with_larger_pods, with_real_usage
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tidegate.engine.model.basics.names import check_annotations, check_labels, check_resource_name, check_subdomain
from tidegate.engine.model.basics.quantity import CEILING, amount_of, check_quantity
from tidegate.engine.model.requests import adjust_requests
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.commands import Adopt, Delete, InboxEntry, Submit, Update
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Admission, Dependency, PodSet, Workload, recast, workload_key
from tidegate.engine.protocol.resizing import beyond, real_requests_of
from tidegate.engine.protocol.submit_forms import (
    AFTER,
    check_our_annotations,
    check_submit,
    dependencies,
    digest,
    pod_sets_of,
    resized_shape,
    retries,
    shape_of,
)
from tidegate.engine.protocol.users import payload_reference
from tidegate.engine.protocol.workers.task import pool_named
from tidegate.engine.rules.priority import set_priority
from tidegate.engine.state.footprints import record_bytes
from tidegate.engine.state.queues import LocalQueueState
from tidegate.engine.state.state import State

_TIE_BYTES = 200
_YEAR_10000_MS = 253_402_300_800_000


def submit(decision: Decision, command: Submit, source: InboxEntry) -> None:
    state, key = decision.state, workload_key(command.namespace, command.name)
    runs_tasks = EXECUTORS[command.executor].runs_tasks
    if runs_tasks and _takes_a_cpu(state, command):
        command.requests = {**command.requests, "cpu": 1}
    pod_sets = check_submit(command)
    if runs_tasks:
        pod_sets = _in_pool(pod_sets, pool_named(command.payload))
    if command.array and not command.uid:
        command.uid = f"{command.array.uid}-{command.array.index}"
    known = state.workloads.get(key)
    if command.uid in state.uids or (known and not command.uid):
        return
    if known and known.state != "Finished":
        raise InvalidError("name", f"workload {key} exists and has not finished")
    # Work that exists in a cluster cannot be refused.
    if (array := state.arrays.named.get(key)) and not array.outcome and not command.owner:
        raise InvalidError("name", f"array {key} exists and has not finished")

    spec = _spec_of(decision, command, source, pod_sets)
    if command.array:
        arrays.check_member(state, spec, command.array)
    local = state.local_queues.get((spec.namespace, spec.queue))
    may_be_refused = type(command) is not Adopt
    if may_be_refused:
        check_pending_limit(state, local)
    payload = b"" if command.payload is None else msgspec.json.encode(command.payload)
    if payload:
        spec.payload, spec.payload_bytes = payload_reference(spec.login, digest(source.salt + payload)), len(payload)
    if may_be_refused and (limit := namespace_limit(state)):
        make_room(decision, limit, spec, None)
        if spec.after and not spec.owner:  # A parent may have been among those that made room.
            _check_parents(state, spec)
    if state.dependents:
        lifecycle.keep_outcomes(decision, key, spec.alias, known.alias if known else "")
    if command.array:
        arrays.enrol(decision, spec, command.array)
    if payload and spec.payload not in state.payload_users:
        decision.payloads[spec.payload] = payload
    decision.emit(spec, key)

    queue = local.queue.object if local and local.queue else None
    if spec.after and spec.owner and _is_in_a_cycle(state, spec):
        workload = state.workloads[key]
        lifecycle.finish(decision, workload, "Failed", "DependencyCycle", f"{AFTER} leads back to this workload")
    elif spec.after or (queue and queue.spec.admission_checks_strategy):
        lifecycle.review(decision, key)


def _is_in_a_cycle(state: State, spec: facts.Submitted) -> bool:
    """With no parent yet there is no cycle, so a long chain that arrives backwards is not walked for each link."""
    has_a_parent = any(state.parent(spec.namespace, each) for each in spec.after)
    return has_a_parent and spec.key in lifecycle.descendants(state, [spec.key, spec.alias])


def check_pending_limit(state: State, local: LocalQueueState | None) -> None:
    limit = state.base.configuration.tidegate.limits.pending_per_queue
    if local and local.workload_count - len(local.holders) >= limit:
        raise InvalidError("queue", f"LocalQueue {local.name} has its limit of {limit} waiting workloads")


def generated_uid(source: InboxEntry) -> str:
    return f"{source.login.name}-{source.id}" if source.login else f"{source.inbox[0]}{source.id}"


def _in_pool(pod_sets: tuple[PodSet, ...], pool: str) -> tuple[PodSet, ...]:
    return tuple(each if each.node_pool else msgspec.structs.replace(each, node_pool=pool) for each in pod_sets)


def _takes_a_cpu(state: State, command: Submit) -> bool:
    """A command uses a CPU whether it asks or not. Only a queue that is known to count none is not charged for it."""
    if command.pod_sets or "cpu" in command.requests:
        return False
    local = state.local_queues.get((command.namespace, command.queue or "default"))
    if not (local and local.queue and local.queue.object):
        return True
    covered = {name for group in local.queue.object.spec.resource_groups for name in group.covered_resources}
    return covered >= adjust_requests({"cpu": Fraction(1)}, state.configuration.resources).keys()


def _spec_of(decision: Decision, command: Submit, source: InboxEntry, pod_sets: tuple[PodSet, ...]) -> facts.Submitted:
    state = decision.state
    if command.created_at:
        _check_time(command.created_at, "createdAt")
    if command.past:
        _check_time(command.past.requeue_at, "past.requeueAt")
        if not command.owner:
            raise InvalidError("past", "is only for work that has an owner in a cluster")
    spec = facts.Submitted(
        command.name,
        command.namespace,
        command.uid or generated_uid(source),
        command.executor,
        command.queue or _default_queue(state, command),
        priority=None,
        pod_sets=pod_sets,
        created_at=decision.now if command.created_at is None else command.created_at,
        shape="",
        active=command.active,
        gates=command.gates,
        labels=command.labels,
        annotations=command.annotations,
        owner=command.owner,
        max_execution_seconds=command.max_execution_seconds,
        lease_seconds=command.lease_seconds,
        inbox=source.inbox,
        user=source.login.name if source.login else command.user,
        user_proven=source.login is not None,
        past=command.past,
    )
    if command.annotations:
        spec.after = tuple(bound(state, spec.namespace, parent) for parent in dependencies(command.annotations))
        spec.retries = retries(command.annotations)
        if not command.owner:
            _check_parents(state, spec)
    pod_class = command.pod_priority_class or (_pod_priority_class(pod_sets) if command.priority is None else "")
    set_priority(state, spec, command.priority, command.priority_class, pod_class)
    spec.shape = shape_of(spec)
    return spec


def _check_time(at: int, field: str) -> None:
    if at >= _YEAR_10000_MS:
        raise InvalidError(field, "must be before the year 10000, in milliseconds since the epoch")


def bound(state: State, namespace: str, dependency: Dependency) -> Dependency:
    """One on an array stays with that submission, whatever takes its name later."""
    parent = state.named(workload_key(namespace, dependency.name))
    return Dependency(dependency.name, dependency.any_outcome, parent.uid) if isinstance(parent, Array) else dependency


def _check_parents(state: State, spec: facts.Submitted) -> None:
    for parent in spec.after:
        if parent.name == spec.name:
            raise InvalidError(f"annotations[{AFTER}]", "a workload cannot wait for itself")
        if state.parent(spec.namespace, parent) is None:
            raise InvalidError(
                f"annotations[{AFTER}]", f"there is no workload or array {parent.name} in {spec.namespace}"
            )


def _default_queue(state: State, command: Submit) -> str:
    if f"LocalQueue/{command.namespace}/default" in state.objects:
        return "default"
    # A cluster may manage Jobs that name no queue. They wait until they do.
    if EXECUTORS[command.executor].runs_pods and command.payload is None:
        return ""
    problem = f"required, as namespace {command.namespace} has no LocalQueue named default"
    raise InvalidError("queue", f"{problem}; a Job gives it in the label {QUEUE_NAME}")


def _pod_priority_class(pod_sets: tuple[PodSet, ...]) -> str:
    for pod_set in pod_sets:
        if pod_set.pod and pod_set.pod.priority_class_name:
            return pod_set.pod.priority_class_name
    return ""


def adopt(decision: Decision, command: Adopt, source: InboxEntry) -> None:
    admission, key = command.admission, workload_key(command.namespace, command.name)
    _check_admission(decision.state, admission)
    known = decision.state.workloads.get(key)
    asked = known.pod_sets if known and known.state == "Pending" else check_submit(command)
    if command.owner and not admission.attempt:
        if known and known.state == "Admitted" and known.uid == command.uid:
            _recharge(decision, known, command, asked)
            return
        admission = _as_it_runs(decision.state, command.namespace, asked, admission)
    pod_sets = adopted_pod_sets(decision.state, command.namespace, asked, admission)
    submit(decision, command, source)
    workload = decision.state.workloads.get(key)
    if workload is None or command.uid not in ("", workload.uid):
        return
    if workload.state == "Admitted" and admission.attempt == workload.attempt:
        resizing.adopt_growth(decision, workload, pod_sets)
        _adopt_larger_pods(decision, workload, asked)
    if workload.state != "Pending":
        return
    if 0 < admission.attempt <= workload.attempt:
        return  # a late copy: that attempt is over
    attempt = admission.attempt or workload.attempt + 1
    admitted_at = min(command.admitted_at or decision.now, decision.now)
    adopted = facts.Adopted(attempt, admission.cluster_queue, pod_sets, workload.uid, admitted_at=admitted_at)
    decision.emit(adopted, key)
    _adopt_larger_pods(decision, decision.state.workloads[key], asked)
    if not workload.active:
        lifecycle.evict(decision, workload, "Deactivated", "the workload is deactivated")
    decision.state.agenda.review[key] = None


def _adopt_larger_pods(decision: Decision, workload: Workload, running: tuple[PodSet, ...]) -> None:
    """Charges for `realRequests`, as an adopted admission may date from before the larger pods were seen."""
    held, known = workload.admission, real_requests_of(workload.pod_sets)
    assert held is not None
    if not (sizes := known | beyond(real_requests_of(running), known)):
        return
    grown = with_larger_pods(decision.state, workload, sizes)
    with contextlib.suppress(InvalidError):  # It is too large to count.
        _check_admission(decision.state, msgspec.structs.replace(held, pod_sets=grown.pod_sets))
        if (grown.pod_sets, sizes) != (held.pod_sets, known):
            decision.emit(grown, workload.key)


def _as_it_runs(state: State, namespace: str, pod_sets: tuple[PodSet, ...], admission: Admission) -> Admission:
    """Work that runs cannot be refused, so usage that is too large to count stays as it was given."""
    real = with_real_usage(state, namespace, pod_sets, admission)
    try:
        _check_admission(state, real)
    except InvalidError:
        return admission
    return real


def _recharge(decision: Decision, workload: Workload, command: Adopt, pod_sets: tuple[PodSet, ...]) -> None:
    """Corrects the number of pods within the attempt. Its queue, flavors and places stay."""
    held, counts = workload.admission, {each.name: each.count for each in command.admission.pod_sets}
    assert held is not None
    assigned = tuple(msgspec.structs.replace(each, count=counts.get(each.name, each.count)) for each in held.pod_sets)
    if assigned == held.pod_sets:
        return
    real = _as_it_runs(decision.state, workload.namespace, pod_sets, msgspec.structs.replace(held, pod_sets=assigned))
    shape = resized_shape(workload, real.pod_sets)
    decision.emit(facts.Grown(workload.attempt, real.pod_sets, shape, is_adopted=True), workload.key)
    changed = recast(workload, facts.Updated)
    changed.annotations = workload.annotations | command.annotations
    lifecycle.update(decision, workload, changed)


def _check_admission(state: State, admission: Admission) -> None:
    check_subdomain(admission.cluster_queue, "admission.clusterQueue")
    if not 0 <= admission.attempt < 2**31:
        raise InvalidError("admission.attempt", "must be a count")
    check_distinct((assigned.name for assigned in admission.pod_sets), "admission.podSets[{}].name")
    queue = state.queues.get(admission.cluster_queue)
    totals = {pair: cell.used for pair, cell in queue.held.items()} if queue else {}
    for index, assigned in enumerate(admission.pod_sets):
        field = f"admission.podSets[{index}]"
        if assigned.count < 0:
            raise InvalidError(f"{field}.count", "must not be negative")
        for resource, quantity in assigned.usage.items():
            check_resource_name(resource, f"{field}.usage")
            check_quantity(quantity, f"{field}.usage[{resource}]")
            check_subdomain(assigned.flavors.get(resource, ""), f"{field}.flavors[{resource}]")
            pair = assigned.flavors[resource], resource
            totals[pair] = totals.get(pair, 0) + amount_of(resource, quantity)
            if totals[pair] > CEILING:
                raise InvalidError(f"{field}.usage[{resource}]", f"{shown(quantity)} is more than can be counted")


def update(decision: Decision, workload: Workload, command: Update, by: str = "") -> None:
    changed = recast(workload, facts.Updated)
    if command.queue:
        check_subdomain(command.queue, "queue")
    check_labels(command.labels or {}, "labels")
    check_annotations(command.annotations or {}, "annotations")
    if not workload.owner:
        edited = dict((command.annotations or {}).items() - workload.annotations.items())
        check_our_annotations(dict(sorted(edited.items())), {}, workload.executor)
    for field in ("queue", "gates", "labels", "annotations"):
        if (value := getattr(command, field)) is not None:
            setattr(changed, field, value)
    if command.pod_sets:
        changed.pod_sets = pod_sets_of(command.pod_sets, workload.executor)
        if EXECUTORS[workload.executor].runs_tasks:
            changed.pod_sets = _in_pool(changed.pod_sets, workload.pod_sets[0].node_pool)
    if command.max_execution_seconds is not None:
        changed.max_execution_seconds = command.max_execution_seconds or None
    if workload.holds_quota:
        for field, name in (("queue", "queue"), ("pod_sets", "podSets"), ("gates", "gates")):
            if getattr(changed, field) != getattr(workload, field):
                raise InvalidError(name, "cannot change while the workload holds quota")
    _update_priority(decision.state, workload, changed, command)
    # Stopping a workload, and tying an admitted one to its Job, must always be possible.
    is_needed = command.active is False or (workload.holds_quota and command.annotations is not None)
    if (limit := namespace_limit(decision.state)) and changed != recast(workload, facts.Updated):  # noqa: SIM102
        if not is_needed or record_bytes(changed) - record_bytes(workload) > _TIE_BYTES:
            make_room(decision, limit, changed, workload)

    if workload.reclaimable and _counts(changed.pod_sets) != _counts(workload.pod_sets):
        # Reclaimed pods were counted against the old sizes. Kept, they could leave running pods without quota.
        decision.emit(facts.Reclaimed({}, shape_of(workload)), workload.key)
    if changed.queue != workload.queue:
        decision.state.agenda.review[workload.key] = None  # for the new queue's admission checks
    lifecycle.update(decision, workload, changed)
    if command.active is False and workload.active:
        lifecycle.deactivate(decision, workload, "the workload is deactivated", by=by)
    elif command.active and not workload.active:
        decision.emit(facts.Activated(by), workload.key)


def _counts(pod_sets: tuple[PodSet, ...]) -> dict[str, int]:
    return {pod_set.name: pod_set.count for pod_set in pod_sets}


def _update_priority(state: State, workload: Workload, changed: facts.Updated, command: Update) -> None:
    if command.priority_class is not None:
        set_priority(state, changed, command.priority, command.priority_class, _pod_priority_class(changed.pod_sets))
    elif command.priority is not None:
        name, by_pods = workload.priority_class, workload.priority_kind == "PriorityClass"
        set_priority(state, changed, command.priority, "" if by_pods else name, name if by_pods else "")
    if changed.priority is None and workload.holds_quota:
        # Running work keeps its rank until the class that it now names exists.
        changed.priority = workload.priority


def cancel(decision: Decision, workload: Workload, by: str = "") -> None:
    """An adapter has to stop the work first. Work that its submitter runs is trusted to stop at once."""
    if EXECUTORS[workload.executor].run_by_submitter or not workload.admitted_at:
        lifecycle.finish(decision, workload, "Cancelled", by=by)
    elif not (workload.eviction and workload.eviction.reason == "Cancelled"):
        lifecycle.evict(decision, workload, "Cancelled", "the workload is cancelled", by=by)


def remove(decision: Decision, workload: Workload, command: Delete, source: InboxEntry) -> None:
    """Forgets a workload, unless it may still run: only its adapter, naming it by uid, can say that it does not."""
    lifecycle.keep_outcomes(decision, workload.key, workload.alias)
    if workload.state != "Finished" and not (command.uid and source.inbox == "control"):
        cancel(decision, workload, source.sender(command.user))
    if not workload.holds_quota or (command.uid and source.inbox == "control"):
        decision.emit(facts.Removed(workload.uid, source.sender(command.user)), workload.key)
