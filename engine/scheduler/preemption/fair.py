"""Preemption under fair sharing: take from whoever has the highest share, while that makes shares more even."""

from collections import deque
from collections.abc import Iterator, Sequence

from tidegate.engine.rules.fair_share import NO_SHARE, Share, share_of
from tidegate.engine.scheduler.preemption import victims as rules
from tidegate.engine.scheduler.preemption.victims import Need, Victim, candidates, minimise, remove, restore
from tidegate.engine.state.queues import CohortState, Holder, QueueState, QuotaScope

_Pool = dict[QueueState, deque[Holder]]


def fair_victims(need: Need, strategies: Sequence[str]) -> list[Victim] | None:
    """Whom to evict so that the need fits, or None if no allowed choice would do."""
    pool = {
        queue: holders
        for queue in need.queue.tree.queues
        if (queue is need.queue or queue.planned.borrowing(need.contested))
        and (holders := deque(candidates(need, queue)))
    }
    cells = need.queue.planned
    removed: list[Victim] = []
    # Shares are judged with the request in place, and room without it.
    cells.take(need.usage)
    for victim in _Search(need, pool).victims(strategies):
        remove(victim.holder)
        removed.append(victim)
        cells.give_back(need.usage)
        if need.fits():
            return minimise(need, removed)
        cells.take(need.usage)
    cells.give_back(need.usage)
    restore(removed)
    return None


class _Search:
    def __init__(self, need: Need, pool: _Pool) -> None:
        self._need = need
        self._pool = pool
        self._own_path: list[QuotaScope] = [need.queue, *need.queue.ancestors()]

    def victims(self, strategies: Sequence[str]) -> Iterator[Victim]:
        """The caller removes each victim before it asks for the next."""
        need, passed_over = self._need, _Pool()
        within_nominal = not need.queue.planned.borrowing(need.contested)
        while queue := self._richest(need.queue.tree.root):
            holders = self._pool[queue]
            if queue is need.queue:
                yield Victim(holders.popleft(), rules.IN_CLUSTER_QUEUE)
            elif within_nominal:
                yield Victim(holders.popleft(), rules.IN_COHORT_RECLAMATION)
            else:
                while holders and not self._passes(strategies[0], holders[0]):
                    passed_over.setdefault(queue, deque()).append(holders.popleft())
                if holders:
                    yield Victim(holders.popleft(), rules.IN_COHORT_FAIR_SHARING)

        self._pool = passed_over
        while len(strategies) > 1 and (queue := self._richest(need.queue.tree.root)):
            holder = self._pool.pop(queue)[0]
            if self._passes(strategies[1], holder):
                yield Victim(holder, rules.IN_COHORT_FAIR_SHARING)

    def _passes(self, strategy: str, holder: Holder) -> bool:
        """Compares the two children of the cohort where the preemptor's and the holder's paths meet."""
        theirs: QuotaScope = holder.queue
        while theirs.parent and theirs.parent not in self._own_path:
            theirs = theirs.parent
        ours = share_of(next(scope for scope in self._own_path if scope.parent is theirs.parent))
        if strategy == "LessThanInitialShare":
            return ours < share_of(theirs)
        remove(holder)
        final_share = share_of(theirs)
        holder.queue.planned.take(holder.usage)
        return ours <= final_share

    def _richest(self, scope: QuotaScope) -> QueueState | None:
        """Descends into the child with the highest share, among those that borrow and have a candidate left."""
        if isinstance(scope, QueueState):
            return scope if self._pool.get(scope) else None
        assert isinstance(scope, CohortState)
        best: tuple[tuple[Share, bool, bool, tuple[int, int]], QueueState] | None = None
        for child in (*scope.cohorts, *scope.queues):
            queue = self._richest(child)
            if queue and ((share := share_of(child)) != NO_SHARE or child in self._own_path):
                rank = share, child is not queue, queue is not self._need.queue, self._pool[queue][0].rank
                if best is None or rank > best[0]:
                    best = rank, queue
        return best[1] if best else None
