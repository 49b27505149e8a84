"""One scheduling cycle of one tree: the head of each queue is judged on the same snapshot, then served in turn."""

from collections.abc import Container

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.rules.budgets import spent_budget
from tidegate.engine.rules.ordering import head_of
from tidegate.engine.scheduler.backfill import clear_of_holds, hold_against
from tidegate.engine.scheduler.claims import ripe_claims_lifted, settle_claims
from tidegate.engine.scheduler.fit.assign import assign, first_choice_if_free, pod_set_assignments, verdict
from tidegate.engine.scheduler.fit.flavors import FIT, NO_FIT, Assignment
from tidegate.engine.scheduler.lines import park, set_verdict, unshelve
from tidegate.engine.scheduler.preemption.victims import Victim, remove, restore
from tidegate.engine.scheduler.reservation import admission_is_blocked, reserve
from tidegate.engine.scheduler.serving_order import Head, serving_order
from tidegate.engine.scheduler.shortcuts.prospects import fails_unnoticed
from tidegate.engine.scheduler.shortcuts.shelves import is_still_short, note_shortfall
from tidegate.engine.state.queues import Line, QueueState, Tree
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State

_BLOCKED = Waiting("Waiting", "waiting for the pods of all admitted workloads to be ready")
_KEPT = Waiting("Pending", "the free quota is kept for a workload ahead of it")


def run_cycle(decision: Decision, tree: Tree) -> bool:
    """Returns whether anything changed, so that another cycle could end differently."""
    state = decision.state
    changed = tree.claims_are_due
    if tree.claims_are_due:
        # Preemptors are the heads of their queues, and are served first.
        with ripe_claims_lifted(tree) as their_queues:
            heads = _heads(state, tree, their_queues)
        if not settle_claims(decision, tree):
            return True  # one is back in line, and competes in a new cycle
    else:
        heads = _heads(state, tree)
    contested = changed or len(heads) > 1
    kept: list[tuple[QueueState, Usage]] = []
    failed: list[tuple[Head, Waiting]] = []
    for head in serving_order(state, heads):
        queue, assignment = head.queue, head.assignment
        queue.preemption_skips = 0
        if assignment.mode is FIT and (hold := hold_against(state, queue, head.workload, assignment, kept)):
            failed.append((head, hold.waiting))
        elif assignment.mode is FIT:
            changed |= _try_to_reserve(decision, head, contested)
        elif assignment.victims:
            queue.preemption_skips = int(not _try_to_preempt(decision, head, assignment.victims))
            changed |= not queue.preemption_skips
        else:
            if assignment.mode is not NO_FIT and (usage := _capacity_to_keep(queue, assignment)):
                queue.planned.take(usage)
                kept.append((queue, usage))
            failed.append((head, verdict(head.demand, assignment)))
    for queue, usage in kept:
        queue.planned.give_back(usage)
    for head, reason in failed:
        set_verdict(state, head.line, reason)
        # Under StrictFIFO the head stays, and blocks its queue.
        if head.queue.definition.spec.queueing_strategy != "StrictFIFO":
            head.line.refusal = reason
            note_shortfall(state, head.queue, head.line)
            park(state, head.queue, head.line)
            changed = True
    return changed


def _heads(state: State, tree: Tree, left_out: Container[QueueState] = ()) -> list[Head]:
    heads: list[Head] = []
    hopeless: list[tuple[QueueState, Line, Workload]] = []
    for queue in list(tree.with_ready):
        found = _head_within_budget(state, queue)
        if found is None:
            del tree.with_ready[queue]
            continue
        line, workload = found
        if queue.claims and (queue in left_out or _is_behind_a_preemptor(state, queue, workload)):
            continue
        if is_still_short(state, queue, line):
            hopeless.append((queue, line, workload))
        else:
            heads.append(_judged(state, queue, line, workload))
    # A hopeless head uses up its queue's turn. It is tried only if its failure can affect another head.
    has_rivals = bool(heads)
    for queue, line, workload in hopeless:
        if has_rivals and not fails_unnoticed(state, queue):
            heads.append(_judged(state, queue, line, workload))
        else:
            queue.preemption_skips = 0
            if line.refusal and line.verdict is not line.refusal:
                set_verdict(state, line, line.refusal)
            park(state, queue, line)
            state.agenda.due[tree] = None
    return heads


def _judged(state: State, queue: QueueState, line: Line, workload: Workload) -> Head:
    assert line.demand is not None
    assignment = clear_of_holds(state, queue, workload, line.demand, assign(state, queue, workload, line.demand))
    return Head(queue, line, workload, line.demand, assignment)


def _head_within_budget(state: State, queue: QueueState) -> tuple[Line, Workload] | None:
    while True:
        if queue.open_shelves:
            unshelve(state, queue)
        if not queue.ready:
            return None
        line, workload = head_of(state, queue)
        has_budget = queue.options.budget or line.local_queue.options.budget
        if not has_budget or (balance := spent_budget(state, queue, line)) is None:
            return line, workload
        set_verdict(state, line, balance.waiting)
        line.shortfall = None
        park(state, queue, line)
        state.agenda.wake_at(queue, balance.renews_at)


def _is_behind_a_preemptor(state: State, queue: QueueState, workload: Workload) -> bool:
    return queue.definition.spec.queueing_strategy == "StrictFIFO" and any(
        (state.workloads[key].priority or 0) >= (workload.priority or 0) for key in queue.claims
    )


def _try_to_reserve(decision: Decision, head: Head, contested: bool) -> bool:
    queue, usage = head.queue, head.assignment.usage
    if contested and not queue.planned.have_room(usage):
        set_verdict(decision.state, head.line, _KEPT)
        return False
    if contested and not queue.held.have_room(usage):
        _claim(decision, head)  # an earlier head's victims leave enough for both
        return True
    if admission_is_blocked(decision.state):
        set_verdict(decision.state, head.line, _BLOCKED)
        decision.state.agenda.blocked[queue.tree] = None
        return False
    reserve(decision, queue, head.workload, head.demand, head.assignment)
    if not contested and _is_unopposed(decision.state, queue, head.line):
        _reserve_for_those_behind(decision, head)
    return True


def _is_unopposed(state: State, queue: QueueState, line: Line) -> bool:
    """Whether the next cycles, in whichever tree, would look at nothing but this line and the free quota."""
    tree = queue.tree
    if state.agenda.due or state.agenda.woken or len(tree.with_ready) > 1 or tree.with_claims or tree.with_backfill:
        return False
    has_budget = queue.options.budget or line.local_queue.options.budget
    return not (has_budget or queue.last_preemptor or queue.open_shelves) and sum(map(len, queue.ready.values())) == 1


def _reserve_for_those_behind(decision: Decision, head: Head) -> None:
    """What those cycles would do, for as long as the line's workloads fit. An array of jobs is admitted here."""
    state, (queue, line, _, demand, _) = decision.state, head
    assignment = first_choice_if_free(queue, demand)
    while assignment and line.members and not (decision.full or state.agenda.review or admission_is_blocked(state)):
        reserve(decision, queue, state.workloads[line.members.first()[-1]], demand, assignment)
        # On its own a queue cannot come to borrow, and so choose otherwise, and has no less room planned than held.
        if queue.parent or not queue.held.have_room(assignment.usage):
            assignment = first_choice_if_free(queue, demand)


def _try_to_preempt(decision: Decision, head: Head, victims: list[Victim]) -> bool:
    """Evicts the victims and claims their quota, unless an earlier head has taken either."""
    queue, workload = head.queue, head.workload
    if any(victim.holder.workload.state == "Evicting" for victim in victims):
        return False
    for victim in victims:
        remove(victim.holder)
    fits = queue.planned.have_room(head.assignment.usage)
    restore(victims)
    if not fits:
        return False
    for holder, rule in victims:
        message = f"preempted by {workload.key} of ClusterQueue {queue.name} ({rule})"
        victim_of = holder.workload.uid, holder.workload.attempt
        decision.emit(facts.Evicted(*victim_of, "Preempted", rule, message, workload.key, queue.name), holder.key)
        decision.state.agenda.review[holder.key] = None
        queue.tree.preempted.add(holder.key)
        queue.tree.stopping.add(holder.key)
    _claim(decision, head)
    if queue.definition.spec.queueing_strategy != "StrictFIFO":
        queue.last_preemptor = workload.key
    return True


def _claim(decision: Decision, head: Head) -> None:
    workload, pod_sets = head.workload, pod_set_assignments(head.demand, head.assignment)
    decision.emit(facts.Claimed(workload.attempt + 1, head.queue.name, pod_sets, workload.uid), workload.key)


def _capacity_to_keep(queue: QueueState, assignment: Assignment) -> Usage:
    """A head that is short of quota keeps later heads from taking what it has, unless it could reclaim that."""
    if assignment.victims is not None:
        return assignment.usage
    if queue.parent is None or queue.definition.spec.preemption.reclaim_within_cohort == "Any":
        return {}
    kept = {}
    for pair, amount in assignment.usage.items():
        cell = queue.planned[pair]
        if not assignment.borrow_level:
            amount = min(amount, cell.nominal - cell.used)
        elif cell.borrowing_limit is not None:
            amount = min(amount, cell.nominal + cell.borrowing_limit - cell.used)
        kept[pair] = max(0, amount)
    return kept
