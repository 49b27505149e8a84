"""Separates a log into what the engine decided, which is dropped, and what it was told, which is kept as inputs.

Submissions, edits and cancellations keep their times. What follows from running, such as a finish, is timed from the
start of its attempt, so it moves when the attempt does.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from statistics import median_low

import msgspec

from tidegate.engine.answers.run_times import expected_run_time
from tidegate.engine.answers.simulation.enact import Cancellation, Edit, Tick
from tidegate.engine.answers.simulation.script import SUCCESS, Input, Script, ScriptedAttempt
from tidegate.engine.fold.totals.accounting import RUNS_KEPT
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Record, Workload, WorkloadSpec
from tidegate.engine.state.state import State

_SHARED_INPUTS = (
    facts.Applied,
    facts.Deleted,
    facts.NodeApplied,
    facts.NodeDeleted,
    facts.NodeOccupied,
    facts.ClusterAttached,
    facts.ClusterDetached,
    facts.Configured,
    facts.LeaderElected,
    facts.ArraySubmitted,
    facts.ArrayClosed,
)
_EDITABLE = "queue", "pod_sets", "gates", "labels", "annotations", "max_execution_seconds"
_PRIORITY = "priority", "priority_class", "priority_kind", "class_priority"
_STOPPED = facts.Released(0)


def _is_deletion_of_parent(fact: Record) -> bool:
    return isinstance(fact, facts.ParentBound) and not (fact.outcome or fact.array)


class _Track(msgspec.Struct, gc=False):
    """How far one workload has come in the log."""

    spec: WorkloadSpec
    script: Script
    run: ScriptedAttempt | None = None
    reserved_at: int = 0
    admitted_at: int = 0
    evicted_at: int = 0
    is_cancelled: bool = False
    is_finished: bool = False


class Recording:
    def __init__(self, start: State) -> None:
        self.inputs: list[tuple[Input, Script | None]] = []
        self.inherited: dict[str, Script] = {}
        """The scripts of the workloads that were there at the start."""
        self._tracks: dict[str, _Track] = {}
        self._unfinished: list[_Track] = []
        self._stops_ms: list[int] = []
        self._run_times: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=RUNS_KEPT))
        for shape, times in start.base.ledger.run_times.items():
            self._run_times[shape].extend(times.latest_ms)
        for key, workload in start.workloads.items():
            self._tracks[key] = _inherited(workload)
            self.inherited[key] = self._tracks[key].script
        self._at, self._batch, self._has_decided = 0, 0, False
        self._is_new_batch = False

    @property
    def typical_stop_ms(self) -> int:
        return median_low(self._stops_ms or [0])

    def note(self, event: Event) -> None:
        if event.at != self._at:
            self._at, self._batch, self._has_decided, self._is_new_batch = event.at, 0, False, True
        fact = event.fact
        if type(fact) is facts.Submitted:
            self._retire(event.workload)
            track = self._tracks[event.workload] = _Track(fact, Script(event.workload, []))
            self.inputs.append((self._input(event, fact), track.script))
        elif event.workload:
            self._note_for(self._tracks[event.workload], event)
        elif isinstance(fact, _SHARED_INPUTS) or _is_deletion_of_parent(fact):
            self._has_decided &= not isinstance(fact, facts.Configured)
            self.inputs.append((self._input(event, fact), None))
            self._has_decided = isinstance(fact, facts.LeaderElected | facts.Configured)
        elif isinstance(fact, facts.UsageSampled):
            self._has_decided = True
        if self._is_new_batch:
            self._is_new_batch = False
            self.inputs.append((Input(event.at, 0, event.seq, Tick()), None))

    def close(self, end: int) -> int:
        """Gives a run time to the workloads that were not seen to end, and returns how many they are."""
        for key in list(self._tracks):
            self._retire(key)
        for track in self._unfinished:
            self._end_run(track, end, None)
            spec, runs = track.spec, track.script.runs
            seen_ms = max((run.admitted_ms for run in runs if run.was_cut_short), default=0)
            earlier = self._run_times[spec.shape] or self._run_times[f"{spec.namespace}/{spec.queue}"]
            expected = expected_run_time(spec, earlier, seen_ms)
            # With no estimate beyond the time that it was seen to run, it runs on until its time limit, if it has one.
            guess = Input(expected.length_ms, 0, 0, SUCCESS) if expected and expected.length_ms > seen_ms else None
            _finish_script(track.script, guess)
        return sum(not track.is_finished for track in self._unfinished)

    def _retire(self, key: str) -> None:
        if track := self._tracks.pop(key, None):
            if track.script.ended_by_itself:
                _finish_script(track.script, None)
            else:
                self._unfinished.append(track)

    def _input(self, event: Event, fact: Record, since: int = 0) -> Input:
        """Commands come first in a batch, so one that follows a decision of the same millisecond opens the next."""
        if self._has_decided:
            self._batch, self._has_decided = self._batch + 1, False
        self._is_new_batch = False
        return Input(event.at - since, self._batch, event.seq, fact)

    def _keep(self, track: _Track, event: Event, fact: Record) -> None:
        self.inputs.append((self._input(event, fact), track.script))

    def _note_for(self, track: _Track, event: Event) -> None:
        fact, run = event.fact, track.run
        match fact:
            case facts.Admitted() | facts.Reserved() | facts.Adopted():
                self._take_quota(track, event)
            case facts.Finished() | facts.Retried():
                self._note_end(track, event, fact)
            case facts.Evicted():
                self._note_eviction(track, event, fact)
            case facts.Released() | facts.Unreserved():
                self._note_stop(track, event)
            case facts.Claimed() | facts.Unclaimed() | facts.Moved() | facts.Grown():
                self._has_decided = True
            case facts.ResizeAsked() if run and track.admitted_at:
                run.after_admission += (self._input(event, fact, track.admitted_at),)
            case facts.ReadinessChanged() | facts.Reclaimed() | facts.Started() | facts.Resumed() if (
                run and track.admitted_at
            ):
                run.after_admission += (self._input(event, fact, track.admitted_at),)
            case facts.ChecksChanged(checks=checks):
                answers = tuple(check for check in checks if check.state != "Pending" and check.changed_at == event.at)
                if answers and run:
                    run.after_reservation += (self._input(event, facts.ChecksChanged(answers), track.reserved_at),)
                elif answers:
                    self._keep(track, event, facts.ChecksChanged(answers))
            case facts.Updated():
                before, track.spec = track.spec, fact.whole(track.spec)
                if fields := _edited(before, track.spec):
                    self._keep(track, event, Edit(fields))
            case facts.Removed():
                self._keep(track, event, fact)
                self._end_run(track, event.at, None)
                track.is_finished = True
            case (
                facts.NodeFailed()
                | facts.Activated()
                | facts.Joined()
                | facts.Reclaimed()
                | facts.Deactivated(cause="")
            ):
                self._keep(track, event, fact)

    def _take_quota(self, track: _Track, event: Event) -> None:
        if isinstance(event.fact, facts.Adopted):
            self._keep(track, event, event.fact)
        elif track.run is None:
            self._has_decided = True
        if track.run is None:
            track.run, track.reserved_at = ScriptedAttempt(), event.at
            track.script.runs.append(track.run)
        if not isinstance(event.fact, facts.Reserved):
            track.admitted_at = event.at

    def _note_eviction(self, track: _Track, event: Event, fact: facts.Evicted) -> None:
        track.evicted_at = track.evicted_at or event.at
        if fact.reason == "Cancelled":
            track.is_cancelled = True
            self._keep(track, event, Cancellation())
        if fact.reason == "WorkerStopped" and track.run:
            track.run.after_admission += (self._input(event, fact, track.admitted_at),)
        self._has_decided |= fact.reason in ("Preempted", "NodeFailures")

    def _note_stop(self, track: _Track, event: Event) -> None:
        if track.run and track.admitted_at:
            track.run.stop = self._input(event, _STOPPED, track.evicted_at)
            self._stops_ms.append(track.run.stop.at)
        self._end_run(track, event.at, None)

    def _note_end(self, track: _Track, event: Event, fact: facts.Finished | facts.Retried) -> None:
        outcome, reason = (fact.outcome, fact.reason) if isinstance(fact, facts.Finished) else ("", "")
        track.is_finished = bool(outcome)
        if track.is_cancelled:
            self._note_stop(track, event)
        elif outcome != "Cancelled" and track.run and track.admitted_at:
            end = self._input(event, fact, track.admitted_at)
            track.script.ended_by_itself = bool(outcome)
            if outcome == "Succeeded":
                for kind in (track.spec.shape, f"{track.spec.namespace}/{track.spec.queue}"):
                    self._run_times[kind].append(end.at)
            self._end_run(track, event.at, end)
        elif reason != "DependencyFailed":
            self._keep(track, event, Cancellation() if outcome == "Cancelled" else fact)
            self._end_run(track, event.at, None)

    def _end_run(self, track: _Track, at: int, end: Input | None) -> None:
        if run := track.run:
            run.end, run.was_cut_short = end, end is None
            if track.evicted_at and run.stop is None:
                run.stop = Input(at - track.evicted_at + 1, 0, 0, _STOPPED)  # it had not stopped by then
            run.reserved_ms = at - track.reserved_at
            run.admitted_ms = at - track.admitted_at if track.admitted_at else -1
        track.run, track.admitted_at, track.evicted_at = None, 0, 0


def _inherited(workload: Workload) -> _Track:
    track = _Track(workload, Script(workload.key, []), is_finished=bool(workload.outcome))
    if workload.holds_quota:
        track.run, track.reserved_at, track.admitted_at = ScriptedAttempt(), workload.reserved_at, workload.admitted_at
        track.script.runs.append(track.run)
    if workload.state == "Evicting" and workload.eviction:
        track.evicted_at, track.is_cancelled = workload.evicted_at, workload.eviction.reason == "Cancelled"
    return track


def _finish_script(script: Script, guess: Input | None) -> None:
    """Gives each interrupted attempt the length of the next complete one, but more than it was seen to run."""
    if not script.ended_by_itself:
        script.runs.append(ScriptedAttempt(guess))
    following = guess
    for run in reversed(script.runs):
        if not run.was_cut_short:
            following = run.end
        elif following:
            is_longer = following.at > run.admitted_ms
            run.end = following if is_longer else following._replace(at=following.at + run.admitted_ms + 1)


def _edited(old: WorkloadSpec, new: WorkloadSpec) -> dict[str, object]:
    """The fields that a user changed, without those that the engine changed for parents or priority classes."""
    follows_class = new.priority_class and new.priority_class == old.priority_class and new.class_priority is None
    fields: Iterable[str] = _EDITABLE if follows_class and old.class_priority != new.priority else _EDITABLE + _PRIORITY
    return {field: getattr(new, field) for field in fields if getattr(old, field) != getattr(new, field)}
