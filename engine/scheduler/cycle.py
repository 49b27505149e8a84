"""One scheduling cycle of one tree: the head of each queue is judged on the same snapshot, then served in turn."""

from collections.abc import Iterator

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.assignment import FIT, NO_FIT, Assignment, Head, Victim
from tidegate.engine.scheduler.backfill import HELD, Holds
from tidegate.engine.scheduler.claims import settle_claims, vacated_claims
from tidegate.engine.scheduler.fit.assign import assign, verdict
from tidegate.engine.scheduler.fit.demand import barrier, demand_of
from tidegate.engine.scheduler.fit.places import gangs_of, place_again
from tidegate.engine.scheduler.heads import SEARCH_STEPS, Heads
from tidegate.engine.scheduler.lines import keep_ready
from tidegate.engine.scheduler.placement.search import find_place, place_of
from tidegate.engine.scheduler.reservation import admission_is_blocked, pod_set_assignments, reserve
from tidegate.engine.scheduler.serving_order import serving_order
from tidegate.engine.scheduler.trial import Trial, fits, is_vacant
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.queues import Allocation, Holder, Line, Tree
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State

_BLOCKED = Waiting("Waiting", "waiting for the pods of all admitted workloads to be ready")
_KEPT = Waiting("Pending", "the free quota is kept for a workload ahead of it")
_FEW_WAITING = 8
"""A queue with more than this never preempts one workload at a time."""
_MOST_SHAPES_TRIED = 64


def run_cycle(decision: Decision, tree: Tree, finder: Heads) -> bool:
    """Returns whether anything changed, so that another cycle could end differently."""
    state, seq = decision.state, decision.state.base.seq
    # 1. While victims stop, only the queues that preempt go on.
    queues = [queue for queue in tree.with_ready if not tree.stopping or queue in tree.preempting]
    changed = settles = tree.claims_are_due and not tree.stopping
    if settles:
        # 2. A preemptor whose victims have gone is its queue's head, and is served before all others.
        with Trial() as trial:
            trial.free(*(claims := vacated_claims(tree)))
            served = {claim.queue for claim in claims}
            heads, hopeless = finder.of([queue for queue in queues if queue not in served])
        if not settle_claims(decision, tree):
            return True  # one is back in line, and competes in a new cycle
    else:
        # 3. Each head gets flavors and victims, as if it were the only one.
        heads, hopeless = finder.of(finder.skip_idle_cycles(queues))

    # 4. They are served in order. What a head that fails keeps from later ones lasts for this cycle alone.
    failed: list[tuple[Head, Waiting]] = []
    with Trial() as kept:
        for head in _judged_in_turn(decision, serving_order(state, heads), kept) if heads else ():
            holds = finder.holds if state.base.seq == seq and not settles else None
            if reason := _serve(decision, head, kept, holds, is_alone=len(heads) + len(hopeless) == 1 and not settles):
                failed.append((head, reason))

    # 5. Those that failed make way for the next in their queues.
    for head, reason in failed:
        changed |= finder.fail(head.queue, head.line, reason)
    for queue, line, _ in hopeless:
        queue.preemption_skips = 0
        changed |= finder.fail(queue, line, None)
    return changed or state.base.seq != seq


def _judged_in_turn(decision: Decision, heads: Iterator[Head], kept: Trial) -> Iterator[Head]:
    """Judges the provisional ones in full. Once that has taken long and decided something, the rest wait a cycle."""
    state, seq, until = decision.state, decision.state.base.seq, decision.all_steps + SEARCH_STEPS
    for head in heads:
        if not head.assignment.is_provisional:
            yield head
        elif decision.all_steps >= until and state.base.seq != seq:
            head.queue.tree.preempting.update(
                (each.queue, None) for each in (head, *heads) if each.assignment.is_provisional
            )
            return
        else:
            with kept.suspended():
                judged = Heads(decision, head.queue.tree).in_full(head)
            if judged:
                yield judged


def _serve(decision: Decision, head: Head, kept: Trial, holds: Holds | None, *, is_alone: bool) -> Waiting | None:
    """Returns why the head failed, if it did. `holds` is None once usage has changed."""
    queue, assignment = head.queue, head.assignment
    queue.preemption_skips = 0
    if not head.line.members:  # It was a growth, whose workload an earlier head has preempted.
        return None
    if assignment.mode is FIT:
        place_again(assignment)
        if queue.tree.meets_holds:
            with kept.suspended():  # counted as taken, kept quota would hide a hold or put off its start
                if (holds or Holds(decision.state)).against(head.workload, assignment):
                    return HELD
        _try_to_reserve(decision, head, is_alone, has_changed=holds is None)
    elif assignment.victims or (assignment.victims is not None and _holds_up_preemption(decision.state, head)):
        queue.preemption_skips = int(not _try_to_preempt(decision, head, assignment.victims))
    else:
        if assignment.victims is not None:
            kept.take(assignment)  # it only has to wait for work that is stopping already
        elif assignment.mode is not NO_FIT and queue.keeps_quota:
            kept.take(Allocation(queue, _quota_to_keep(assignment), place=None if is_alone else _place_to_keep(head)))
        return verdict(head.demand, assignment)
    return None


def _holds_up_preemption(state: State, head: Head) -> bool:
    """It fits into what a preemption leaves over. It claims that if another like it would then have to preempt."""
    if not head.queue.claims:
        return False
    with Trial() as trial:
        trial.take(head.assignment)
        return bool(assign(state, head.queue, head.workload, head.demand).victims)


def _try_to_reserve(decision: Decision, head: Head, is_alone: bool, has_changed: bool) -> None:
    state, (queue, line, workload, demand, assignment) = decision.state, head
    if not is_alone and not fits(assignment):
        if not has_changed:  # or else the next cycle judges it again
            keep_ready(state, line, _KEPT)
    elif not is_alone and not is_vacant(assignment):
        _claim(decision, head)  # an earlier head's victims leave enough for both
    elif admission_is_blocked(state, workload):
        keep_ready(state, line, _BLOCKED)
        state.agenda.blocked[queue.tree] = None
    else:
        reserve(decision, workload, demand, assignment)


def _try_to_preempt(decision: Decision, head: Head, victims: list[Victim]) -> bool:
    """Evicts the victims and claims their quota, unless an earlier head has taken either."""
    state, queue, workload, tree = decision.state, head.queue, head.workload, head.queue.tree
    if victims:
        tree.preempting[queue] = None
    if any(holder.workload.state == "Evicting" for holder, _ in victims):
        return False
    with Trial() as trial:
        trial.free(*(holder for holder, _ in victims))
        place_again(head.assignment)
        if not fits(head.assignment):
            return False
    for holder, rule in victims:
        victim, preemptor = holder.workload, f"{workload.key} of ClusterQueue {queue.name}"
        if victim.namespace != workload.namespace:  # The message ends up on the victim's objects and Events.
            preemptor = "a workload of another namespace"
        message = f"preempted by {preemptor} ({rule})"
        evicted = facts.Evicted(victim.uid, victim.attempt, "Preempted", rule, message, workload.key, queue.name)
        decision.emit(evicted, holder.key)
        state.agenda.review[holder.key] = None
        tree.preempted.add(holder.key)
        tree.stopping.add(holder.key)
        rank = -holder.priority, *age(state, victim)
        tree.first_victims[holder.queue] = min(rank, tree.first_victims.get(holder.queue, rank))
    _claim(decision, head)
    if victims and queue.pending_count <= _FEW_WAITING and _any_could_return(state, victims):
        tree.all_wait = True
    if victims:
        state.agenda.woken[queue] = None  # what the victims leave over goes to the first in line, even if it is parked
    if not queue.is_strict:
        queue.last_preemptor = workload.key
    return True


def _any_could_return(state: State, victims: list[Victim]) -> bool:
    """The oldest of a shape has the best chance. Where there are too many shapes to try, it is safe to say yes."""
    youngest_first = sorted((each for each, _ in victims), key=lambda each: age(state, each.workload), reverse=True)
    oldest = {(each.queue, each.workload.shape): each for each in youngest_first}
    return len(oldest) > _MOST_SHAPES_TRIED or any(_could_return(state, each) for each in oldest.values())


def _could_return(state: State, victim: Holder) -> bool:
    """Whether it might start again at once, and so should be back in line before more is decided."""
    line = Line(victim.workload, victim.local_queue)
    if state.configuration.fair_sharing or barrier(state, line) or victim.local_queue.queue is not victim.queue:
        return True
    return assign(state, victim.queue, victim.workload, demand_of(state, line, victim.queue)).feasible


def _claim(decision: Decision, head: Head) -> None:
    workload, pod_sets = head.workload, pod_set_assignments(head.demand, head.assignment)
    decision.emit(facts.Claimed(workload.attempt + 1, head.queue.name, pod_sets, workload.uid), workload.key)


def _place_to_keep(head: Head) -> Place | None:
    """The one that it would have with all placed work gone."""
    gangs = gangs_of(head.demand, head.assignment) if head.demand.is_placed else ()
    return place_of(find_place(gangs, "empty") or ()) if gangs and isinstance(gangs, tuple) else None


def _quota_to_keep(assignment: Assignment) -> Usage:
    kept = {}
    for pair, amount in assignment.usage.items():
        cell = assignment.queue.planned[pair]
        if not assignment.borrow_level:
            amount = min(amount, cell.nominal - cell.used)
        elif cell.borrowing_limit is not None:
            amount = min(amount, cell.nominal + cell.borrowing_limit - cell.used)
        kept[pair] = max(0, amount)
    return kept
