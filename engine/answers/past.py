"""The state as it was at an earlier time, and what its views said then."""

from collections.abc import Iterable, Iterator
from itertools import chain

from tidegate.engine.fold.evolve import evolve
from tidegate.engine.fold.objects import reconsider_everything, refresh_trees
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.budgets import spent_budget
from tidegate.engine.scheduler.assignment import FIT
from tidegate.engine.scheduler.backfill import HELD, Holds
from tidegate.engine.scheduler.fit.assign import assign, verdict
from tidegate.engine.scheduler.lines import file_changed_lines
from tidegate.engine.state.state import State


def fold_until(state: State, events: Iterable[Event], at: int) -> Iterator[Event]:
    """Folds the events up to and including that time, and returns the rest."""
    rest = iter(events)
    for event in rest:
        if event.at > at:
            rest = chain([event], rest)
            break
        evolve(state, event)
    refresh_trees(state)
    return rest


def waiting_by_shape(state: State, at: int) -> dict[str, Waiting]:
    """The leader's verdicts are not in the log, so the policy is asked again."""
    state.now = max(at, state.base.at)
    reconsider_everything(state)
    refresh_trees(state)
    file_changed_lines(state)
    holds = {tree: Holds(state) for tree in {queue.tree for queue in state.queues.values()}}
    for line in state.lines.values():
        if line.filed and line.demand:
            queue, first = line.filed[0], state.waiter(line.members.first()[-1])
            if balance := spent_budget(state, queue, line):
                line.verdict = balance.waiting
            elif not (assignment := assign(state, queue, first, line.demand)).feasible:
                line.verdict = verdict(line.demand, assignment)
            elif assignment.mode is FIT:
                assignment = holds[queue.tree].avoiding(first, line.demand, assignment)
                line.verdict = HELD if holds[queue.tree].against(first, assignment) else line.verdict
    return {shape: line.verdict for shape, line in state.lines.items() if line.verdict}
