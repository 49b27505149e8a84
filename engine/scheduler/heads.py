"""Finds each queue's head for a cycle, and judges it: which flavors it would get, and whom it would evict."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.assignment import FIT, Head
from tidegate.engine.scheduler.backfill import HELD, Holds
from tidegate.engine.scheduler.fit.assign import assign, verdict
from tidegate.engine.scheduler.fit.flavors import Search
from tidegate.engine.scheduler.lines import first_in_line, park, set_verdict
from tidegate.engine.scheduler.preemption.fair import fair_victims
from tidegate.engine.scheduler.preemption.victims import Need
from tidegate.engine.scheduler.shortcuts.alike import Alike
from tidegate.engine.scheduler.shortcuts.outlook import Outlook
from tidegate.engine.scheduler.trial import fits, is_vacant
from tidegate.engine.state.queues import Allocation, Line, QueueState, Tree

TURNS = 32
"""In a cohort, a line that fails uses up its queue's turn in a cycle, which can decide who gets contested quota. So it
is in Kueue, and here for a queue's first lines. Those behind are passed over, or a long backlog would hold up all."""

SEARCH_STEPS = 200_000
"""A cycle cannot be divided, so it seeks victims for this many steps while it judges, and as many while it serves.
Heads beyond that are put in order without their victims, and judged when their turn comes, or in the next cycle."""

_STEPS_PER_HEAD = 10


class Hopeless(NamedTuple):
    """A head that is sure to fail, and so has not been judged."""

    queue: QueueState
    line: Line
    workload: Workload


class OutOfSteps(Exception):
    """The decision has done its share of work. The cycle starts again in the next."""


class Heads:
    """Serves one tree, while no usage changes in it."""

    def __init__(self, decision: Decision, tree: Tree) -> None:
        self._decision, self._state, self._tree = decision, decision.state, tree
        self.holds = Holds(decision.state)
        # A method of its own would make a reference cycle, and keep the whole batch until the next collection.
        search = partial(_fair_search, decision)
        self._outlook = Outlook(decision.state, self.holds.gap_in, search) if decision.state.shortcuts else None

    def skip_idle_cycles(self, queues: list[QueueState]) -> list[QueueState]:
        """Returns the queues that may still have a head."""
        if self._outlook and self._tree.with_parked and len(self._tree.queues) > 1:
            return self._outlook.skip_idle_cycles(queues, _turns_left)
        return queues

    def of(self, queues: Iterable[QueueState]) -> tuple[list[Head], list[Hopeless]]:
        until = self._decision.all_steps + SEARCH_STEPS
        found = [self._head_of(queue, "full" if self._decision.all_steps < until else "later") for queue in queues]
        heads = [head for head in found if isinstance(head, Head)]
        hopeless = [head for head in found if isinstance(head, Hopeless)]
        if not (hopeless and (feasible := sum([head.assignment.feasible for head in heads]))):
            return heads, hopeless
        # A failure can still affect a head that could start: by keeping quota from it, or by its place in a tournament.
        is_fair = self._state.configuration.fair_sharing is not None
        keeps = any(head.queue.keeps_quota for head in found if head)
        if self._tree.meets_holds or (is_fair and (keeps or feasible > 1)):
            return [*heads, *(self._judge(*each, "futile") for each in hopeless)], []
        heads += [self._judge(*each, "futile") for each in hopeless if each.queue.keeps_quota]
        return heads, [each for each in hopeless if not each.queue.keeps_quota]

    def in_full(self, provisional: Head) -> Head | None:
        """None if it has to wait, or was a growth whose workload has been preempted."""
        queue, line, workload, *_ = provisional
        head = self._judge(queue, line, workload, "full") if line.members else None
        return head if head and not self._must_wait(head) else None

    def fail(self, queue: QueueState, line: Line, reason: Waiting | None) -> bool:
        """Returns whether the line has made way for the next. Under StrictFIFO it stays, and blocks its queue."""
        if not line.members:  # It was a growth, whose workload has been preempted in this cycle.
            return True
        line.failure = reason or line.failure
        assert line.failure is not None
        set_verdict(self._state, line, line.failure)
        if not queue.is_strict:
            park(self._state, queue, line)
        return not queue.is_strict

    def _head_of(self, queue: QueueState, search: Search) -> Head | Hopeless | None:
        outlook, state = self._outlook, self._state
        passes_over = not queue.is_strict and not _turns_left(queue)
        while True:
            if passes_over and outlook and queue in self._tree.with_parked:
                outlook.pass_hopeless(queue)
            if (first := first_in_line(state, queue)) is None:
                self._tree.with_ready.pop(queue, None)
                return None
            line, workload = first
            self._decision.steps += _STEPS_PER_HEAD
            reason = None
            if outlook and outlook.is_hopeless(queue, line):
                if not passes_over:
                    return None if self._is_behind_a_claim(queue, workload) else Hopeless(queue, line, workload)
            else:
                head = self._judge(queue, line, workload, search)
                if head.assignment.is_provisional:
                    return head
                if not passes_over or (reason := self._obstacle(head)) is None:
                    return None if self._must_wait(head) else head
            queue.preemption_skips = 0
            self.fail(queue, line, reason)
            if self._decision.is_out_of_steps:
                raise OutOfSteps

    def _judge(self, queue: QueueState, line: Line, workload: Workload, search: Search) -> Head:
        assert line.demand is not None
        first_found = assign(self._state, queue, workload, line.demand, search)
        assignment = (
            first_found if first_found.is_provisional else self.holds.avoiding(workload, line.demand, first_found)
        )
        self._decision.steps += first_found.steps + self.holds.steps
        self.holds.steps = 0
        if self._outlook and not assignment.feasible:
            self._outlook.failed.add(line)
        return Head(queue, line, workload, line.demand, assignment)

    def _obstacle(self, head: Head) -> Waiting | None:
        if not head.assignment.feasible:
            return verdict(head.demand, head.assignment)
        return HELD if head.assignment.mode is FIT and self.holds.against(head.workload, head.assignment) else None

    def _must_wait(self, head: Head) -> bool:
        """Behind a claim it may still preempt, so that all the victims of a backlog stop together."""
        queue, workload = head.queue, head.workload
        if head.assignment.victims is None and self._is_behind_a_claim(queue, workload):
            return True
        if self._tree.stopping and head.assignment.mode is FIT and any(map(is_vacant, queue.claims.values())):
            return True  # what the first victims have freed is for the claimants
        victim = self._tree.first_victims.get(queue) if head.assignment.feasible else None
        return victim is not None and victim < (-(workload.priority or 0), *age(self._state, workload))

    def _is_behind_a_claim(self, queue: QueueState, workload: Workload) -> bool:
        priorities = (self._state.workloads[key].priority or 0 for key in queue.claims)
        return queue.is_strict and any(priority >= (workload.priority or 0) for priority in priorities)


def _fair_search(decision: Decision, workload: Workload, request: Allocation) -> Alike | None:
    queue, settings = request.queue, decision.state.configuration.fair_sharing
    if settings is None or fits(request):
        return None
    singly = (Allocation(queue, {pair: amount}) for pair, amount in request.usage.items())
    contested = tuple(pair for each in singly if not (fits(each) and is_vacant(each)) for pair in each.usage)
    need, alike = Need(queue, request.usage, decision.state, workload, contested), Alike(request, contested)
    alike.did_not_fit(queue.planned)
    victims = fair_victims(need, settings.preemption_strategies, alike)
    decision.steps += need.steps + len(queue.tree.queues)
    return alike if victims is None else None


def _turns_left(queue: QueueState) -> int:
    """A queue on its own has nobody to take turns with."""
    if len(queue.tree.queues) == 1:
        return 0
    left = TURNS
    for waitlist in queue.waitlists.values():
        left -= waitlist.parked_count
    return max(0, left)
