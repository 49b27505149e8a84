"""Every attempt of a workload, from the log. The log outlives the workload, so this works after it is deleted."""

from collections.abc import Iterable

from tidegate.engine.answers import words
from tidegate.engine.answers.base import Answer
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.arrays import ARRAY_LABEL, ArraySpec
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import (
    Admission,
    Eviction,
    Outcome,
    PodSetAssignment,
    Record,
    Used,
    Workload,
    WorkloadSpec,
    recast,
)
from tidegate.engine.protocol.resizing import sizes_text
from tidegate.engine.protocol.waiting import timestamp


class Attempt(Answer):
    number: int
    cluster_queue: str
    pod_sets: tuple[PodSetAssignment, ...]
    """With its place, after any moves and changes of size."""
    queued_at: int
    reserved_at: int
    admitted_at: int | None = None
    started_at: int | None = None
    """When a worker started its command."""
    evicted_at: int | None = None
    ended_at: int | None = None
    """When its quota was given back."""
    result: str = "Reserved"
    """Reserved, Running, an outcome, the reason of an eviction, Unreserved or Deleted."""
    eviction: Eviction | None = None
    exit_code: int | None = None
    used: Used | None = None


class Entry(Answer):
    at: int
    type: str
    text: str


class Life(Answer):
    """One workload, from submission to deletion. A name that is used again has several."""

    namespace: str
    name: str
    uid: str
    queue: str
    created_at: int
    is_complete: bool
    """False if its first events have been trimmed."""
    user: str = ""
    user_proven: bool = False
    cancelled_by: str = ""
    outcome: Outcome | None = None
    finished_at: int | None = None
    deleted_at: int | None = None
    attempts: list[Attempt] = []
    entries: list[Entry] = []


def array_key(spec: WorkloadSpec) -> str:
    """The namespace and name of its array, if it is in one."""
    return f"{spec.namespace}/{spec.labels[ARRAY_LABEL]}" if ARRAY_LABEL in spec.labels else ""


def history(
    key: str,
    events: Iterable[Event],
    known: Workload | None = None,
    members: Iterable[Workload] = (),
    array: ArraySpec | None = None,
) -> list[Life]:
    """`key` is the workload's, its Job's or its array's.

    The records are from before the first of the events: the workload's, those with the array's label, and the array's.
    If the name was last an array's, only that array's members are told of. Otherwise, each workload of the name is.
    """
    current = {each.key: _Writer.resuming(each) for each in (known, *members) if each}
    writers = list(current.values())
    newest_uid = array.uid if array else ""
    is_array = bool(array or not known)
    for event in events:
        if isinstance(event.fact, facts.ArraySubmitted) and event.fact.key == key:
            newest_uid, is_array = event.fact.uid, True
        if isinstance(event.fact, facts.Submitted):
            current.pop(event.workload, None)
            is_array = is_array and key not in (event.workload, event.fact.alias)
            if key in (event.workload, event.fact.alias, array_key(event.fact)):
                writers.append(_Writer(event.fact, is_complete=True))
                current[event.workload] = writers[-1]
        if writer := current.get(event.workload):
            writer.note(event)
    if is_array:
        # In stored format 1, a member had only the label.
        return [writer.life for writer in writers if writer.array_uid == newest_uid]
    return [writer.life for writer in writers if key in writer.names]


class _Writer:
    def __init__(self, spec: WorkloadSpec, *, is_complete: bool) -> None:
        self.life = Life(spec.namespace, spec.name, spec.uid, spec.queue, spec.created_at, is_complete)
        self.life.user, self.life.user_proven = spec.user, spec.user_proven
        self.names = spec.key, spec.alias
        self.array_uid = spec.array.uid if spec.array else ""
        self._spec = spec
        self._queued_at = spec.created_at
        self._attempt: Attempt | None = None

    @classmethod
    def resuming(cls, known: Workload) -> "_Writer":
        """Tells what the record still says of the events that are gone."""
        writer = cls(known, is_complete=False)
        told: list[tuple[int, Record]] = [(known.created_at, recast(known, facts.Submitted))]
        writer._queued_at = known.queued_at
        if known.admission and known.reserved_at != known.admitted_at:
            told.append((known.reserved_at, recast(known.admission, facts.Reserved)))
        if known.admission and known.admitted_at:
            told.append((known.admitted_at, recast(known.admission, facts.Admitted)))
        if known.started_at:
            told.append((known.started_at, facts.Started()))
        if known.eviction:
            told.append((known.evicted_at, recast(known.eviction, facts.Evicted)))
        if known.outcome:
            ending = known.outcome, known.reason, known.message, known.exit_code, known.cancelled_by, known.used
            told.append((known.finished_at, facts.Finished(known.uid, known.attempt, *ending)))
        for at, fact in told:
            writer.note(Event(at, 0, known.key, fact))
        return writer

    def note(self, event: Event) -> None:
        if text := self._describe(event):
            self.life.entries.append(Entry(event.at, event.type, text))
        self._follow(event)

    def _follow(self, event: Event) -> None:
        life, fact, at = self.life, event.fact, event.at
        match fact:
            case facts.Reserved() | facts.Admitted() | facts.Adopted():
                self._take_quota(fact, fact.admitted_at if isinstance(fact, facts.Adopted) else at)
            case facts.Started() if self._attempt:
                self._attempt.started_at = max(self._attempt.admitted_at or 0, at - fact.since_ms)
            case facts.Evicted() if self._attempt:
                self._attempt.evicted_at = self._attempt.evicted_at or at
                self._attempt.result, self._attempt.eviction = fact.reason, recast(fact, Eviction)
            case facts.Released() | facts.BackoffFinished() | facts.Activated():
                self._queued_at = at
                if isinstance(fact, facts.Released):
                    self._end(at, used=fact.used)
            case facts.Retried():
                self._queued_at = at
                self._end(at, "Failed", fact.exit_code, fact.used)
            case facts.Moved() | facts.Grown() | facts.Shrunk() if self._attempt:
                self._attempt.pod_sets = fact.pod_sets
            case facts.Unreserved():
                self._end(at, "Unreserved")
            case facts.Finished():
                life.outcome, life.finished_at, life.cancelled_by = fact.outcome, at, fact.cancelled_by
                self._end(at, fact.outcome, fact.exit_code, fact.used)
            case facts.Removed():
                life.deleted_at = at
                self._end(at, "Deleted")
            case facts.Joined():
                self.array_uid = fact.uid
            case facts.Updated():
                self._spec, life.queue = fact.whole(self._spec), fact.queue

    def _take_quota(self, fact: Admission, at: int) -> None:
        if self._attempt is None:
            self._attempt = Attempt(fact.attempt, fact.cluster_queue, fact.pod_sets, min(at, self._queued_at), at)
            self.life.attempts.append(self._attempt)
        if not isinstance(fact, facts.Reserved):
            self._attempt.admitted_at, self._attempt.result = at, "Running"
            self._attempt.pod_sets = fact.pod_sets

    def _end(self, at: int, result: str = "", exit_code: int | None = None, used: Used | None = None) -> None:
        if attempt := self._attempt:
            attempt.ended_at, attempt.result, attempt.exit_code = at, result or attempt.result, exit_code
            attempt.used = used
            if used and used.cpu_ms is not None and not attempt.started_at:  # It was too short to report its start.
                attempt.started_at = max(attempt.admitted_at or 0, at - used.run_ms)
        self._attempt = None

    def _describe(self, event: Event) -> str:
        fact, waited = event.fact, words.span(event.at - self._queued_at)
        match fact:
            case facts.Submitted():
                priority = f", at priority {fact.priority}" if fact.priority else ""
                return f"to LocalQueue {fact.queue}{_by(fact.user_label)}{priority}"
            case facts.Updated():
                return _changes(self._spec, fact.whole(self._spec))
            case facts.Reserved() | facts.Admitted():
                return f"attempt {fact.attempt} in {words.granted(fact)}, after waiting {waited}"
            case facts.Adopted():
                return f"attempt {fact.attempt} in {words.granted(fact)}, running since {timestamp(fact.admitted_at)}"
            case facts.Evicted():
                return words.why_evicted(self.life.namespace, fact) + _by(fact.cancelled_by)
            case facts.NodeFailed():
                return f"node {fact.host} has failed"
            case facts.Moved() if self._attempt:
                return f"its pods moved {words.move(fact.host, self._attempt.pod_sets, fact.pod_sets)}"
            case facts.ResizeAsked() | facts.Grown() | facts.Shrunk() if self._attempt:
                return _resizing({each.name: each.count for each in self._attempt.pod_sets}, fact)
            case facts.Retried():
                return f"attempt {fact.attempt} failed{_ending(fact.exit_code, fact.message)}"
            case facts.Finished():
                return fact.outcome + _by(fact.cancelled_by) + _ending(fact.exit_code, fact.message or fact.reason)
            case facts.Resumed():
                return f"its worker could not reach Redis, and has paused it for {words.span(fact.paused_ms)} in all"
            case facts.ChecksChanged():
                return ", ".join(words.check_state(check) for check in fact.checks)
            case facts.ReadinessChanged(is_next_turn=True):
                return "more of its pods are ready, so the timeout starts again for the next"
            case facts.ReadinessChanged():
                return "its pods are ready" if fact.ready else "its pods are no longer ready"
            case facts.Reclaimed():
                return f"gave back the quota of {words.counted(sum(fact.pods.values()), 'pod')}"
            case facts.Deactivated():
                return fact.cause or f"by {fact.by or 'a user'}"
            case facts.Activated():
                return f"resumed{_by(fact.by)}, so it may be admitted again"
            case facts.Removed():
                return f"the workload was deleted{_by(fact.by)}"
        return _PLAIN.get(type(fact), "")


_PLAIN = {
    facts.Started: "a worker has started it",
    facts.Claimed: "quota is kept for it while preempted workloads stop",
    facts.Unclaimed: "the quota that was kept for it is gone, so it is back in line",
    facts.Unreserved: "its queue stopped before it was admitted",
    facts.Released: "it has stopped, and its quota is free",
    facts.BackoffFinished: "it is back in line",
}


def _resizing(held: dict[str, int], fact: facts.ResizeAsked | facts.Grown | facts.Shrunk) -> str:
    if not isinstance(fact, facts.Shrunk) and fact.real_requests:
        verb = "has" if isinstance(fact, facts.Grown) else "asks for"
        return f"it {verb} quota for larger pods, {sizes_text(fact.real_requests)}"
    if not isinstance(fact, facts.ResizeAsked):
        return words.resize(held, {each.name: each.count for each in fact.pod_sets})
    more = {name: count for name, count in fact.pods.items() if count > held.get(name, count)}
    if more:
        return f"it asks to grow {words.resize(held, more)}"
    return "it asks for no more pods than it has" if fact.pods == held else ""


def _by(user_label: str) -> str:
    return f" by {user_label}" if user_label else ""


def _ending(exit_code: int | None, message: str) -> str:
    message = words.besides_exit_code(message, exit_code)
    return (f" with exit code {exit_code}" if exit_code else "") + (f": {message}" if message else "")


def _changes(old: WorkloadSpec, new: WorkloadSpec) -> str:
    changes = [
        f"{field} changed from {getattr(old, field)} to {getattr(new, field)}"
        for field in ("queue", "priority")
        if getattr(old, field) != getattr(new, field)
    ]
    others = {"pod_sets": "pod sets", "gates": "gates", "labels": "labels", "annotations": "annotations"}
    others["max_execution_seconds"] = "maximum execution time"
    changes += [f"{name} changed" for field, name in others.items() if getattr(old, field) != getattr(new, field)]
    if old.after and not new.after and old.annotations == new.annotations:
        changes.append("all that it waited for have finished")
    return ", ".join(changes)
