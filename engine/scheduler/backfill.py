"""Backfill: a workload that has waited long has quota and a place held. Others pass only if they cannot delay it.

The reserved start is when it will fit if running workloads end at their maximum execution times. Those without one are
counted last, oldest first, so its wait is bounded by work that has started already.
"""

import math
from collections.abc import Iterator
from heapq import merge
from itertools import chain, islice, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.budgets import spent_budget
from tidegate.engine.rules.ordering import age, line_rank
from tidegate.engine.rules.timers import execution_ends_at
from tidegate.engine.scheduler.assignment import FIT, Assignment
from tidegate.engine.scheduler.fit.assign import assign, fewest_pods_fit, fewest_pods_wish
from tidegate.engine.scheduler.fit.places import give_place
from tidegate.engine.scheduler.placement.search import find_place, place_of
from tidegate.engine.scheduler.shortcuts.outlook import HoldGap
from tidegate.engine.scheduler.shortcuts.reach import alternatives
from tidegate.engine.scheduler.trial import Trial, combined, is_vacant
from tidegate.engine.state.demand import Demand, FlavorOption, Slot
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.queues import Allocation, Holder, Line, QueueState, Tree
from tidegate.engine.state.state import State

HELD = Waiting("Pending", "the free quota is held by backfill for an older workload, which this one could delay")

_MOST_OTHER_FLAVORS = 64
_LINES_TRIED_ANYWAY = 32
"""In a queue this short, a line that fits is tried although it is sure to be held, so that its reason says so."""


class Hold(NamedTuple):
    workload: Workload
    """The one for which quota is held."""
    starts_by: int | None
    """None if it depends on a workload that has no maximum execution time."""


class _Start(NamedTuple):
    """When a waiting workload will fit, and what will have ended by then. Nothing has to if it fits already."""

    at: float
    ended: list[Allocation]

    def hold(self, workload: Workload) -> Hold:
        return Hold(workload, None if self.at == math.inf else int(self.at))


class Holds:
    """The holds of one tree. It serves while no usage changes there."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._starts: dict[str, _Start | None] = {}
        self._running: dict[tuple[Tree, bool], tuple[list[tuple[float, int, Holder]], list[Allocation]]] = {}
        self.steps = 0

    def against(self, workload: Workload, assignment: Assignment) -> Hold | None:
        """The hold that a workload which fits would break by starting. Other queues' quota binds only a borrower."""
        if not assignment.queue.tree.meets_holds:
            return None
        return next(self._broken(workload, assignment, with_due=True), None)

    def of(self, queue: QueueState, workload: Workload) -> Hold | None:
        """The hold that it has, if it is the oldest blocked workload of its queue and has waited long enough."""
        blocked = self._oldest_blocked(queue)
        return blocked[2].hold(workload) if blocked and blocked[0] is workload else None

    def avoiding(self, workload: Workload, demand: Demand, assignment: Assignment) -> Assignment:
        """The assignment, unless it breaks a hold and would not in another place, or with one other flavor."""
        queue, tries = assignment.queue, 0
        if assignment.mode is not FIT or not queue.tree.meets_holds:
            return assignment
        if not assignment.place and all(len(group.flavors) == 1 for group in queue.groups):
            return assignment
        if (hold := self.against(workload, assignment)) is None:
            return assignment
        if assignment.place and (other := self._beside(hold, assignment)) and not self.against(workload, other):
            return other
        for slot in assignment.chosen:
            narrowed, other = demand, assignment
            while other.mode is FIT and (tries := tries + 1) <= _MOST_OTHER_FLAVORS:
                narrowed = _without_flavor(narrowed, slot, other.chosen[slot])
                other = assign(self._state, queue, workload, narrowed)
                self.steps += other.steps
                if other.mode is FIT and not self.against(workload, other):
                    return other
        return assignment

    def _beside(self, hold: Hold, assignment: Assignment) -> Assignment | None:
        """The same assignment, placed clear of where the held workload will start."""
        line = self._state.lines[hold.workload.shape]
        start = self._starts[line.shape]
        assert line.filed and line.demand and start
        with Trial() as trial:
            trial.free(*start.ended)
            wish = fewest_pods_wish(line.filed[0], line.demand)
            packings = find_place(wish.gangs) if wish else None
        if not packings:
            return None
        other = replace(assignment)
        with Trial() as trial:
            trial.take(Allocation(assignment.queue, {}, place=place_of(packings)))
            is_placed = give_place(other, [packing.gang for packing in assignment.packings])
        return other if is_placed and is_vacant(other) else None

    def gap_in(self, queue: QueueState) -> HoldGap | None:
        """For the shortcuts. There is none while work is stopping, as a workload that waits for that is not bound."""
        tree = queue.tree
        is_long = sum(map(len, queue.by_age.values())) > _LINES_TRIED_ANYWAY
        if not is_long or tree.with_claims or any(len(each.holders) > len(each.staying) for each in tree.queues):
            return None
        if self._state.nodes.stopping or (blocked := self._oldest_blocked(queue)) is None:
            return None
        waiter, demand, start = blocked
        with Trial() as trial:
            trial.free(*start.ended)
            cells = queue.planned
            spare = [{pair: cells[pair].available() - x for pair, x in each.items()} for each in alternatives(demand)]
        length_ms = int(start.at) - self._state.now if start.at < math.inf else -(2**63)
        behind = line_rank(self._state.lines[waiter.shape])
        return HoldGap(behind, length_ms, [each for each in spare if min(each.values(), default=0) >= 0])

    def _broken(self, workload: Workload, assignment: Assignment, *, with_due: bool) -> Iterator[Hold]:
        """A hold is due when its quota has come free. It lasts until its workload starts, which may not be at once."""
        state, queue = self._state, assignment.queue
        shared = queue.tree.holding_places
        for holding in chain((each for each in queue.tree.with_backfill if each not in shared), shared):
            taken: Allocation = assignment
            only_place = holding is not queue and not (assignment.borrow_level and holding.tree is queue.tree)
            if only_place:
                if not assignment.place:
                    continue
                taken = Allocation(queue, {}, place=assignment.place)
            rival = workload if holding is queue or only_place else None
            for waiter, demand, start in self._long_waiting(holding, rival):
                if start.ended:
                    in_time = _ends_in_time(state, workload, start.at)
                    if not in_time and not _leaves_room(taken, holding, demand, start):
                        yield start.hold(waiter)
                    break
                # Only the older of two can be due, so that they never wait for each other.
                if (
                    with_due
                    and age(state, waiter) < age(state, workload)
                    and not _leaves_room(taken, holding, demand, start)
                    and self._can_start(holding, waiter, demand)
                ):
                    yield start.hold(waiter)

    def _can_start(self, queue: QueueState, workload: Workload, demand: Demand) -> bool:
        assignment = assign(self._state, queue, workload, demand)
        return assignment.feasible and not any(self._broken(workload, assignment, with_due=False))

    def _oldest_blocked(self, queue: QueueState) -> tuple[Workload, Demand, _Start] | None:
        return next((each for each in self._long_waiting(queue, None) if each[2].ended), None)

    def _long_waiting(self, queue: QueueState, rival: Workload | None) -> Iterator[tuple[Workload, Demand, _Start]]:
        """Oldest first, but for those that can never fit. After one of those, the next are sifted in batches."""
        state, lines, size = self._state, self._old_lines(queue, rival), 1
        while batch := dict(islice(lines, size)):
            unknown = {line: demand for line, demand in batch.items() if line.shape not in self._starts}
            never = self._never_fitting(queue, unknown if state.shortcuts else batch)
            for line, demand in batch.items():
                if line.shape not in self._starts or not state.shortcuts:
                    self._starts[line.shape] = None if line in never else self._start_of(queue, demand)
                if start := self._starts[line.shape]:
                    yield state.workloads[line.members.first()[-1]], demand, start
                else:
                    size = 2 * len(batch)

    def _old_lines(self, queue: QueueState, rival: Workload | None) -> Iterator[tuple[Line, Demand]]:
        """Nothing is held against one that comes earlier in line."""
        state = self._state
        last = state.now - (queue.options.backfill_after_ms or 0), math.inf
        lowest, rival_age = (rival.priority or 0, age(state, rival)) if rival else (-math.inf, last)
        heaps = (
            takewhile((min(last, rival_age) if priority == lowest else last).__gt__, lines.ascending())
            for priority, lines in queue.by_age.items()
            if priority >= lowest
        )
        for *_, shape in merge(*heaps):
            self.steps += 1
            line = state.lines[shape]
            if type(line.sample) is Increment:  # It might fit only once its own workload has ended.
                continue
            if line.demand and not (line.demand.objection or spent_budget(state, queue, line)):
                yield line, line.demand

    def _never_fitting(self, queue: QueueState, demands: dict[Line, Demand]) -> set[Line]:
        """Those that would not fit with all running work gone. Freeing that reads every node, so they share a trial."""
        blocked = {line: demand for line, demand in demands.items() if not fewest_pods_fit(queue, demand)}
        never: set[Line] = set()
        for is_placed in sorted({demand.is_placed for demand in blocked.values()}):
            with Trial() as trial:
                trial.free(*self._in_the_way(queue.tree, is_placed)[1])
                alike = (line for line, demand in blocked.items() if demand.is_placed == is_placed)
                never.update(line for line in alike if not fewest_pods_fit(queue, blocked[line]))
        return never

    def _start_of(self, queue: QueueState, demand: Demand) -> _Start:
        """Halves the running work, in the order of its ends, to find the least that must end."""
        if fewest_pods_fit(queue, demand):
            return _Start(self._state.now, [])
        by_end, _ = self._in_the_way(queue.tree, demand.is_placed)
        ended: list[Allocation] = []
        self.steps += len(by_end)
        too_few, enough = 0, len(by_end)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            more = combined([*ended, *(holder for _, _, holder in by_end[too_few:middle])])
            with Trial() as trial:
                trial.free(*more)
                if fewest_pods_fit(queue, demand):
                    enough = middle
                else:
                    too_few, ended = middle, more
        return _Start(by_end[too_few][0], [*ended, by_end[too_few][2]])

    def _in_the_way(self, tree: Tree, is_placed: bool) -> tuple[list[tuple[float, int, Holder]], list[Allocation]]:
        """The running work that a waiting workload may wait for: in the order of its ends, and all of it together."""
        if (tree, is_placed) not in self._running:
            running = [holder for queue in tree.queues for holder in queue.staying]
            if is_placed:
                others = (queue for queue in self._state.queues.values() if queue.tree is not tree)
                running += (holder for queue in others for holder in queue.staying if holder.place)
            by_end = sorted([(_ends_at(holder), holder.rank[1], holder) for holder in running])
            self._running[tree, is_placed] = by_end, combined(running)
        return self._running[tree, is_placed]


def _ends_in_time(state: State, workload: Workload, starts_by: float) -> bool:
    return (execution_ends_at(workload, state.now) or math.inf) <= starts_by < math.inf


def _leaves_room(taken: Allocation, holding: QueueState, demand: Demand, start: _Start) -> bool:
    with Trial() as trial:
        trial.take(taken)
        trial.free(*start.ended)
        return fewest_pods_fit(holding, demand)


def _ends_at(holder: Holder) -> float:
    admitted_at = holder.workload.admitted_at
    return (admitted_at and execution_ends_at(holder.workload, admitted_at)) or math.inf


def _without_flavor(demand: Demand, slot: Slot, barred: FlavorOption) -> Demand:
    pod_sets, (index, group_index) = list(demand.pod_sets), slot
    groups = list(pod_sets[index].groups)
    options = (each._replace(objection="held") if each is barred else each for each in groups[group_index].options)
    groups[group_index] = groups[group_index]._replace(options=tuple(options))
    pod_sets[index] = pod_sets[index]._replace(groups=tuple(groups))
    return demand._replace(pod_sets=tuple(pod_sets), first_choice=None)
