"""Checks a submission, and brings its workload in."""

from fractions import Fraction

import msgspec

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.handlers.intake import arrays
from tidegate.engine.handlers.intake.namespace_limit import make_room, namespace_limit
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tidegate.engine.model.requests import adjust_requests
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.commands import Adopt, InboxEntry, Submit
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Dependency, PodSet, Workload, workload_key
from tidegate.engine.protocol.submit_forms import (
    AFTER,
    check_submit,
    dependencies,
    digest,
    retries,
    shape_of,
)
from tidegate.engine.protocol.users import payload_reference
from tidegate.engine.protocol.workers.task import pool_named
from tidegate.engine.rules.priority import set_priority
from tidegate.engine.state.queues import LocalQueueState
from tidegate.engine.state.state import State

_YEAR_10000_MS = 253_402_300_800_000


def submit(decision: Decision, command: Submit, source: InboxEntry) -> None:
    state, key = decision.state, workload_key(command.namespace, command.name)
    runs_tasks = EXECUTORS[command.executor].runs_tasks
    if runs_tasks and _takes_a_cpu(state, command):
        command.requests = {**command.requests, "cpu": 1}
    pod_sets = check_submit(command)
    if runs_tasks:
        pod_sets = in_pool(pod_sets, pool_named(command.payload))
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
    if spec.after and spec.owner and fail_if_in_a_cycle(decision, state.workloads[key]):
        return
    if spec.after or (queue and queue.spec.admission_checks_strategy):
        lifecycle.review(decision, key)


def fail_if_in_a_cycle(decision: Decision, workload: Workload) -> bool:
    """With no parent yet there is no cycle, so a long chain that arrives backwards is not walked for each link."""
    state = decision.state
    has_a_parent = any(state.parent(workload.namespace, each) for each in workload.after)
    if is_in_one := has_a_parent and workload.key in lifecycle.descendants(state, [workload.key, workload.alias]):
        lifecycle.finish(decision, workload, "Failed", "DependencyCycle", f"{AFTER} leads back to this workload")
    return is_in_one


def check_pending_limit(state: State, local: LocalQueueState | None) -> None:
    limit = state.base.configuration.tidegate.limits.pending_per_queue
    if local and local.workload_count - len(local.holders) >= limit:
        raise InvalidError("queue", f"LocalQueue {local.name} has its limit of {limit} waiting workloads")


def generated_uid(source: InboxEntry) -> str:
    return f"{source.login.name}-{source.id}" if source.login else f"{source.inbox[0]}{source.id}"


def in_pool(pod_sets: tuple[PodSet, ...], pool: str) -> tuple[PodSet, ...]:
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
    pod_class = command.pod_priority_class or (pod_priority_class(pod_sets) if command.priority is None else "")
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


def pod_priority_class(pod_sets: tuple[PodSet, ...]) -> str:
    for pod_set in pod_sets:
        if pod_set.pod and pod_set.pod.priority_class_name:
            return pod_set.pod.priority_class_name
    return ""
