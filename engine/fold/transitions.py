"""What each fact does to the record of the workload that it is about."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import (
    Admission,
    Eviction,
    EvictionCount,
    Growth,
    Past,
    Record,
    Workload,
    WorkloadSpec,
    recast,
)
from tidegate.engine.protocol.resizing import beyond, real_requests_of, with_counts, with_real_requests
from tidegate.engine.rules.checks import reset_checks
from tidegate.engine.state.grants import usage_of
from tidegate.engine.state.totals.ledger import add_amount


def carry_on(workload: Workload, past: Past, event: Event) -> None:
    """For a new record. An earlier eviction or deactivation is dated from now."""
    workload.past_execution_ms, workload.evictions = past.execution_ms, past.evictions
    workload.requeue_count, workload.requeue_at = past.requeue_count, past.requeue_at
    if past.evictions:
        workload.evicted_at = event.at
    if past.deactivation_cause and not workload.active:
        workload.deactivated_at, workload.deactivation_cause = event.at, past.deactivation_cause


def _updated(workload: Workload, fact: facts.Updated, event: Event) -> None:
    spec = fact.whole(workload)
    for field in WorkloadSpec.__struct_fields__:
        setattr(workload, field, getattr(spec, field))
    if not fact.keeps_claim:
        workload.claim = None


def _claimed(workload: Workload, fact: facts.Claimed, event: Event) -> None:
    workload.claim = recast(fact, Admission)


def _unclaimed(workload: Workload, fact: facts.Unclaimed, event: Event) -> None:
    workload.claim = None


def _reserved(workload: Workload, fact: Admission, event: Event) -> None:
    if workload.eviction and workload.eviction.reason.endswith("QueueStopped"):
        workload.requeued_at = workload.evicted_at
        workload.requeued_reason = workload.eviction.reason.replace("Stopped", "Restarted")
    workload.state = "Reserved"
    workload.admission = Admission(fact.attempt, fact.cluster_queue, fact.pod_sets, workload.uid)
    workload.attempt = fact.attempt
    workload.reserved_at, workload.reserved_seq = event.at, event.seq
    workload.claim = workload.eviction = workload.exit_code = workload.used = workload.held_before_resize = None
    workload.message = ""
    workload.requeue_at = 0


def _admitted(workload: Workload, fact: Admission, event: Event) -> None:
    if workload.admission is None:
        _reserved(workload, fact, event)
    elif workload.admission.lacks_a_place:
        workload.admission = replace(workload.admission, pod_sets=fact.pod_sets)
    workload.state = "Admitted"
    workload.admitted_at = event.at


def _adopted(workload: Workload, fact: facts.Adopted, event: Event) -> None:
    _admitted(workload, fact, event)
    workload.reserved_at = workload.admitted_at = fact.admitted_at
    # Its adapter has had no chance yet to say whether the pods are ready.
    workload.pods_ready_changed_at = event.at
    workload.gates = workload.after = ()
    workload.ungated_pods = sum(each.count for each in fact.pod_sets)


def _checks_changed(workload: Workload, fact: facts.ChecksChanged, event: Event) -> None:
    workload.checks = fact.checks


def _readiness_changed(workload: Workload, fact: facts.ReadinessChanged, event: Event) -> None:
    if not fact.is_next_turn:
        workload.pods_ready = "WaitForRecovery" if not fact.ready else "Recovered" if workload.pods_ready else "Started"
    workload.pods_ready_changed_at = event.at


def _ungated(workload: Workload, fact: facts.Ungated, event: Event) -> None:
    workload.ungated_pods = fact.pods


def _reclaimed(workload: Workload, fact: facts.Reclaimed, event: Event) -> None:
    workload.reclaimable, workload.shape = fact.pods or None, fact.shape
    if not fact.keeps_claim:
        workload.claim = None


def _resize_asked(workload: Workload, fact: facts.ResizeAsked, event: Event) -> None:
    """A growth that changes while it waits keeps its place in line."""
    before = workload.growth or Growth({}, fact.asked_at, event.seq)
    if fact.real_requests is None:
        workload.growth = _outstanding(workload, replace(before, counts=fact.pods))
        workload.revision += 1
    else:
        workload.growth = _outstanding(workload, replace(before, real_requests=fact.real_requests))
    if not fact.keeps_claim:
        workload.claim = None


def _outstanding(workload: Workload, growth: Growth) -> Growth | None:
    held = workload.admission.counts if workload.admission else {}
    counts = {name: count for name, count in growth.counts.items() if count > held[name]}
    sizes = beyond(growth.real_requests, real_requests_of(workload.pod_sets))
    return replace(growth, counts=counts, real_requests=sizes) if counts or sizes else None


def _resized(workload: Workload, fact: facts.Grown | facts.Shrunk, event: Event) -> None:
    assert workload.admission is not None
    held = dict(workload.held_before_resize or {})
    for pair, amount in usage_of(workload, workload.admission).items():
        add_amount(held, " ".join(pair), amount * (event.at - workload.sized_at))
    workload.held_before_resize = held
    workload.admission = replace(workload.admission, pod_sets=fact.pod_sets)
    if isinstance(fact, facts.Grown) and fact.real_requests:
        workload.pod_sets = with_real_requests(workload.pod_sets, fact.real_requests)
    else:
        workload.pod_sets = with_counts(workload.pod_sets, workload.admission.counts)
    workload.shape, workload.resized_at = fact.shape, event.at


def _grown(workload: Workload, fact: facts.Grown, event: Event) -> None:
    """Admission checks have not agreed to the extra pods yet."""
    _resized(workload, fact, event)
    workload.growth = workload.growth and _outstanding(workload, workload.growth)
    workload.claim = None
    if fact.real_requests:
        return
    workload.revision += 1
    if not fact.is_adopted:
        # What was provisioned still holds for a pod that replaces one of those which run.
        pairs = zip(workload.checks, reset_checks(workload.checks, event.at, "a growth"), strict=True)
        workload.checks = tuple(
            replace(new, pod_set_updates=old.pod_set_updates) if old.is_provisioning else new for old, new in pairs
        )


def _node_failed(workload: Workload, fact: facts.NodeFailed, event: Event) -> None:
    workload.unhealthy_nodes += (fact.host,)


def _moved(workload: Workload, fact: facts.Moved, event: Event) -> None:
    assert workload.admission is not None
    workload.admission = replace(workload.admission, pod_sets=fact.pod_sets)
    workload.unhealthy_nodes = ()


def _started(workload: Workload, fact: facts.Started, event: Event) -> None:
    workload.started_at = max(workload.admitted_at, event.at - fact.since_ms)


def _resumed(workload: Workload, fact: facts.Resumed, event: Event) -> None:
    workload.paused_ms = fact.paused_ms


def _renewed(workload: Workload, fact: facts.Renewed, event: Event) -> None:
    workload.renewed_at = event.at


def _evicted(workload: Workload, fact: facts.Evicted, event: Event) -> None:
    workload.eviction = recast(fact, Eviction)
    if workload.state == "Evicting":
        return
    workload.state = "Evicting"
    workload.growth = workload.claim = None
    workload.evicted_at, workload.evicted_seq = event.at, event.seq
    workload.requeue_at = fact.requeue_at
    workload.requeue_count += fact.reason == "PodsReadyTimeout"
    workload.checks = reset_checks(workload.checks, event.at)
    kind = fact.reason, "" if fact.reason == "Preempted" else fact.cause
    counts = {(each.reason, each.cause): each.count for each in workload.evictions}
    counts[kind] = counts.get(kind, 0) + 1
    workload.evictions = tuple(EvictionCount(*kind, count) for kind, count in counts.items())


def _unreserved(workload: Workload, fact: Record, event: Event) -> None:
    if workload.eviction and workload.eviction.cause == "MaximumExecutionTimeExceeded":
        workload.past_execution_ms = 0
    elif workload.used:
        workload.past_execution_ms += workload.used.run_ms
    elif workload.admitted_at:
        workload.past_execution_ms += event.at - workload.admitted_at
    workload.state = "Pending"
    workload.admission, workload.unhealthy_nodes = None, ()
    workload.growth = workload.claim = None
    workload.reserved_at = workload.admitted_at = workload.pods_ready_changed_at = workload.ungated_pods = 0
    workload.started_at = workload.paused_ms = 0
    workload.pods_ready = ""
    workload.checks = reset_checks(workload.checks, event.at)


def _released(workload: Workload, fact: facts.Released, event: Event) -> None:
    workload.used = fact.used
    _unreserved(workload, fact, event)
    reason = workload.eviction.reason if workload.eviction else ""
    if reason in ("Preempted", "NodeFailures", "WorkerStopped"):
        _requeue(workload, reason, event)
    elif (
        reason in ("PodsReadyTimeout", "AdmissionCheck", "StartRefused") and not workload.requeue_at and workload.active
    ):
        _requeue(workload, "BackoffFinished", event)


def _retried(workload: Workload, fact: facts.Retried, event: Event) -> None:
    workload.used = fact.used
    _unreserved(workload, fact, event)
    _requeue(workload, "Retried", event)
    workload.failures += 1
    workload.message, workload.exit_code = fact.message, fact.exit_code


def _backoff_finished(workload: Workload, fact: facts.BackoffFinished, event: Event) -> None:
    workload.requeue_at = 0
    _requeue(workload, "BackoffFinished", event)


def _deactivated(workload: Workload, fact: facts.Deactivated, event: Event) -> None:
    workload.active = False
    workload.deactivated_at, workload.deactivation_cause = event.at, fact.cause
    workload.requeue_count = workload.requeue_at = 0
    workload.claim = None
    if workload.state == "Pending":
        workload.checks = reset_checks(workload.checks, event.at)


def _activated(workload: Workload, fact: facts.Activated, event: Event) -> None:
    workload.active = True
    workload.deactivated_at, workload.deactivation_cause = 0, ""
    _requeue(workload, "Reactivated", event)


def _unthrottled(workload: Workload, fact: facts.Unthrottled, event: Event) -> None:
    workload.is_throttled = False


def _retained(workload: Workload, fact: facts.Retained, event: Event) -> None:
    workload.retained_at = event.at


def _requeue(workload: Workload, reason: str, event: Event) -> None:
    workload.requeued_at, workload.requeued_reason = event.at, reason


def _finished(workload: Workload, fact: facts.Finished, event: Event) -> None:
    workload.state = "Finished"
    workload.finished_at = event.at
    workload.outcome, workload.exit_code = fact.outcome, fact.exit_code
    workload.reason, workload.message = fact.reason, fact.message
    workload.cancelled_by = fact.cancelled_by
    workload.used = fact.used or workload.used
    workload.growth = workload.claim = None


TRANSITIONS: dict[type[Record], Callable[[Workload, Any, Event], None]] = {
    facts.Updated: _updated,
    facts.Amended: _updated,
    facts.Claimed: _claimed,
    facts.Unclaimed: _unclaimed,
    facts.Reserved: _reserved,
    facts.Admitted: _admitted,
    facts.Adopted: _adopted,
    facts.Unreserved: _unreserved,
    facts.ChecksChanged: _checks_changed,
    facts.ReadinessChanged: _readiness_changed,
    facts.Ungated: _ungated,
    facts.Reclaimed: _reclaimed,
    facts.ResizeAsked: _resize_asked,
    facts.Grown: _grown,
    facts.Shrunk: _resized,
    facts.NodeFailed: _node_failed,
    facts.Moved: _moved,
    facts.Started: _started,
    facts.Resumed: _resumed,
    facts.Renewed: _renewed,
    facts.Evicted: _evicted,
    facts.Released: _released,
    facts.Retried: _retried,
    facts.BackoffFinished: _backoff_finished,
    facts.Deactivated: _deactivated,
    facts.Activated: _activated,
    facts.Unthrottled: _unthrottled,
    facts.Finished: _finished,
    facts.Retained: _retained,
}
