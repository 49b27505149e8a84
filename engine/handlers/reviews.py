"""The order in which workloads are reviewed.

One command can put a whole backlog up for review, as the end of a parent of 100,000 does. What a batch has no room
for is postponed by queue. That queue's tree admits nothing until it is done, so that priority holds; the others go on.
"""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers.lifecycle import review
from tidegate.engine.protocol import events as facts

_RESUMED_AT_ONCE = 50
"""The scheduler has its turn after this many, well before a batch is full."""


def review_due(decision: Decision) -> None:
    state, agenda = decision.state, decision.state.agenda
    if agenda.postponed:
        _resume_some(decision)
    while not decision.full:
        if agenda.review:
            review(decision, agenda.review.popitem()[0])
        elif timer_is_due(decision):
            review(decision, str(state.timers.first()[-1]))
        elif not (agenda.turns and _give_turns(decision)):
            return


def timer_is_due(decision: Decision) -> bool:
    timers = decision.state.timers
    return bool(timers) and timers.first()[0] <= decision.heard_until


def postpone_reviews(decision: Decision) -> None:
    """Only those of waiting workloads. A holder's may free quota, or forbid its start."""
    state, agenda = decision.state, decision.state.agenda
    left, agenda.review = agenda.review, {}
    for key in left:
        workload = state.workloads.get(key)
        if workload and workload.state == "Pending":
            agenda.postponed.setdefault(state.queue_of(workload), {})[key] = None
        else:
            agenda.review[key] = None


def _resume_some(decision: Decision) -> None:
    """The shortest first, so that one long backlog keeps no other queue waiting."""
    agenda = decision.state.agenda
    queue = min(agenda.postponed, key=lambda queue: len(agenda.postponed[queue]))
    keys = agenda.postponed[queue]
    for _ in range(min(len(keys), _RESUMED_AT_ONCE)):
        agenda.review[keys.popitem()[0]] = None
    if not keys:
        del agenda.postponed[queue]
        agenda.turns |= agenda.postponed_turns.pop(queue, {})
        if queue:
            agenda.woken[queue] = None


def _give_turns(decision: Decision) -> bool:
    """After the reviews, so that of the members which became ready together, the first in order get them."""
    state, agenda, seq = decision.state, decision.state.agenda, decision.state.base.seq
    for uid, member in list(agenda.turns.items()):
        if decision.full:
            break
        del agenda.turns[uid]
        if (key := state.arrays.next_in_turn(member)) is None:
            continue
        if (queue := state.queue_of(state.workloads[key])) in agenda.postponed:
            agenda.postponed_turns.setdefault(queue, {})[uid] = member
        else:
            decision.emit(facts.Unthrottled(), key)
    return state.base.seq != seq
