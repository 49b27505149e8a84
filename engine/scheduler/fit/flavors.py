"""Choosing a flavor for each resource group of each pod set."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Literal

import msgspec

from tidegate.engine.protocol.records import Workload
from tidegate.engine.scheduler.preemption.classical import classical_victims
from tidegate.engine.scheduler.preemption.fair import fair_victims
from tidegate.engine.scheduler.preemption.victims import Need, Victim, remove, restore
from tidegate.engine.state.demand import Demand, FlavorOption, GroupDemand
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.quota import Cell, Pair, Usage
from tidegate.engine.state.state import State

Slot = tuple[int, int]
"""The positions of a pod set, and of one of its resource groups."""


class Mode(IntEnum):
    """How quota could be had, from worst to best."""

    NO_FIT = 0
    NO_CANDIDATES = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


NO_FIT, NO_CANDIDATES, PREEMPT, RECLAIM, FIT = Mode


class Refusal(msgspec.Struct, frozen=True, gc=False):
    """Why a flavor cannot be had at once."""

    kind: Literal["eligibility", "capacity", "quota"]
    """`capacity` is more than the queue could ever get; `quota` is more than is free."""
    pod_set: str
    flavor: str
    resource: str = ""
    amount: int = 0
    objection: str = ""


class Assignment(msgspec.Struct):
    counts: Sequence[int]
    mode: Mode = FIT
    borrow_level: int = 0
    """0 within nominal quota, else the height of the lowest cohort that can lend it all."""
    usage: Usage = {}
    contested: tuple[Pair, ...] = ()
    chosen: dict[Slot, FlavorOption] = {}
    untried: dict[Slot, int] = {}
    """Where a scan that stopped before the last flavor would go on."""
    refusals: list[Refusal] = []
    victims: list[Victim] | None = None
    """Empty if it is enough to wait for those that are stopping already; None if no eviction would do."""

    @property
    def feasible(self) -> bool:
        return self.mode is FIT or self.victims is not None


_Grade = tuple[Mode, int]
"""A mode and a borrow level."""


class FlavorScan:
    """One workload's look at its ClusterQueue, while no usage changes."""

    __slots__ = ("_demand", "_queue", "_searches", "_spec", "_state", "_workload")

    def __init__(self, state: State, queue: QueueState, workload: Workload, demand: Demand) -> None:
        self._state = state
        self._queue = queue
        self._spec = queue.definition.spec
        self._workload = workload
        self._demand = demand
        self._searches: dict[object, list[Victim] | None] = {}

    def assign(self, counts: Sequence[int], start: Mapping[Slot, int]) -> Assignment:
        """Takes the pod sets in order, without going back, and then seeks victims for the whole request."""
        assignment = Assignment(counts)
        for index, pod_set in enumerate(self._demand.pod_sets):
            for group_index, group in enumerate(pod_set.groups):
                slot = index, group_index
                if not self._choose(assignment, slot, group, start.get(slot, 0)):
                    return Assignment(counts, NO_FIT, refusals=assignment.refusals)
        if assignment.mode is not FIT:
            assignment.victims = self._victims(assignment.usage, assignment.contested)
        return assignment

    def _choose(self, assignment: Assignment, slot: Slot, group: GroupDemand, first: int) -> bool:
        pod_set, count = self._demand.pod_sets[slot[0]].name, assignment.counts[slot[0]]
        fungibility = self._spec.flavor_fungibility
        best: tuple[_Grade, FlavorOption, dict[Pair, tuple[int, _Grade]]] | None = None
        for position in range(first, len(group.options)):
            option = group.options[position]
            if option.objection:
                assignment.refusals.append(Refusal("eligibility", pod_set, option.name, objection=option.objection))
                continue
            worst, graded = (FIT, 0), {}
            for resource, per_pod in group.per_pod.items():
                pair = option.name, resource
                amount = per_pod * count + assignment.usage.get(pair, 0)
                grade = self._grade(pair, amount)
                graded[pair] = amount, grade
                if grade[0] is not FIT:
                    never = amount > self._queue.planned[pair].capacity
                    assignment.refusals.append(Refusal("capacity" if never else "quota", pod_set, *pair, amount))
                if grade != worst and self._merit(grade) < self._merit(worst):
                    worst = grade
                if grade[0] is NO_FIT:
                    break
            mode, level = worst
            if (mode is FIT or (mode > NO_CANDIDATES and fungibility.when_can_preempt == "MayStopSearch")) and (
                level == 0 or fungibility.when_can_borrow == "MayStopSearch"
            ):
                best = worst, option, graded
                if position + 1 < len(group.options):
                    assignment.untried[slot] = position + 1
                break
            if mode is not NO_FIT and (best is None or self._merit(worst) > self._merit(best[0])):
                best = worst, option, graded
        if best is None:
            return False

        assignment.chosen[slot] = best[1]
        for pair, (amount, (mode, level)) in best[2].items():
            assignment.usage[pair] = amount
            if level > assignment.borrow_level:
                assignment.borrow_level = level
            if mode is not FIT:
                assignment.mode = min(assignment.mode, mode)
                assignment.contested += (pair,)
        return True

    def _merit(self, grade: _Grade) -> tuple[int, int, int]:
        mode, level = grade
        if self._spec.flavor_fungibility.preference == "PreemptionOverBorrowing":
            return min(mode, PREEMPT), -level, mode
        return min(mode, PREEMPT), mode, -level

    def _grade(self, pair: Pair, amount: int) -> _Grade:
        cell = self._queue.planned[pair]
        if amount > cell.capacity:
            return NO_FIT, 0
        lender = cell.lender(amount)
        if cell.has_room(amount):
            # What is free only once the evicted have stopped is as good as reclaimed.
            return (FIT if self._queue.held[pair].has_room(amount) else RECLAIM), lender.height
        if not self._may_preempt(cell, lender, amount):
            return NO_FIT, 0
        victims = self._victims({pair: amount}, (pair,))
        if victims is None:
            return NO_CANDIDATES, lender.height
        for victim in victims:
            remove(victim.holder)
        level = cell.lender(amount).height
        restore(victims)
        return (PREEMPT if any(victim.holder.queue is self._queue for victim in victims) else RECLAIM), level

    def _may_preempt(self, cell: Cell, lender: Cell, amount: int) -> bool:
        preemption = self._spec.preemption
        return (
            amount <= cell.nominal
            or lender.parent is not None
            or preemption.borrow_within_cohort.policy != "Never"
            or (self._state.configuration.fair_sharing is not None and preemption.reclaim_within_cohort != "Never")
        )

    def _victims(self, usage: Usage, contested: tuple[Pair, ...]) -> list[Victim] | None:
        if self._queue.planned.have_room(usage):
            return []
        preemption = self._spec.preemption
        if preemption.within_cluster_queue == preemption.reclaim_within_cohort == "Never":
            return None
        search = tuple(usage.items()), contested
        if search not in self._searches:
            need = Need(self._state, self._workload, self._queue, usage, contested)
            fair = self._state.configuration.fair_sharing
            self._searches[search] = fair_victims(need, fair.preemption_strategies) if fair else classical_victims(need)
        return self._searches[search]
