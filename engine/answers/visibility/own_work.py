"""`explain` and `history` for someone who may see the workload's namespace, and no other."""

import heapq
from collections.abc import Iterable

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.base import objects_of
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.forecast import MAX_WAITING, Bearing, bearing_on
from tidegate.engine.answers.explain.in_line import Backlog, place_in_line
from tidegate.engine.answers.explain.parents import ancestors
from tidegate.engine.answers.explain.stages import explain, explain_finished
from tidegate.engine.answers.history import Life, history
from tidegate.engine.answers.visibility.disguise import Disguise
from tidegate.engine.protocol.events import Event, Evicted
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.fit.demand import barrier
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.state import State

_FEWEST_LINES_EACH = 8


def explain_own(state: State, key: str, now: int) -> Explanation:
    workload = state.workloads[key]
    disguise, queue = Disguise(state, workload.namespace), state.queue_of(workload)
    trees = {each.tree for each in (queue, *(local.queue for local in disguise.local_queues)) if each}
    bearing = bearing_on(state, workload, queue) if queue and not workload.outcome else Bearing({key}, set(), True)
    line = state.lines.get((waiter := state.waiter(key)).shape)
    is_in_line = line is not None and key in line.members and not barrier(state, line)
    place = place_in_line(state, queue, waiter) if queue and is_in_line else None

    keys = {key, *(bearing.keys if bearing.is_whole else _foremost(state, bearing.keys)), *_kin(state, workload)}
    keys |= {place.behind} if place and place.behind else set()
    objects = state.objects if bearing.trees is None else objects_of(state, trees | bearing.trees)
    oldest_first = sorted((state.workloads[each] for each in keys), key=lambda each: (not each.holds_quota, each.seq))
    seen = disguise.copy(oldest_first, objects.values(), now)
    place = place and replace(place, behind=place.behind and disguise.key(place.behind))
    return explain(seen, key, now, Backlog(place, bearing.is_whole))


def _foremost(state: State, keys: set[str]) -> list[str]:
    """Bounds the copy where no two workloads are alike: of those in line, it keeps each queue's first."""
    kept, in_line = [], dict[QueueState | None, list[Workload]]()
    for key in keys:
        workload = state.workloads[key]
        if workload.state == "Pending" and key not in state.sidelined:
            in_line.setdefault(state.queue_of(workload), []).append(workload)
        else:
            kept.append(key)
    for waiting in in_line.values():
        count = max(_FEWEST_LINES_EACH, MAX_WAITING // len(in_line))
        first = heapq.nsmallest(count, waiting, key=lambda each: (-(each.priority or 0), age(state, each)))
        kept += [each.key for each in first]
    return kept


def _kin(state: State, workload: Workload) -> set[str]:
    """The work that it comes after, and the members of its array with which it takes turns."""
    keys = {workload.key, *(each.key for each in ancestors(state, workload))}
    if workload.is_throttled and workload.array:
        keys |= {each.key for each in state.members_of(state.base.arrays[workload.array.uid]) if not each.outcome}
    return keys


def own_history(state: State, beginning: Workload, events: Iterable[Event]) -> Life:
    """`beginning` is the record as it was before the events."""
    disguise = Disguise(state, beginning.namespace)
    told = (
        replace(each, fact=disguise.eviction(each.fact)) if isinstance(each.fact, Evicted) else each for each in events
    )
    life = history(beginning.key, told, disguise.workload(beginning))[-1]
    life.is_complete = not beginning.attempt
    return life


def explain_gone(workload: Workload, life: Life, now: int) -> Explanation:
    """For a workload that the state no longer has, from its last record and its `own_history`."""
    answer = Explanation(workload.namespace, workload.name, "Finished")
    answer.cluster_queue = life.attempts[-1].cluster_queue if life.attempts else None
    when = words.ago(now - life.deleted_at) if life.deleted_at else ""
    if workload.outcome:
        explain_finished(answer, workload, now)
        answer.add("Deleted", when or "its record has expired")
        return answer
    last = life.attempts[-1] if life.attempts else None
    held = last is not None and last.ended_at == life.deleted_at
    answer.conclude("Finished", f"was deleted {when}, while it {'had quota' if held else 'waited'}")
    answer.add("Ran", f"{words.counted(len(life.attempts), 'attempt')}: see its history" if last else "never")
    return answer
