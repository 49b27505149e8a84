"""A workload as Kueue's Workload object, for the mirror in a cluster and for `-o yaml`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.model.objects.workloads import PRIORITY_GROUPS
from tidegate.engine.protocol.compact_assignments import compact
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Admission, Check, Eviction, Owner, PodSet, Workload
from tidegate.engine.protocol.resizing import sizes_text
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.protocol.waiting import own_reason, timestamp, waits_for_parents

Json = dict[str, Any]

GROWTH_PENDING = "GrowthPending"
GROUP_PODS_FAILED = "GroupPodsFailed"

_MAX_MESSAGE = 32768
_NOT_TRIED = Waiting("Pending", "waiting for quota")


def workload_manifest(workload: Workload, waiting: Waiting | None = None) -> Json:
    metadata = {
        "name": workload.name,
        "namespace": workload.namespace,
        "uid": workload.uid,
        "creationTimestamp": timestamp(workload.created_at),
        "labels": workload.labels,
        "annotations": workload.annotations,
        "ownerReferences": [owner_reference(workload.owner)] if workload.owner else None,
    }
    return {
        "apiVersion": labels.API_VERSION,
        "kind": "Workload",
        "metadata": _present(metadata),
        "spec": {"podSets": [_pod_set(pod_set) for pod_set in workload.pod_sets], **workload_settings(workload)},
        "status": workload_status(workload, waiting),
    }


def owner_reference(owner: Owner) -> Json:
    return {**msgspec.to_builtins(owner), "controller": True, "blockOwnerDeletion": True}


def workload_settings(workload: Workload) -> Json:
    """All of the spec but the pod sets."""
    kind = workload.priority_kind
    has_class = kind and workload.priority_class and workload.priority is not None
    reference = {"group": PRIORITY_GROUPS[kind], "kind": kind, "name": workload.priority_class} if has_class else None
    return _present(
        {
            "queueName": workload.queue,
            "active": workload.active,
            "priority": workload.priority,
            "priorityClassRef": reference,
            "maximumExecutionTimeSeconds": workload.max_execution_seconds,
        }
    )


def workload_status(workload: Workload, waiting: Waiting | None = None, *, pods_ready: bool | None = None) -> Json:
    """`pods_ready` says whether to show that condition; by default it is shown for Kubernetes work."""
    conditions = [*_quota_conditions(workload, waiting), *_eviction_conditions(workload)]
    if EXECUTORS[workload.executor].runs_pods if pods_ready is None else pods_ready:
        conditions.append(_pods_ready(workload))
    if growth := workload.growth:
        waiting = own_reason(workload) or waiting or _NOT_TRIED
        counts = ", ".join(f"{count} in pod set {name}" for name, count in growth.counts.items())
        wish = f"larger pods, {sizes_text(growth.real_requests)}" if growth.real_requests else f"more pods, {counts}"
        message = f"It wants {wish}: {waiting.message}"
        conditions.append(condition(GROWTH_PENDING, True, waiting.reason, message, growth.asked_at))
    if workload.outcome:
        conditions.append(_finished(workload))
    requeue = _present({"count": workload.requeue_count or None, "requeueAt": _time(workload.requeue_at)})
    evictions = [{"reason": e.reason, "underlyingCause": e.cause, "count": e.count} for e in workload.evictions]
    return _present(
        {
            "conditions": conditions,
            "admission": workload.admission and _admission(workload.admission),
            "unhealthyNodes": [{"name": host} for host in workload.unhealthy_nodes],
            "admissionChecks": [_check(check) for check in workload.checks],
            "resourceRequests": None if workload.admission else [_requests(each) for each in workload.pod_sets],
            "reclaimablePods": [{"name": name, "count": count} for name, count in (workload.reclaimable or {}).items()],
            "requeueState": requeue,
            "accumulatedPastExecutionTimeSeconds": workload.past_execution_ms // 1000 or None,
            "schedulingStats": {"evictions": evictions} if evictions else None,
        }
    )


def eviction_reason(eviction: Eviction) -> str:
    """Kueue folds the cause of a deactivation into the reason."""
    due_to = eviction.reason == "Deactivated" and eviction.cause
    return f"DeactivatedDueTo{eviction.cause}" if due_to else eviction.reason


def condition(type_: str, holds: bool, reason: str, message: str, at_ms: int) -> Json:
    return {
        "type": type_,
        "status": str(holds),
        "reason": reason,
        "message": message[:_MAX_MESSAGE],
        "lastTransitionTime": timestamp(at_ms),
    }


def _present(fields: Json) -> Json:
    """Without what is None or empty. Zero and False stay."""
    return {name: value for name, value in fields.items() if value or value == 0}


def _time(at_ms: int) -> str | None:
    return timestamp(at_ms) if at_ms else None


def _pod_set(pod_set: PodSet) -> Json:
    container = {"name": "main", "resources": {"requests": pod_set.requests}}
    pod = msgspec.json.decode(msgspec.json.encode(pod_set.pod)) if pod_set.pod else {}
    template = {"spec": {"containers": [container], **pod}}
    topology = msgspec.json.decode(msgspec.json.encode(pod_set.topology_request))
    sizes = {"count": pod_set.count, "minCount": pod_set.min_count}
    return _present({"name": pod_set.name, **sizes, "template": template, "topologyRequest": topology})


def _requests(pod_set: PodSet) -> Json:
    totals = {
        name: format_amount(name, amount_of(name, each) * pod_set.count) for name, each in pod_set.requests.items()
    }
    return _present({"name": pod_set.name, "resources": totals})


def _admission(admission: Admission) -> Json:
    assignments = [
        _present({"name": each.name, "count": each.count, "flavors": each.flavors, "resourceUsage": each.usage})
        | ({"topologyAssignment": compact(each.topology_assignment)} if each.topology_assignment else {})
        | ({"delayedTopologyRequest": each.delayed_placement} if each.delayed_placement else {})
        for each in admission.pod_sets
    ]
    return {"clusterQueue": admission.cluster_queue, "podSetAssignments": assignments}


def _check(check: Check) -> Json:
    optional = {
        "requeueAfterSeconds": check.requeue_after_seconds,
        "retryCount": check.retry_count or None,
        "podSetUpdates": msgspec.json.decode(msgspec.json.encode(check.pod_set_updates)),
    }
    required = {"name": check.name, "state": check.state, "message": check.message}
    return {**required, "lastTransitionTime": timestamp(check.changed_at), **_present(optional)}


def _quota_conditions(workload: Workload, waiting: Waiting | None) -> Iterator[Json]:
    if workload.admission:
        message = f"Quota reserved in ClusterQueue {workload.admission.cluster_queue}"
        yield condition("QuotaReserved", True, "QuotaReserved", message, workload.reserved_at)
        if workload.admitted_at:
            yield condition("Admitted", True, "Admitted", "The workload is admitted", workload.admitted_at)
        return
    since_ms = workload.evicted_at or workload.created_at
    waiting = (waiting if waits_for_parents(workload) else None) or own_reason(workload) or waiting or _NOT_TRIED
    message = "the workload ended without quota" if workload.outcome else waiting.message
    yield condition("QuotaReserved", False, waiting.reason, message, since_ms)
    if workload.attempt:
        yield condition("Admitted", False, "NoReservation", "The workload holds no quota", since_ms)


def _eviction_conditions(workload: Workload) -> Iterator[Json]:
    if eviction := workload.eviction:
        reason = eviction_reason(eviction)
        yield condition("Evicted", True, reason, eviction.message, workload.evicted_at)
        if eviction.reason == "Preempted":
            yield condition("Preempted", True, eviction.cause or reason, eviction.message, workload.evicted_at)
        if not workload.admission and workload.requeued_at < workload.evicted_at:
            at_once = eviction.reason in ("Preempted", "NodeFailures", "WorkerStopped")
            yield condition("Requeued", at_once, reason, eviction.message, workload.evicted_at)
            return
    elif not workload.active:
        yield condition("Evicted", True, "Deactivated", "The workload is deactivated", workload.created_at)
    elif workload.evictions and workload.admission:
        types = ["Evicted", *{count.reason for count in workload.evictions} & {"Preempted"}]
        for type_ in types:
            yield condition(type_, False, "QuotaReserved", "The workload holds quota again", workload.reserved_at)
    if workload.requeued_reason:
        yield condition(
            "Requeued", True, workload.requeued_reason, "The workload is back in line", workload.requeued_at
        )


def _pods_ready(workload: Workload) -> Json:
    ready = workload.pods_ready in ("Started", "Recovered")
    message = "All pods are ready or have succeeded" if ready else "Some pods are not ready"
    at_ms = workload.pods_ready_changed_at or workload.created_at
    return condition("PodsReady", ready, workload.pods_ready or "WaitForStart", message, at_ms)


def _finished(workload: Workload) -> Json:
    # A client may give any text as the reason, but a condition's must be one word.
    is_word = workload.reason.isascii() and workload.reason.isidentifier() and workload.reason[0].isalpha()
    reason = workload.reason if is_word else str(workload.outcome)
    return condition("Finished", True, kueues_reason(reason), workload.message, workload.finished_at)


def kueues_reason(reason: str) -> str:
    """Kueue says that a pod group which may not be retried has succeeded, however its Pods ended."""
    return "Succeeded" if reason == GROUP_PODS_FAILED else reason
