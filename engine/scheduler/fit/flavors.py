"""Choosing a flavor for each resource group of each pod set."""

from collections.abc import Mapping, Sequence
from typing import Literal

from tidegate.engine.protocol.records import Workload
from tidegate.engine.scheduler.assignment import (
    FIT,
    NO_CANDIDATES,
    NO_FIT,
    PREEMPT,
    RECLAIM,
    Assignment,
    Mode,
    Refusal,
    Victim,
)
from tidegate.engine.scheduler.fit.places import gangs_of, give_place, placed_pairs
from tidegate.engine.scheduler.placement.search import first_without_place
from tidegate.engine.scheduler.placement.shortfall import lacks_room_for_good, lacks_room_now
from tidegate.engine.scheduler.preemption.classical import classical_victims
from tidegate.engine.scheduler.preemption.fair import fair_victims
from tidegate.engine.scheduler.preemption.victims import Need
from tidegate.engine.scheduler.trial import Trial, fits, is_vacant
from tidegate.engine.state.demand import Demand, FlavorOption, GroupDemand, Slot
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.quota import Cell, Pair, Usage
from tidegate.engine.state.state import State

_MOST_GRADES = 20_000
_MOST_SEARCHES = 256

_Grade = tuple[Mode, int]
"""A mode and a borrow level."""


Search = Literal["full", "futile", "later"]
"""For victims: `futile` skips the search for the whole request, known to fail, and `later` skips all."""


class FlavorScan:
    """One workload's look at its ClusterQueue, while no usage changes."""

    __slots__ = ("_demand", "_grades", "_queue", "_search", "_searches", "_spec", "_state", "_visits", "_workload")

    def __init__(self, state: State, queue: QueueState, workload: Workload, demand: Demand, search: Search) -> None:
        self._state = state
        self._queue = queue
        self._spec = queue.definition.spec
        self._workload = workload
        self._demand = demand
        self._search = search
        self._searches: dict[object, list[Victim] | None] = {}
        self._grades = self._visits = 0

    @property
    def steps(self) -> int:
        return self._grades + self._visits

    @property
    def is_spent(self) -> bool:
        """Whether it has done all the work that one workload may cause. The shortcuts have no bearing on this."""
        return self._grades >= _MOST_GRADES or len(self._searches) >= _MOST_SEARCHES

    @property
    def has_put_off_a_search(self) -> bool:
        return self._search == "later" and bool(self._searches)

    def assign(self, counts: Sequence[int], start: Mapping[Slot, int]) -> Assignment:
        """Takes the pod sets in order, without going back, and then seeks victims for the whole request."""
        assignment = Assignment(self._queue, {}, counts)
        for index, pod_set in enumerate(self._demand.pod_sets):
            for group_index, group in enumerate(pod_set.groups):
                slot = index, group_index
                if not self._choose(assignment, slot, group, start.get(slot, 0)):
                    return Assignment(self._queue, {}, counts, NO_FIT, refusals=assignment.refusals)
        if self._demand.is_placed and (gangs := gangs_of(self._demand, assignment)):
            return self._with_place(assignment, gangs)
        if assignment.mode is not FIT:
            is_futile = self._search == "futile"
            assignment.victims = self._victims(assignment.usage, assignment.contested, is_futile=is_futile)
        return assignment

    def _with_place(self, assignment: Assignment, gangs: tuple[Gang, ...] | Refusal) -> Assignment:
        """Flavors are chosen on quota alone. Victims must make room on the nodes too."""
        has_quota = assignment.mode is FIT
        if isinstance(gangs, Refusal):
            return self._no_fit(assignment, gangs)
        if has_quota and give_place(assignment, gangs) and is_vacant(assignment):
            return assignment
        if assignment.place is None and (gang := first_without_place(gangs, "empty")):
            is_told = gang.count == self._demand.pod_sets[gang.pod_set].count  # a try with fewer pods is not
            return self._no_fit(assignment, self._refusal(gang, lacks_room_for_good(gang) if is_told else ""))
        if has_quota:
            gang = first_without_place(gangs, "planned") or gangs[0]
            assignment.refusals.append(self._refusal(gang, lacks_room_now(gang)))
        assignment.mode = min(assignment.mode, PREEMPT)
        assignment.contested = tuple(dict.fromkeys((*assignment.contested, *placed_pairs(self._demand, assignment))))
        assignment.victims = self._victims(assignment.usage, assignment.contested, gangs)
        if assignment.victims is not None and assignment.place is None:
            with Trial() as trial:
                trial.free(*(holder for holder, _ in assignment.victims))
                give_place(assignment, gangs)
        return assignment

    def _refusal(self, gang: Gang, objection: str) -> Refusal:
        return Refusal("room", self._demand.pod_sets[gang.pod_set].name, gang.node_set.name, objection=objection)

    def _no_fit(self, tried: Assignment, refusal: Refusal) -> Assignment:
        """Unlike a lack of quota, it leaves the flavors after an early stop to be tried."""
        refusals = [*tried.refusals, refusal]
        return Assignment(self._queue, {}, tried.counts, NO_FIT, untried=tried.untried, refusals=refusals)

    def _choose(self, assignment: Assignment, slot: Slot, group: GroupDemand, first: int) -> bool:
        pod_set, amounts = self._demand.pod_sets[slot[0]].name, group.amounts(assignment.counts[slot[0]])
        fungibility = self._spec.flavor_fungibility
        best: tuple[_Grade, FlavorOption, dict[Pair, tuple[int, _Grade]]] | None = None
        for position in range(first, len(group.options)):
            option = group.options[position]
            if option.objection:
                self._grades += 1
                assignment.refusals.append(Refusal("eligibility", pod_set, option.name, objection=option.objection))
                continue
            worst, graded = (FIT, 0), {}
            for resource, own in amounts.items():
                pair = option.name, resource
                amount = own + assignment.usage.get(pair, 0)
                grade = self._grade(pair, amount, is_compared=len(group.options) > 1)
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

    def _grade(self, pair: Pair, amount: int, *, is_compared: bool) -> _Grade:
        self._grades += 1
        cell = self._queue.planned[pair]
        if amount > cell.capacity:
            return NO_FIT, 0
        lender = cell.lender(amount)
        if cell.has_room(amount):
            # What is free only once the evicted have stopped is as good as reclaimed.
            return (FIT if self._queue.held[pair].has_room(amount) else RECLAIM), lender.height
        if not self._may_preempt(cell, lender, amount):
            return NO_FIT, 0
        is_worth_a_search = (is_compared or self._borrow_level_counts()) and not self.is_spent
        victims = self._victims({pair: amount}, (pair,)) if is_worth_a_search else None
        if victims is None:
            return NO_CANDIDATES, lender.height
        with Trial() as trial:
            trial.free(*(holder for holder, _ in victims))
            level = cell.lender(amount).height
        return (PREEMPT if any(victim.holder.queue is self._queue for victim in victims) else RECLAIM), level

    def _borrow_level_counts(self) -> bool:
        """With one flavor, that level is all that a resource's own victims tell. Fair sharing serves by share."""
        queue = self._queue
        return self._state.configuration.fair_sharing is None or queue.keeps_quota or queue.tree.meets_holds

    def _may_preempt(self, cell: Cell, lender: Cell, amount: int) -> bool:
        preemption = self._spec.preemption
        return (
            amount <= cell.nominal
            or lender.parent is not None
            or preemption.borrow_within_cohort.policy != "Never"
            or (self._state.configuration.fair_sharing is not None and preemption.reclaim_within_cohort != "Never")
        )

    def _victims(
        self, usage: Usage, contested: tuple[Pair, ...], gangs: tuple[Gang, ...] = (), *, is_futile: bool = False
    ) -> list[Victim] | None:
        need = Need(self._queue, usage, self._state, self._workload, contested, gangs=gangs)
        if fits(need):
            return []
        preemption = self._spec.preemption
        if preemption.within_cluster_queue == preemption.reclaim_within_cohort == "Never":
            return None
        search = tuple(usage.items()), contested, gangs
        if is_futile or self._search == "later":
            self._searches.setdefault(search, None)
        if search not in self._searches:
            fair = self._state.configuration.fair_sharing
            self._searches[search] = fair_victims(need, fair.preemption_strategies) if fair else classical_victims(need)
            self._visits += need.steps + (preemption.reclaim_within_cohort != "Never") * len(self._queue.tree.queues)
        return self._searches[search]
