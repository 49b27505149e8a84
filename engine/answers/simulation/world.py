"""Stands in for the users, the executors and the clock. Every decision is the core's own."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

from tidegate.engine.answers.simulation.enact import (
    ALL_CHECKS_READY,
    Arriving,
    enact,
    enact_arrival,
    enact_change,
    enact_submission,
)
from tidegate.engine.answers.simulation.script import Input, Script
from tidegate.engine.core import conclude, next_due_at
from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Record, Workload
from tidegate.engine.state.agenda import Touched
from tidegate.engine.state.state import State

_READY = facts.ReadinessChanged(True)
_STOPPED = facts.Released(0)
_TAKING_OFFICE = facts.LeaderElected, facts.Configured
_NEED_NO_ANSWER = frozenset({facts.Submitted, facts.Finished, facts.Claimed})
_TOUCHED_KEPT = 1000
_PATIENCE = 10_000
"""The simulation ends after this many decisions in a row that touch no workload, if no input is left."""


_Planned = tuple[int, int, int, int, Record, Script | None, int | None]
"""A time, a batch, a number in the log and one in the order of planning; then the fact, its script and its attempt."""


class World:
    def __init__(self, state: State, now: int, *, stop_ms: int = 0, timer_slack_ms: int = 0) -> None:
        """`stop_ms` is how long evicted work takes to stop if its script does not say.

        A real leader acts on a timer a little late. So one that is due waits up to `timer_slack_ms` for the next input.
        """
        self.state = state
        self.now = max(now, state.base.at)
        self._batch = -1
        self._stop_ms = stop_ms
        self._timer_slack_ms = timer_slack_ms
        self._inputs: list[_Planned] = []
        """A heap of inputs. The next one that is due is always in it."""
        self._later: list[_Planned] = []
        """Those that were planned before playing, the soonest last. In the heap they would slow every step."""
        self._order = count()
        self._scripts: dict[str, Script] = {}
        self._renamed: dict[str, str] = {}
        self._at_rest = False

    def take_over(self, workload: Workload, script: Script) -> None:
        """For a workload that is in the state already. What it has still to report is timed from its record."""
        self._scripts[workload.key] = script
        if workload.state == "Reserved":
            self._await_checks(script, workload.attempt, workload.reserved_at)
        elif workload.holds_quota and workload.admitted_at:
            self._start(script, workload, workload.attempt, workload.admitted_at)
        if workload.state == "Evicting":
            self._stop(script, workload.attempt, workload.evicted_at)

    def plan(self, given: Input, script: Script | None = None, *, since: int = 0, attempt: int | None = None) -> None:
        """An input for an attempt is dropped if that attempt is over by then."""
        at, batch, seq, fact = given
        at += since
        if at <= self.now:
            at, batch = max((at, batch), (self.now, self._batch + 1))
        heappush(self._inputs, (at, batch, seq, next(self._order), fact, script, attempt))

    def play(self, until: int | None = None) -> Iterator[Event]:
        """Up to the given time, or else for as long as anything happens."""
        self._later, self._inputs = sorted([*self._later, *self._inputs], reverse=True), []
        self._top_up()
        idle = 0
        while idle < _PATIENCE and (when := self._next()) and (until is None or when[0] <= until):
            self.now, self._batch = when
            idle += not self._inputs
            for event in self._decide(when):
                if event.workload:
                    idle = 0
                    self._follow(event)
                yield event

    def _top_up(self) -> None:
        if self._later and (not self._inputs or self._later[-1] < self._inputs[0]):
            heappush(self._inputs, self._later.pop())

    def _next(self) -> tuple[int, int] | None:
        state, soonest = self.state, (self.now, self._batch + 1)
        next_input = self._inputs[0][:2] if self._inputs else None
        due_at = next_due_at(state, with_expiry=False) if self._at_rest else self.now
        if due_at is None or (next_input and next_input[0] <= due_at + self._timer_slack_ms):
            return next_input
        if self._at_rest and not (next_input or state.timers or state.agenda.paused or state.agenda.alarms):
            return None  # only housekeeping is left
        return max((due_at, 0), soonest)

    def _decide(self, when: tuple[int, int]) -> list[Event]:
        decision, inputs = Decision(self.state, self.now), self._inputs
        takes_office = False
        while inputs and inputs[0][:2] <= when:
            fact, script, attempt = heappop(inputs)[4:]
            self._top_up()
            if script is None:
                takes_office |= isinstance(fact, _TAKING_OFFICE)
                enact_change(decision, fact)
            elif type(fact) is facts.Submitted:
                script.key = enact_submission(decision, fact, self._renamed)
                self._scripts[script.key] = script
            elif type(fact) is Arriving:
                enact_arrival(decision, fact)
                self._scripts[script.key] = script
            elif workload := self._subject(script, attempt):
                enact(decision, workload, fact, script)
        # A leader's first batch admits nothing.
        self._at_rest = not takes_office and conclude(decision, with_expiry=False).at_rest
        if len(self.state.touched.workloads) > _TOUCHED_KEPT:
            self.state.touched = Touched()
        return decision.events

    def _subject(self, script: Script, attempt: int | None) -> Workload | None:
        workload = self.state.workloads.get(script.key)
        if workload is None or self._scripts.get(script.key) is not script:
            return None
        return workload if attempt is None or (attempt == workload.attempt and workload.holds_quota) else None

    def _follow(self, event: Event) -> None:
        key, fact = event.workload, event.fact
        if type(fact) in _NEED_NO_ANSWER:
            return
        script, workload = self._scripts.get(key), self.state.workloads.get(key)
        if script is None or workload is None:
            return
        match fact:
            case facts.Admitted() | facts.Adopted():
                self._start(script, workload, fact.attempt, event.at)
            case facts.Reserved():
                self._await_checks(script, fact.attempt, event.at)
            case facts.Evicted():
                self._stop(script, fact.attempt, event.at)
            case facts.Released() | facts.Unreserved():
                script.interrupt()
            case facts.Retried():
                script.retry()

    def _await_checks(self, script: Script, attempt: int, since: int) -> None:
        run = script.run
        for given in (*run.after_reservation, Input(run.reserved_ms + 1, 0, 0, ALL_CHECKS_READY)):
            self.plan(given, script, since=since, attempt=attempt)

    def _start(self, script: Script, workload: Workload, attempt: int, since: int) -> None:
        run = script.run
        inputs = [*run.after_admission, run.end] if run.end else [*run.after_admission]
        if EXECUTORS[workload.executor].runs_pods and all(given.fact != _READY for given in inputs):
            inputs.append(Input(run.admitted_ms + 1, 0, 0, _READY))
        needs_start = workload.max_execution_seconds and EXECUTORS[workload.executor].runs_tasks
        if needs_start and not any(isinstance(given.fact, facts.Started) for given in inputs):
            inputs.append(Input(1, 0, 0, facts.Started(1)))
        for given in inputs:
            self.plan(given, script, since=since, attempt=attempt)

    def _stop(self, script: Script, attempt: int, since: int) -> None:
        self.plan(script.run.stop or Input(self._stop_ms, 0, 0, _STOPPED), script, since=since, attempt=attempt)
