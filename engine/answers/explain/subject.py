"""One waiting workload in a copy of the state, and the questions that can be put to the policy about it."""

from typing import NamedTuple

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.fit import Fit, measure
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.submit_forms import shape_of
from tidegate.engine.scheduler.assignment import Assignment
from tidegate.engine.scheduler.fit.assign import assign
from tidegate.engine.scheduler.fit.demand import barrier, demand_of
from tidegate.engine.scheduler.preemption.victims import Need
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.queues import Allocation, Holder, Line, QueueState
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.state import State


class Subject(NamedTuple):
    state: State
    workload: Workload
    queue: QueueState
    demand: Demand
    fit: Fit

    @property
    def contested(self) -> tuple[Pair, ...]:
        return tuple(gap.pair for gap in self.fit.gaps)

    @property
    def need(self) -> Need:
        return Need(self.queue, self.fit.usage, self.state, self.workload, self.contested, gangs=self.fit.gangs)

    def assign(self, priority: int | None = None) -> Assignment:
        workload = self.workload if priority is None else replace(self.workload, priority=priority)
        return assign(self.state, self.queue, workload, self.demand)

    def would_start(self, changed: Workload) -> bool:
        """Whether this, in its place, could have quota and room."""
        other = subject_in(self.state, changed)
        return other is not None and other.assign().feasible

    def neighbours(self) -> list[Holder]:
        """If it has no place: the holders, of any queue, on the nodes that it needs."""
        node_sets = {gang.node_set for gang in self.fit.gangs} if self.fit.without_place else set()
        placed = (holder for queue in self.state.queues.values() for holder in queue.staying if holder.place)
        placed = (holder for holder in placed if holder.key != self.workload.key)
        return (
            [each for each in placed if each.place and node_sets & each.place.node_sets().keys()] if node_sets else []
        )

    def name_of(self, key: str) -> str:
        return words.seen_from(self.workload.namespace, key)

    def rivals(self) -> list[Holder]:
        """The holders of what it lacks whose end would leave more of that for its queue."""
        return [
            holder for queue in self.queue.tree.queues if self._competes(queue) for holder in self.holders_in(queue)
        ]

    def holders_in(self, queue: QueueState) -> list[Holder]:
        contested = self.contested
        others = (holder for holder in queue.staying if holder.key != self.workload.key)
        return [holder for holder in others if not holder.usage.keys().isdisjoint(contested)]

    def _competes(self, other: QueueState) -> bool:
        used = {pair: other.planned[pair].used for pair in self.contested if pair in other.planned}
        with Trial() as trial:
            trial.free(Allocation(other, used))
            return any(self.queue.planned[gap.pair].available() > gap.available for gap in self.fit.gaps)


def subject_in(state: State, workload: Workload) -> Subject | None:
    """The workload before its queue in a state that need not have it. None if it would not even be tried."""
    workload = replace(workload, shape=shape_of(workload, workload.reclaimable))
    line = Line(workload, local) if (local := state.local_queues.get((workload.namespace, workload.queue))) else None
    if line is None or line.local_queue.queue is None or barrier(state, line):
        return None
    queue = line.local_queue.queue
    demand = demand_of(state, line, queue)
    return Subject(state, workload, queue, demand, measure(queue, demand))
