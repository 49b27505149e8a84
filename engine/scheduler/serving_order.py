"""The order in which the heads of a tree's queues are served within one cycle."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.fair_share import share_of
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.fit.flavors import Assignment
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.queues import CohortState, Line, QueueState, QuotaScope
from tidegate.engine.state.state import State


class Head(NamedTuple):
    queue: QueueState
    line: Line
    workload: Workload
    demand: Demand
    assignment: Assignment


def serving_order(state: State, heads: list[Head]) -> Iterator[Head]:
    """Under fair sharing each next head depends on what the earlier ones took, so take them one at a time."""
    if len(heads) <= 1:
        return iter(heads)
    if state.configuration.fair_sharing is None:
        return iter(sorted(heads, key=lambda head: (head.assignment.borrow_level, _seniority(state, head))))
    return _tournaments(state, heads)


def _seniority(state: State, head: Head) -> tuple[int, tuple[int, int]]:
    return -(head.workload.priority or 0), age(state, head.workload)


def _tournaments(state: State, heads: list[Head]) -> Iterator[Head]:
    waiting: dict[QuotaScope, Head] = {head.queue: head for head in heads}
    while winner := _nominee(state, heads[0].queue.tree.root, waiting):
        del waiting[winner.queue]
        yield winner


def _nominee(state: State, scope: QuotaScope, waiting: dict[QuotaScope, Head]) -> Head | None:
    """Each cohort promotes the nominee of the child that would be left with the lowest share."""
    if not isinstance(scope, CohortState):
        return waiting.get(scope)
    nominees = [(child, head) for child in (*scope.queues, *scope.cohorts) if (head := _nominee(state, child, waiting))]
    return min(nominees, key=lambda nominee: _standing(state, *nominee))[1] if nominees else None


def _standing(state: State, child: QuotaScope, head: Head) -> tuple[Any, ...]:
    usage = head.assignment.usage
    head.queue.planned.take(usage)
    standing = child.planned.borrowing(usage), share_of(child), _seniority(state, head)
    head.queue.planned.give_back(usage)
    return standing
