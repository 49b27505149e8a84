"""A preemptor claims the quota that its victims free, however slowly they stop, and starts before anyone else."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol.events import Unclaimed
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.assignment import FIT
from tidegate.engine.scheduler.fit.assign import assign
from tidegate.engine.scheduler.fit.demand import barrier, demand_of
from tidegate.engine.scheduler.reservation import admission_is_blocked, reserve
from tidegate.engine.scheduler.shortcuts.reach import is_shut_out
from tidegate.engine.scheduler.trial import Trial, fits, is_vacant
from tidegate.engine.state.queues import Allocation, Line, QueueState, Tree

_STEPS_PER_CLAIM = 5


def vacated_claims(tree: Tree) -> list[Allocation]:
    """Those whose victims have gone."""
    return [claim for queue in tree.with_claims for claim in queue.claims.values() if is_vacant(claim)]


def settle_claims(decision: Decision, tree: Tree) -> bool:
    """Returns whether every claimant has either started or kept its claim.

    Its steps count, but do not interrupt it: a pass that began again each time would never reach the last claim.
    """
    state = decision.state
    tree.claims_are_due = False
    claimants = [(state.waiter(key), queue) for queue in tree.with_claims for key in queue.claims]
    claimants.sort(key=lambda claimant: (-(claimant[0].priority or 0), age(state, claimant[0])))
    held_up: set[QueueState] = set()
    for workload, queue in claimants:
        if decision.full:
            tree.claims_are_due = True
            return False
        _settle(decision, workload, queue, may_start=queue not in held_up)
        if workload.key in queue.claims and queue.is_strict:
            held_up.add(queue)
    settled = (state.waiter(workload.key) for workload, _ in claimants)
    return all(each.claim or each.admission for each in settled)


def _settle(decision: Decision, workload: Workload, queue: QueueState, *, may_start: bool) -> None:
    """Starts the workload if it fits, lets it wait if it will, and otherwise sends it back to its line."""
    state, key = decision.state, workload.key
    decision.steps += _STEPS_PER_CLAIM
    line = Line(workload, state.local_queues[workload.namespace, workload.queue])
    if barrier(state, line) or line.local_queue.queue is not queue:
        decision.emit(Unclaimed(), key)
        return
    demand, claim = demand_of(state, line, queue), queue.claims[key]
    with Trial() as trial:
        trial.free(claim)
        still_to_come = fits(claim) and not is_vacant(claim)
        if still_to_come and state.shortcuts and is_shut_out(queue, demand):
            return
        assignment = assign(state, queue, workload, demand)
    decision.steps += assignment.steps

    # Fewer pods than it has claimed may fit already, but an admission never grows.
    shrunk = workload.claim is not None and sum(assignment.counts) < sum(each.count for each in workload.claim.pod_sets)
    if assignment.mode is not FIT or (shrunk and still_to_come):
        if not still_to_come:
            decision.emit(Unclaimed(), key)
    elif admission_is_blocked(state, workload):
        state.agenda.blocked[queue.tree] = None
    elif may_start:
        reserve(decision, workload, demand, assignment)
        if state.holders[key].usage != claim.usage:
            state.agenda.woken[queue] = None
        if claim.place and state.holders[key].place != claim.place:
            state.agenda.roomier.update(claim.place.node_sets())
