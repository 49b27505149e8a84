"""Parked lines that lack the same thing share a shelf, so that a wake-up asks about it once instead of trying each.

Without shelves, a backlog of ten thousand different sizes would cost ten thousand attempts for every finish.
"""

from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import line_rank
from tidegate.engine.scheduler.preemption.victims import Need, candidates
from tidegate.engine.scheduler.shortcuts.prospects import beyond_own_victims, reclaimable
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.queues import Line, QueueState, Shelf, Shortfall
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.state import State

_PARKED_IN_A_COHORT = 32
"""In a cohort, even a hopeless attempt takes its queue's turn in a cycle, and so can decide who gets contested quota.
Up to this many lines therefore take their turns, as in Kueue."""

_SIGNIFICANT_BITS = 3


def note_shortfall(state: State, queue: QueueState, line: Line) -> None:
    """For a line that has just failed."""
    assert line.demand is not None
    line.shortfall = _shortfall(state, queue, _first(state, line), line.demand)


def is_still_short(state: State, queue: QueueState, line: Line) -> bool:
    """Whether an attempt is sure to fail as the last one did."""
    if line.shortfall is None:
        return False
    workload = _first(state, line)
    for pair, amount in line.shortfall:  # noqa: SIM110 (a generator costs more than the test)
        if _is_within_reach(state, queue, workload, pair, amount):
            return False
    return True


def shelve(state: State, queue: QueueState, line: Line) -> bool:
    """Takes a ready line that has failed. Returns False, and leaves it, unless it is sure to fail again."""
    assert line.filed is not None
    takes_turns = queue.parent is not None and len(queue.parked) < _PARKED_IN_A_COHORT
    if line.shortfall is None or takes_turns or queue.last_preemptor in line.members:
        return False
    key = line.filed[1], line.sample.priority, line.shortfall
    line.take_out()
    shelf = line.shelf = queue.shelves.get(key) or queue.shelves.setdefault(key, Shelf(key))
    shelf.lines.push(line_rank(line))
    return True


def lines_with_a_chance(state: State, queue: QueueState) -> list[Line]:
    """The first line of each open shelf, in order. A shelf whose shortfall is still there closes until a wake-up."""
    firsts = []
    for key, shelf in list(queue.open_shelves.items()):
        line = state.lines[shelf.lines.first()[-1]]
        if is_still_short(state, queue, line):
            del queue.open_shelves[key]
        else:
            firsts.append(line)
    return sorted(firsts, key=line_rank)


def _first(state: State, line: Line) -> Workload:
    return state.workloads[line.members.first()[-1]]


def _shortfall(state: State, queue: QueueState, workload: Workload, demand: Demand) -> Shortfall | None:
    """For the first resource group that no flavor can serve, an amount that is out of reach on each flavor."""
    if demand.objection:
        return ()
    for pod_set in demand.pod_sets:
        count = min(pod_set.count, pod_set.min_count or pod_set.count)
        for group in pod_set.groups:
            shortfall = []
            for option in (option for option in group.options if not option.objection):
                # Rounded down where that is out of reach too, so that similar sizes share a shelf.
                amounts = (
                    ((option.name, resource), amount)
                    for resource, per_pod in group.per_pod.items()
                    for amount in (_rounded_down(per_pod * count), per_pod * count)
                )
                short = next((each for each in amounts if not _is_within_reach(state, queue, workload, *each)), None)
                if short is None:
                    break
                shortfall.append(short)
            else:
                return tuple(shortfall)
    return None


def _rounded_down(amount: int) -> int:
    dropped = max(0, amount.bit_length() - _SIGNIFICANT_BITS)
    return amount >> dropped << dropped


def _is_within_reach(state: State, queue: QueueState, workload: Workload, pair: Pair, amount: int) -> bool:
    """False only if neither free quota nor any preemption could give the workload this amount."""
    cell = queue.planned[pair]
    if amount > cell.capacity:
        return False
    if amount <= (free := cell.available()):
        return True
    room = max(0, free, reclaimable(state, queue, pair))
    if amount <= room:
        return True
    if beyond_own_victims(queue, workload.priority or 0, pair, amount) > room:
        return False
    for holder in candidates(Need(state, workload, queue, {}, (pair,)), queue):
        if (room := room + holder.usage.get(pair, 0)) >= amount:
            return True
    return False
