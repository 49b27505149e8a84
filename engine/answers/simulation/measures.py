"""Waits, preemptions and utilisation per queue. It reads events alone, so it measures a log and a simulation alike."""

import math
from collections import Counter, defaultdict
from copy import copy
from itertools import pairwise

import msgspec

from tidegate.engine.answers.base import Answer
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Admission, PodSetAssignment, Workload, WorkloadSpec
from tidegate.engine.state.grants import usage_of
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State

NO_QUEUE = "(none)"


class Figures(Answer):
    admissions: int = 0
    still_waiting: int = 0
    preemptions: int = 0
    mean_wait_ms: int = 0
    p50_wait_ms: int = 0
    p90_wait_ms: int = 0
    max_wait_ms: int = 0
    """A workload that still waits at the end counts with its wait so far."""
    utilisation: dict[str, float] = {}
    """Per resource, the part of the ClusterQueue's nominal quota that was reserved. Borrowing takes it above 1."""


class Outcome(Answer):
    span_ms: int
    """From the first submission to the last thing that happened."""
    total: Figures
    cluster_queues: dict[str, Figures]
    local_queues: dict[str, Figures]


class _Sums(msgspec.Struct):
    waits_ms: list[int] = []
    admissions: int = 0
    still_waiting: int = 0
    preemptions: int = 0
    held: Counter[str] = msgspec.field(default_factory=Counter)


class _Seen(msgspec.Struct, gc=False):
    spec: WorkloadSpec
    local_queue: str
    active: bool
    queued_at: int | None
    reclaimable: dict[str, int] | None = None
    admission: Admission | None = None
    usage: Usage | None = None
    since: int = 0


class Tally:
    def __init__(self, start: State, now: int) -> None:
        self.admissions: list[tuple[int, str, int]] = []
        """The time, uid and attempt of each, in order."""
        self._seen: dict[str, _Seen] = {}
        self._sums: dict[tuple[str, str], _Sums] = defaultdict(_Sums)
        self._usages: dict[str, tuple[tuple[PodSetAssignment, ...], Usage]] = {}
        self._cluster_queue_of: dict[str, str] = {}
        self._quotas: dict[str, list[tuple[int, Counter[str]]]] = defaultdict(list)
        for found in start.objects.values():
            self._define(found, now)
        for key, workload in start.workloads.items():
            if not workload.outcome:
                is_waiting = workload.active and not workload.admitted_at
                seen = self._seen[key] = _first_seen(copy(workload), workload.queued_at if is_waiting else None)
                seen.reclaimable = workload.reclaimable
                self._hold(seen, workload.admission, now)
        self._first_at = now if self._seen else 0
        self._last_at = now

    def note(self, event: Event) -> None:
        fact = event.fact
        if type(fact) is facts.Submitted:
            self._first_at, self._last_at = self._first_at or event.at, event.at
            self._seen[event.workload] = _first_seen(fact, fact.created_at if fact.active else None)
        elif seen := self._seen.get(event.workload):
            self._last_at = event.at
            self._follow(seen, event)
        elif isinstance(fact, facts.Applied):
            self._define(fact.object, event.at)
        elif isinstance(fact, facts.Deleted) and fact.kind == "ClusterQueue":
            self._quotas[fact.name].append((event.at, Counter()))

    def close(self, end: int | None) -> Outcome:
        """`end` is the time up to which what is unfinished is counted. By default, that of the last event."""
        is_busy = any(seen.admission or seen.queued_at is not None for seen in self._seen.values())
        first_at, end = self._first_at or self._last_at, end if end and is_busy else self._last_at
        for seen in self._seen.values():
            if seen.queued_at is not None:
                sums = self._sums_of(seen)
                sums.waits_ms.append(max(0, end - seen.queued_at))
                sums.still_waiting += 1
            self._hold(seen, None, end)
        quotas = {name: _integral(steps, first_at, end) for name, steps in self._quotas.items()}
        by_cluster_queue, by_local_queue = defaultdict(list), defaultdict(list)
        for (cluster_queue, local_queue), sums in sorted(self._sums.items()):
            by_cluster_queue[cluster_queue].append(sums)
            by_local_queue[local_queue].append(sums)
        return Outcome(
            end - first_at,
            _figures(list(self._sums.values()), sum(quotas.values(), Counter())),
            {name: _figures(sums, quotas.get(name)) for name, sums in by_cluster_queue.items()},
            {
                name: _figures(sums, quotas.get(self._cluster_queue_of.get(name, "")))
                for name, sums in sorted(by_local_queue.items())
            },
        )

    def _follow(self, seen: _Seen, event: Event) -> None:
        fact, at = event.fact, event.at
        match fact:
            case facts.Admitted():
                self._hold(seen, fact, at)
                sums = self._sums[fact.cluster_queue, seen.local_queue]
                sums.admissions += 1
                sums.waits_ms.append(max(0, at - (seen.queued_at or at)))
                seen.queued_at = None
                self.admissions.append((at, seen.spec.uid, fact.attempt))
            case facts.Finished() | facts.Removed():
                self._hold(seen, None, at)
                del self._seen[event.workload]
            case facts.Evicted(reason="Preempted"):
                self._sums_of(seen).preemptions += 1
            case facts.Released() | facts.Retried() | facts.Unreserved():
                self._hold(seen, None, at)
                seen.queued_at = (seen.queued_at or at) if seen.active else None
            case facts.Reserved() | facts.Adopted():
                self._hold(seen, fact, at)
                seen.queued_at = None if isinstance(fact, facts.Adopted) else seen.queued_at
            case facts.Grown() | facts.Shrunk() if seen.admission:
                self._hold(seen, msgspec.structs.replace(seen.admission, pod_sets=fact.pod_sets), at)
            case facts.Reclaimed():
                seen.reclaimable = fact.pods
                self._hold(seen, seen.admission, at)
            case facts.Deactivated() | facts.Activated():
                seen.active = isinstance(fact, facts.Activated)
                seen.queued_at = at if seen.active and not seen.admission else None
            case facts.Updated():
                seen.spec, seen.local_queue = fact.whole(seen.spec), f"{fact.namespace}/{fact.queue}"

    def _hold(self, seen: _Seen, admission: Admission | None, at: int) -> None:
        if seen.admission:
            held = self._sums[seen.admission.cluster_queue, seen.local_queue].held
            for (_, resource), amount in (seen.usage or {}).items():
                held[resource] += amount * (at - seen.since)
        seen.admission, seen.since = admission, at
        if admission:
            seen.usage = self._usage_of(seen, admission)

    def _usage_of(self, seen: _Seen, admission: Admission) -> Usage:
        known = self._usages.get(seen.spec.shape)
        if known and known[0] == admission.pod_sets and not seen.reclaimable:
            return known[1]
        spec = msgspec.structs.astuple(seen.spec)[: len(WorkloadSpec.__struct_fields__)]
        usage = usage_of(Workload(*spec, state="Admitted", attempt=0, seq=0, reclaimable=seen.reclaimable), admission)
        if not seen.reclaimable:
            self._usages[seen.spec.shape] = admission.pod_sets, usage
        return usage

    def _sums_of(self, seen: _Seen) -> _Sums:
        local = seen.local_queue
        queue = seen.admission.cluster_queue if seen.admission else self._cluster_queue_of.get(local, NO_QUEUE)
        return self._sums[queue, local]

    def _define(self, found: object, at: int) -> None:
        if isinstance(found, LocalQueue):
            self._cluster_queue_of[f"{found.metadata.namespace}/{found.metadata.name}"] = found.spec.cluster_queue
        elif isinstance(found, ClusterQueue):
            nominal: Counter[str] = Counter()
            for flavor in (flavor for group in found.spec.resource_groups for flavor in group.flavors):
                nominal.update({each.name: amount_of(each.name, each.nominal_quota) for each in flavor.resources})
            self._quotas[found.metadata.name].append((at, nominal))


def _first_seen(spec: WorkloadSpec, queued_at: int | None) -> _Seen:
    return _Seen(spec, f"{spec.namespace}/{spec.queue}", spec.active, queued_at)


def _integral(steps: list[tuple[int, Counter[str]]], start: int, end: int) -> Counter[str]:
    total: Counter[str] = Counter()
    for (since, nominal), (until, _) in pairwise([*steps, (end, Counter())]):
        length_ms = max(0, min(until, end) - max(since, start))
        total.update({resource: amount * length_ms for resource, amount in nominal.items()})
    return total


def _figures(parts: list[_Sums], quota: Counter[str] | None) -> Figures:
    waits = sorted(wait for sums in parts for wait in sums.waits_ms) or [0]
    held: Counter[str] = sum((sums.held for sums in parts), Counter())
    return Figures(
        sum(sums.admissions for sums in parts),
        sum(sums.still_waiting for sums in parts),
        sum(sums.preemptions for sums in parts),
        sum(waits) // len(waits),
        waits[math.ceil(len(waits) * 0.5) - 1],
        waits[math.ceil(len(waits) * 0.9) - 1],
        waits[-1],
        {resource: round(held[resource] / amount, 4) for resource, amount in sorted((quota or {}).items()) if amount},
    )
