"""The order in which the heads of a tree's queues are served within one cycle."""

from collections.abc import Iterator
from typing import Any

from tidegate.engine.rules.fair_share import share_of
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.assignment import Head
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.queues import QuotaScope
from tidegate.engine.state.state import State


def serving_order(state: State, heads: list[Head]) -> Iterator[Head]:
    """Under fair sharing each next head depends on what the earlier ones took, so take them one at a time."""
    if len(heads) <= 1:
        return iter(heads)
    if state.configuration.fair_sharing is None:
        return iter(sorted(heads, key=lambda head: (head.assignment.borrow_level, _seniority(state, head))))
    return _Tournament(state, heads).winners()


def _seniority(state: State, head: Head) -> tuple[int, tuple[int, int]]:
    return -(head.workload.priority or 0), age(state, head.workload)


class _Tournament:
    """Each cohort promotes the nominee of the child that would be left with the lowest share."""

    def __init__(self, state: State, heads: list[Head]) -> None:
        self._state = state
        self._waiting: dict[QuotaScope, Head] = {head.queue: head for head in heads}
        self._root = heads[0].queue.tree.root
        self._children: dict[QuotaScope, dict[QuotaScope, None]] = {}
        self._entries: dict[QuotaScope, tuple[tuple[Any, ...], Head] | None] = {}
        """Each scope's nominee and its standing, until usage changes beneath it."""
        for head in heads:
            child: QuotaScope = head.queue
            while child.parent:
                self._children.setdefault(child.parent, {})[child] = None
                child = child.parent

    def winners(self) -> Iterator[Head]:
        feasible = sum(head.assignment.feasible for head in self._waiting.values())
        while feasible and (winner := self._nominee(self._root)):
            del self._waiting[winner.queue]
            feasible -= winner.assignment.feasible
            yield winner
            for queue in {winner.queue, *(holder.queue for holder, _ in winner.assignment.victims or ())}:
                for scope in (queue, *queue.ancestors()):
                    self._entries.pop(scope, None)
        yield from self._waiting.values()  # they fail in any order

    def _nominee(self, scope: QuotaScope) -> Head | None:
        if scope not in self._children:
            return self._waiting.get(scope)
        entries = [entry for child in self._children[scope] if (entry := self._entry(child))]
        return min(entries)[1] if entries else None

    def _entry(self, child: QuotaScope) -> tuple[tuple[Any, ...], Head] | None:
        if child not in self._entries or not self._state.shortcuts:
            head = self._nominee(child)
            self._entries[child] = (self._standing(child, head), head) if head else None
        return self._entries[child]

    def _standing(self, child: QuotaScope, head: Head) -> tuple[Any, ...]:
        with Trial() as trial:
            trial.take(head.assignment)
            return child.planned.borrowing(head.assignment.usage), share_of(child), _seniority(self._state, head)
