"""Which ready lines are sure to fail, so that their turns can pass without a try."""

import math
from collections.abc import Callable
from functools import partial
from operator import le
from typing import NamedTuple

from tidegate.engine.model.basics.quantity import CEILING
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import line_rank
from tidegate.engine.rules.usage_fairness import local_queue_usage
from tidegate.engine.scheduler.shortcuts.alike import Alike
from tidegate.engine.scheduler.shortcuts.reach import RUN_TIME, Reach, are_exact, needs_of
from tidegate.engine.scheduler.shortcuts.room import RoomTest, is_room
from tidegate.engine.scheduler.shortcuts.sleepers import fails_unnoticed, has_plain_reach, shortage
from tidegate.engine.state.backlog import Amounts, Needs, Rank
from tidegate.engine.state.queues import Allocation, Line, QueueState
from tidegate.engine.state.quota import Pair, Usage
from tidegate.engine.state.state import State
from tidegate.engine.state.waitlist import Waitlist

_SEARCHES_KEPT = 32


class HoldGap(NamedTuple):
    """What a backfill hold leaves for the lines behind it: anything for a short time, or spare quota for any time."""

    behind: Rank
    length_ms: int
    spare: list[Usage]
    """Alternatives. Each limits only the pairs that it names."""


class _Limits(NamedTuple):
    quota: list[Amounts]
    """A need must be within one of them."""
    room: RoomTest | None


FairSearch = Callable[[Workload, Allocation], Alike | None]
"""Seeks victims for a request. If it has neither room nor victims, returns the requests that would fare the same."""


class Outlook:
    """Serves one tree, while no usage changes in it."""

    def __init__(self, state: State, gap_in: Callable[[QueueState], HoldGap | None], search: FairSearch) -> None:
        self._state, self._gap_in, self._fair_search, self._reach = state, gap_in, search, Reach(state)
        self._is_fair = state.configuration.fair_sharing is not None
        self._failed_searches: dict[tuple[QueueState, int, tuple[Pair, ...]], list[Alike]] = {}
        self._gaps: dict[QueueState, HoldGap | None] = {}
        self._limits: dict[tuple[QueueState, int, bool, tuple[Pair, ...]], _Limits] = {}
        self._first_hopeful: dict[Waitlist, tuple[int, int]] = {}
        self.failed: set[Line] = set()
        """Those that were tried and had neither room nor victims."""

    def is_hopeless(self, queue: QueueState, line: Line) -> bool:
        """A line is tried at least once, which is how it gets its reason for waiting."""
        if line.failure is None:
            return False
        rank, needs = line_rank(line), needs_of(self._state, queue, line)
        if line not in self.failed and self._may_start(queue, rank, needs):
            if not (self._is_fair and self._finds_no_victims(queue, line, rank, needs)):
                return False
            self.failed.add(line)
        return True

    def pass_hopeless(self, queue: QueueState) -> None:
        """Parks the backlog's lines up to the first that may start."""
        for waitlist, position in self._hopeless_runs(queue)[0]:
            waitlist.passed = position

    def skip_idle_cycles(self, queues: list[QueueState], turns_left: Callable[[QueueState], int]) -> list[QueueState]:
        """Does what the next cycles would, while all their heads are hopeless. Returns the queues that are not done."""
        idle, awake, runs = math.inf, [], []
        for queue in queues:
            can_sleep = fails_unnoticed(queue, self._is_fair)
            if queue.is_strict:
                heads = (self._state.lines[each.first()[-1]] for each in queue.waitlists.values() if each.has_ready)
                idle = idle if idle and all(self.is_hopeless(queue, line) for line in heads) else 0
            elif idle or can_sleep:
                its_runs, has_hope = self._hopeless_runs(queue)
                if can_sleep and not has_hope:
                    _pass(queue, its_runs, math.inf)
                    del queue.tree.with_ready[queue]
                    continue
                if has_hope and idle:
                    hopeless = sum([end - waitlist.passed for waitlist, end in its_runs])
                    idle = hopeless and min(idle, hopeless, turns_left(queue))
                runs.append((queue, its_runs))
            awake.append(queue)
        # Lines of several waitlists interleave, so they cannot be skipped by a count.
        if idle == math.inf or (idle and all(len(its_runs) <= 1 for _, its_runs in runs)):
            for queue, its_runs in runs:
                _pass(queue, its_runs, idle)
        return awake

    def _finds_no_victims(self, queue: QueueState, line: Line, rank: Rank, needs: Needs) -> bool:
        """Limits are loose under fair sharing. So victims are sought, once for all the requests that fare alike."""
        preemption = queue.preemption
        depends_on_age = preemption.within_cluster_queue == "LowerOrNewerEqualPriority"
        if queue.parent is None or depends_on_age or queue.by_age or not (line.demand and are_exact(line.demand)):
            return False
        for pairs, amounts in needs:
            failed = self._failed_searches.setdefault((queue, rank[0], pairs), [])
            if any(each.includes(amounts) for each in failed[-_SEARCHES_KEPT:]):
                continue
            if self._may_start(queue, rank, [(pairs, amounts)]):
                alike = self._fair_search(line.sample, Allocation(queue, dict(zip(pairs, amounts, strict=True))))
                if alike is None:
                    return False
                failed.append(alike)
        return True

    def _hopeless_runs(self, queue: QueueState) -> tuple[list[tuple[Waitlist, int]], bool]:
        """How far each backlog is hopeless before the queue's first line that is not, and whether there is one."""
        if queue.last_preemptor and queue.last_preemptor not in queue.claims and self._waits_in_line(queue):
            return [], True  # it goes first, whatever its rank
        if len(queue.waitlists) == 1:
            (only,) = queue.waitlists.values()
            if not only.ready:
                position = self._search(queue, only)
                return [(only, position)], position < len(only.backlog)
        stops: list[tuple[float, Rank]] = []
        woken: list[tuple[float, Waitlist]] = []
        for local, waitlist in queue.waitlists.items():
            usage = local_queue_usage(self._state, local) if local and len(queue.waitlists) > 1 else 0
            if waitlist.ready:
                stops.append((usage, waitlist.ready.first()))
            if waitlist.passed < len(waitlist.backlog):
                woken.append((usage, waitlist))
                if (position := self._search(queue, waitlist)) < len(waitlist.backlog):
                    stops.append((usage, waitlist.backlog.at(position)))
        if not stops:
            return [(waitlist, len(waitlist.backlog)) for _, waitlist in woken], False
        lowest, rank = min(stops)
        return [
            (each, len(each.backlog) if usage < lowest else max(each.passed, each.backlog.count_before(rank)))
            for usage, each in woken
            if usage <= lowest
        ], True

    def _waits_in_line(self, queue: QueueState) -> bool:
        key = queue.last_preemptor
        workload = self._state.increments.get(key) or self._state.workloads.get(key)
        return workload is not None and any(workload.shape in each.ready for each in queue.waitlists.values())

    def _search(self, queue: QueueState, waitlist: Waitlist) -> int:
        length, position = self._first_hopeful.get(waitlist, (-1, -1))
        if length != len(waitlist.backlog) or position < waitlist.passed:
            position = waitlist.backlog.search(waitlist.passed, partial(self._may_start, queue))
            self._first_hopeful[waitlist] = len(waitlist.backlog), position
        return position

    def _may_start(self, queue: QueueState, rank: Rank, needs: Needs) -> bool:
        is_plain = queue.preemption.reclaim_within_cohort != "LowerPriority" and has_plain_reach(queue, self._is_fair)
        if is_plain and not (queue.by_age or self._state.nodes.sets):
            for need in needs:  # noqa: SIM110 (a generator costs more than the test)
                if shortage(queue, -rank[0], need) is None:
                    return True
            return False
        gap = None
        if queue.by_age:
            gap = self._gaps[queue] if queue in self._gaps else self._gaps.setdefault(queue, self._gap_in(queue))
            gap = gap if gap and rank > gap.behind else None
        for pairs, amounts in needs:
            key = queue, rank[0], gap is None, pairs
            limits = self._limits.get(key)
            if limits is None:
                limits = self._limits[key] = self._work_out(queue, -rank[0], pairs, gap)
            for limit in limits.quota:
                if all(map(le, amounts, limit)):
                    if limits.room is None or limits.room.passes(amounts):
                        return True
                    break
        return False

    def _work_out(self, queue: QueueState, priority: int, pairs: tuple[Pair, ...], gap: HoldGap | None) -> _Limits:
        """A limit that is shorter than a need leaves its last amounts, the room and the run time, open."""
        is_timed = bool(pairs) and pairs[-1] == RUN_TIME
        quota = pairs[:-1] if is_timed else pairs
        if quota and is_room(quota[-1]):
            quota = tuple([pair for pair in quota if not is_room(pair)])
        free, by_preempting = self._reach.limits(queue, priority, quota)
        if by_preempting and self._state.nodes.sets:
            return _Limits([free, *by_preempting], None)  # with quota free it may still preempt, for a place
        room = RoomTest.of(self._state, pairs) if self._state.nodes.sets else None
        if gap is None or not is_timed:
            return _Limits([free, *by_preempting], room)
        spare = (tuple(map(min, free, (each.get(pair, CEILING) for pair in quota))) for each in gap.spare)
        any_room = (CEILING,) * (len(pairs) - len(quota) - 1)
        return _Limits([(*free, *any_room, gap.length_ms), *spare, *by_preempting], room)


def _pass(queue: QueueState, runs: list[tuple[Waitlist, int]], most: float) -> None:
    queue.preemption_skips = 0
    for waitlist, end in runs:
        waitlist.passed = int(min(end, waitlist.passed + most))
