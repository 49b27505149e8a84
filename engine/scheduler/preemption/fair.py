"""Preemption under fair sharing: take from whoever has the highest share, while that makes shares more even."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tidegate.engine.rules.fair_share import NO_SHARE, Share, share_of
from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.preemption import victims as rules
from tidegate.engine.scheduler.preemption.removal import Removal
from tidegate.engine.scheduler.preemption.victims import Need, candidates
from tidegate.engine.scheduler.shortcuts.alike import Alike
from tidegate.engine.scheduler.shortcuts.holder_sums import held_by_each
from tidegate.engine.scheduler.trial import Trial
from tidegate.engine.state.queues import Allocation, Holder, QueueState, QuotaScope

_Standing = tuple[Share, bool, bool, tuple[int, int]]


def fair_victims(need: Need, strategies: Sequence[str], alike: Alike | None = None) -> list[Victim] | None:
    """Whom to evict so that the need fits, or None if no allowed choice would do."""
    with Trial() as trial:
        removal = Removal(trial, need)
        with Trial() as granted:
            # Shares are judged with the request in place, and room without it.
            granted.take(need)
            for victim in _Search(need, alike).victims(strategies):
                with granted.suspended():
                    if removal.makes_room(victim):
                        return removal.needed()
                    if alike:
                        alike.did_not_fit(need.queue.planned)
        return removal.needed() if removal.has_made_room() else None


class _Search:
    def __init__(self, need: Need, alike: Alike | None) -> None:
        self._need, self._alike = need, alike
        self._own_path: list[QuotaScope] = [need.queue, *need.queue.ancestors()]
        self._next: dict[QuotaScope, Holder] = {}
        """Each queue's next candidate, while it has one."""
        self._rest: dict[QueueState, Iterator[Holder]] = {}
        self._children: dict[QuotaScope, dict[QuotaScope, None]] = {}
        """The part of the tree that leads to candidates."""
        self._standings: dict[QuotaScope, tuple[_Standing, QueueState] | None] = {}
        """Each scope's, until something changes beneath it."""
        for queue in need.queue.tree.queues:
            if queue is need.queue or queue.planned.borrowing(need.contested):
                self._rest[queue] = candidates(need, queue)
                self._move_on(queue)
                child: QuotaScope = queue
                while child.parent and queue in self._next:
                    self._children.setdefault(child.parent, {})[child] = None
                    child = child.parent

    def victims(self, strategies: Sequence[str]) -> Iterator[Victim]:
        """The caller removes each victim before it asks for the next."""
        need, passed_over = self._need, dict[QuotaScope, Holder]()
        within_nominal = not need.queue.planned.borrowing(need.contested)
        if need.state.shortcuts and not (within_nominal or need.queue in self._next) and self._outranks_every_rival():
            return
        while queue := self._richest(need.queue.tree.root):
            if queue is need.queue:
                yield Victim(self._next[queue], rules.IN_CLUSTER_QUEUE)
            elif within_nominal:
                yield Victim(self._next[queue], rules.IN_COHORT_RECLAMATION)
            elif holder := self._first_that_passes(strategies[0], queue, passed_over):
                yield Victim(holder, rules.IN_COHORT_FAIR_SHARING)
            self._move_on(queue)

        # The second strategy gets one try in each queue.
        self._next, self._rest, self._standings = passed_over, {}, {}
        while len(strategies) > 1 and (queue := self._richest(need.queue.tree.root)):
            if self._passes(strategies[1], self._next[queue]):
                yield Victim(self._next[queue], rules.IN_COHORT_FAIR_SHARING)
            self._move_on(queue)

    def _outranks_every_rival(self) -> bool:
        """Then no strategy lets it evict from another queue, in whatever order they are asked."""
        for side, cohort in pairwise(self._own_path):
            ours = share_of(side)
            for rival in self._children.get(cohort, ()):
                if rival is side or (theirs := share_of(rival)) == NO_SHARE:
                    continue
                if ours < theirs or (ours == theirs and self._could_spare_one(rival)):
                    return False
                if self._alike:
                    self._alike.compared(side, ours, theirs)
        return True

    def _could_spare_one(self, scope: QuotaScope) -> bool:
        if isinstance(scope, QueueState):
            return self._passes("LessThanOrEqualToFinalShare", Allocation(scope, held_by_each(scope)))
        return any(map(self._could_spare_one, self._children[scope]))

    def _move_on(self, queue: QueueState) -> None:
        if queue in self._rest and (holder := next(self._rest[queue], None)):
            self._next[queue] = holder
        else:
            self._next.pop(queue, None)
        scope: QuotaScope | None = queue
        while scope and self._standings:
            self._standings.pop(scope, None)
            scope = scope.parent

    def _first_that_passes(
        self, strategy: str, queue: QueueState, passed_over: dict[QuotaScope, Holder]
    ) -> Holder | None:
        first = self._next[queue]
        # If not even a holder smaller than all would pass, none does.
        if self._need.state.shortcuts and not self._passes(strategy, Allocation(queue, held_by_each(queue))):
            passed_over.setdefault(queue, first)
            del self._rest[queue]
            return None
        if self._passes(strategy, first):
            return first
        passed_over.setdefault(queue, first)
        return next((holder for holder in self._rest[queue] if self._passes(strategy, holder)), None)

    def _passes(self, strategy: str, holder: Allocation) -> bool:
        """Compares the two children of the cohort where the preemptor's and the holder's paths meet."""
        self._need.steps += 1
        theirs: QuotaScope = holder.queue
        while theirs.parent and theirs.parent not in self._own_path:
            theirs = theirs.parent
        assert theirs.parent is not None
        side = self._own_path[self._own_path.index(theirs.parent) - 1]
        with Trial() as trial:
            if strategy != "LessThanInitialShare":
                trial.free(holder)
            their_share = share_of(theirs)
        our_share = share_of(side)
        if self._alike:
            self._alike.compared(side, our_share, their_share)
        return our_share < their_share if strategy == "LessThanInitialShare" else our_share <= their_share

    def _richest(self, scope: QuotaScope) -> QueueState | None:
        """Descends into the child with the highest share, among those that borrow and have a candidate left."""
        if isinstance(scope, QueueState):
            return scope if scope in self._next else None
        standings = [standing for child in self._children.get(scope, ()) if (standing := self._standing(child))]
        if self._alike and len(standings) > 1 and scope in self._own_path:
            side = self._own_path[self._own_path.index(scope) - 1]
            if ours := self._standings.get(side):
                self._alike.compared(side, ours[0][0], max(each for each in standings if each is not ours)[0][0])
        return max(standings)[1] if standings else None

    def _standing(self, child: QuotaScope) -> tuple[_Standing, QueueState] | None:
        if child not in self._standings or not self._need.state.shortcuts:
            self._standings[child] = None
            queue = self._richest(child)
            if queue and ((share := share_of(child)) != NO_SHARE or child in self._own_path):
                standing = share, child is not queue, queue is not self._need.queue, self._next[queue].rank
                self._standings[child] = standing, queue
        return self._standings[child]
