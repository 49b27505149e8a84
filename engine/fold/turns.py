"""Who has a turn in an array that limits how many members run at once.

Only a member with a turn is in line, so the scheduler needs to know nothing of the limit. The member keeps its turn
through retries and preemption, until it ends or has to wait for something else.
"""

from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.keyed_heap import KeyedHeap
from tidegate.engine.state.state import State


def settle_turn(workload: Workload) -> None:
    """Call after a change to a member. A few that ran out of time must not hold up all the rest."""
    if workload.state != "Pending":
        workload.is_throttled = False
    elif workload.array and workload.array.max_running and not _could_start(workload):
        workload.is_throttled = True


def _could_start(workload: Workload) -> bool:
    return workload.active and not workload.gates and not workload.after


def count_turn(state: State, key: str, workload: Workload, sign: int) -> None:
    """Enters a member in the indexes of turns, or takes it out. The next in turn is reviewed if one is free."""
    member, index = workload.array, state.arrays
    if not (member and member.max_running) or workload.outcome:
        return
    uid = member.uid
    if not workload.is_throttled:
        index.turns_taken[uid] += sign
        if not index.turns_taken[uid]:
            del index.turns_taken[uid]
    elif _could_start(workload) and sign > 0:
        index.awaiting_turn.setdefault(uid, KeyedHeap()).push((-(workload.priority or 0), workload.seq, key))
    elif _could_start(workload):
        index.awaiting_turn[uid].discard(key)
        if not index.awaiting_turn[uid]:
            del index.awaiting_turn[uid]
    if next_key := index.next_in_turn(member):
        state.agenda.review[next_key] = None
