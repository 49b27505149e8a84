"""Counts each event into the tallies. It sees the state as it was before the event.

It reads objects and records only, never the trees, which a follower rebuilds at other moments than the leader.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from tidegate.engine.fold.references import cohort_path, parent_key
from tidegate.engine.model.basics.labels import GROUP
from tidegate.engine.model.objects.manifests import QueueObject, key_of, object_key
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Admission, Record, Workload
from tidegate.engine.state.state import State
from tidegate.engine.state.totals.custom_labels import custom_labels, custom_values
from tidegate.engine.state.totals.tallies import (
    CREATION_BOUNDS_MS,
    SEPARATOR,
    SHORT_BOUNDS_MS,
    Series,
    Tally,
    count,
    observe,
    observe_wait,
)

NO_QUEUE = "ClusterQueue/"
_GATE = f"{GROUP}/admission"


def _submitted(state: State, event: Event, fact: facts.Submitted) -> None:
    if fact.owner:
        local = state.objects.get(object_key("LocalQueue", fact.namespace, fact.queue))
        labels = msgspec.json.encode((fact.owner.kind, *_values(state, "LocalQueue", local))).decode()
        observe(state.base.tallies.creations, labels, event.at - fact.created_at, CREATION_BOUNDS_MS)


def _reserved(state: State, event: Event, fact: facts.Reserved) -> None:
    workload = state.workloads[event.workload]
    tallies = _queue_tallies(state, workload, fact)
    observe_wait(tallies, ("reserved",), _priority_class(state, workload), event.at - workload.queued_at)


def _admitted(state: State, event: Event, fact: facts.Admitted) -> None:
    workload = state.workloads[event.workload]
    priority_class = workload.priority_class and _priority_class(state, workload)
    tallies, waited_ms = _queue_tallies(state, workload, fact), event.at - workload.queued_at
    observe_wait(tallies, ("admitted",) if workload.admission else ("admitted", "reserved"), priority_class, waited_ms)
    if workload.admission:
        observe_wait(tallies, ("checked",), priority_class, event.at - workload.reserved_at)
    queue = state.queues.get(fact.cluster_queue)
    if queue and queue.object and queue.object.spec.cohort_name:
        for key in cohort_path(state.objects, parent_key(queue.object)) or ():
            count(_series(_tally(state, key), "admitted_below"), priority_class)


def _readiness_changed(state: State, event: Event, fact: facts.ReadinessChanged) -> None:
    workload = state.workloads[event.workload]
    if fact.ready and not workload.pods_ready and workload.admission and workload.admitted_at:
        tallies, priority_class = _queue_tallies(state, workload, workload.admission), _priority_class(state, workload)
        observe_wait(tallies, ("ready",), priority_class, event.at - workload.queued_at)
        observe_wait(tallies, ("ready_since_admitted",), priority_class, event.at - workload.admitted_at)


def _ungated(state: State, event: Event, fact: facts.Ungated) -> None:
    workload = state.workloads[event.workload]
    if workload.admission:
        series = _series(_cluster_queue_tally(state, workload.admission.cluster_queue), "ungated")
        labels, pods = str(fact.is_group).lower() + SEPARATOR + _GATE, fact.pods - workload.ungated_pods
        observe(series, labels, event.at - workload.admitted_at, SHORT_BOUNDS_MS, pods)


def _grown(state: State, event: Event, fact: facts.Grown) -> None:
    workload = state.workloads[event.workload]
    if workload.admission and workload.growth and not fact.is_adopted:
        series = _series(_cluster_queue_tally(state, workload.admission.cluster_queue), "grown")
        observe(series, _priority_class(state, workload), event.at - workload.growth.asked_at)


def _evicted(state: State, event: Event, fact: facts.Evicted) -> None:
    workload = state.workloads[event.workload]
    if workload.state == "Evicting" or workload.admission is None or fact.reason == "Cancelled":
        return
    cause = "" if fact.reason == "Preempted" else fact.cause
    why = fact.reason + SEPARATOR + cause
    labels = why + SEPARATOR + _priority_class(state, workload)
    for each in _queue_tallies(state, workload, workload.admission):
        count(_series(each, "evicted"), labels)
    own = _cluster_queue_tally(state, workload.admission.cluster_queue)
    if not any(earlier.reason == fact.reason and earlier.cause == cause for earlier in workload.evictions):
        count(_series(own, "first_evicted"), labels)
    if workload.pods_ready in ("Started", "Recovered"):
        observe(_series(own, "evicted_since_ready"), why, event.at - workload.pods_ready_changed_at)
    if fact.reason == "Preempted":
        count(_series(_cluster_queue_tally(state, fact.preemptor_queue), "preempted"), fact.cause)


def _released(state: State, event: Event, fact: facts.Released) -> None:
    workload = state.workloads[event.workload]
    if workload.active and workload.admission and workload.eviction:
        own = _cluster_queue_tally(state, workload.admission.cluster_queue)
        observe(_series(own, "released"), workload.eviction.reason, event.at - workload.evicted_at)


def _finished(state: State, event: Event, fact: facts.Finished) -> None:
    workload = state.workloads[event.workload]
    admission, priority_class = workload.admission, workload.priority_class and _priority_class(state, workload)
    for each in _queue_tallies(state, workload, admission) if admission else (_tally(state, NO_QUEUE),):
        count(each.get("finished") or _series(each, "finished"), priority_class)


def _rejected(state: State, event: Event, fact: facts.Rejected) -> None:
    count(state.base.tallies.rejections, "control" if fact.inbox == "control" else "submissions")


def _elected(state: State, event: Event, fact: facts.LeaderElected) -> None:
    state.base.tallies.elections += 1


def _configured(state: State, event: Event, fact: facts.Configured) -> None:
    if custom_labels(fact.configuration, "LocalQueue") != custom_labels(state.configuration, "LocalQueue"):
        state.base.tallies.creations.clear()


def _applied(state: State, event: Event, fact: facts.Applied) -> None:
    """What was counted under one team's label is not credited to the next."""
    key, kind = key_of(fact.object), fact.object.kind
    old = state.objects.get(key)
    if _values(state, kind, old) != _values(state, kind, fact.object):
        state.base.tallies.scopes.pop(key, None)
    if parent_key(old) != parent_key(fact.object):
        _forget_if_abandoned(state, old)


def _deleted(state: State, event: Event, fact: facts.Deleted) -> None:
    key = object_key(fact.kind, fact.namespace, fact.name)
    state.base.tallies.scopes.pop(key, None)
    _forget_if_abandoned(state, state.objects.get(key))


def _forget_if_abandoned(state: State, leaving: QueueObject | None) -> None:
    """A cohort that has no object ends when its last child leaves."""
    key = parent_key(leaving)
    if key not in state.objects and len(state.referrers.get(key, ())) == 1:
        state.base.tallies.scopes.pop(key, None)


def _values(state: State, kind: str, source: QueueObject | None) -> tuple[str, ...]:
    return custom_values(custom_labels(state.configuration, kind), source.metadata if source else None)


def _priority_class(state: State, workload: Workload) -> str:
    """Only a class that exists, so that submitters cannot make series at will."""
    name = workload.priority_class
    return name if name and f"{workload.priority_kind}/{name}" in state.objects else ""


def _queue_tallies(state: State, workload: Workload, admission: Admission) -> tuple[Tally, ...]:
    local, queue = state.local_queues[workload.namespace, workload.queue], state.queues.get(admission.cluster_queue)
    scopes, key = state.base.tallies.scopes, queue.key if queue and queue.object else NO_QUEUE
    own = scopes.get(key) or _tally(state, key)
    return (own, scopes.get(local.key) or _tally(state, local.key)) if local.object else (own,)


def _cluster_queue_tally(state: State, name: str) -> Tally:
    queue = state.queues.get(name)
    return _tally(state, queue.key if queue and queue.object else NO_QUEUE)


def _tally(state: State, key: str) -> Tally:
    scopes = state.base.tallies.scopes
    return scopes.get(key) or scopes.setdefault(key, {})


def _series(of: Tally, name: str) -> Series:
    return of.get(name) or of.setdefault(name, {})


TALLIES: dict[type[Record], Callable[[State, Event, Any], None]] = {
    facts.Submitted: _submitted,
    facts.Reserved: _reserved,
    facts.Admitted: _admitted,
    facts.ReadinessChanged: _readiness_changed,
    facts.Ungated: _ungated,
    facts.Grown: _grown,
    facts.Evicted: _evicted,
    facts.Released: _released,
    facts.Finished: _finished,
    facts.Rejected: _rejected,
    facts.LeaderElected: _elected,
    facts.Configured: _configured,
    facts.Applied: _applied,
    facts.Deleted: _deleted,
}
