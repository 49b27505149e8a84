"""Keeps each line where it belongs: ready to be tried, parked until a wake-up, or barred."""

from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.ordering import line_rank
from tidegate.engine.rules.usage_fairness import ranks_by_usage
from tidegate.engine.scheduler.fit.demand import barrier, demand_of
from tidegate.engine.scheduler.shortcuts.prospects import worth_waking
from tidegate.engine.scheduler.shortcuts.shelves import lines_with_a_chance, shelve
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.queues import Line, QueueState, Tree
from tidegate.engine.state.state import State


def file_changed_lines(state: State) -> None:
    """A workload that joins a parked line is parked with it, untried."""
    lines = state.agenda.lines
    for line in lines.values():
        if line.filed is None:
            _file(state, line)
        elif line.shelf and line.filed[0].last_preemptor in line.members:
            line.take_out()
            _make_ready(state, line)
        elif line.shelf:
            line.shelf.lines.push(line_rank(line))
        elif line.shape not in line.filed[0].parked:
            _make_ready(state, line)
    lines.clear()


def wake(state: State, tree: Tree) -> None:
    for queue in worth_waking(state, tree):
        for line in queue.parked.values():
            _make_ready(state, line)
        queue.parked.clear()
        if queue.shelves:
            queue.open_shelves = queue.shelves.copy()
            tree.with_ready[queue] = None
        else:
            del tree.with_parked[queue]
    tree.claims_are_due = bool(tree.with_claims)
    state.agenda.due[tree] = None


def park(state: State, queue: QueueState, line: Line) -> None:
    if not shelve(state, queue, line):
        line.take_out()
        queue.parked[line.shape] = line
        queue.least_needed = None
    queue.tree.with_parked[queue] = None


def unshelve(state: State, queue: QueueState) -> None:
    """Makes ready the shelved lines that may start and would be tried next."""
    for line in lines_with_a_chance(state, queue):
        ready = queue.ready.get(line.filed[1] if line.filed else None)
        if not ready or line_rank(line) < ready.first():
            line.take_out()
            _make_ready(state, line)


def set_verdict(state: State, line: Line, verdict: Waiting) -> None:
    if verdict != line.verdict:
        line.verdict = verdict
        state.touched.shapes.add(line.shape)


def _file(state: State, line: Line) -> None:
    queue = line.local_queue.queue
    if reason := barrier(state, line):
        line.demand = None
        set_verdict(state, line, reason)
    elif queue:
        line.demand = demand_of(state, line, queue)
        line.filed = queue, line.local_queue if ranks_by_usage(state, queue) else None
        set_verdict(state, line, Waiting("Pending", f"waiting for its turn in ClusterQueue {queue.name}"))
        _make_ready(state, line)


def _make_ready(state: State, line: Line) -> None:
    assert line.filed is not None
    queue, group = line.filed
    ready = queue.ready.get(group)
    if ready is None:
        ready = queue.ready[group] = KeyedHeap()
    ready.push(line_rank(line))
    queue.tree.with_ready[queue] = None
    state.agenda.due[queue.tree] = None
