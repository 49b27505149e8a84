"""A preemptor claims the quota that its victims free, however slowly they stop, and starts before anyone else."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidegate.engine.fold.decision import Decision
from tidegate.engine.protocol.events import Unclaimed
from tidegate.engine.protocol.records import Workload
from tidegate.engine.rules.ordering import age
from tidegate.engine.scheduler.fit.assign import assign
from tidegate.engine.scheduler.fit.demand import barrier, demand_of
from tidegate.engine.scheduler.fit.flavors import FIT
from tidegate.engine.scheduler.reservation import admission_is_blocked, reserve
from tidegate.engine.state.queues import Line, QueueState, Tree


@contextmanager
def ripe_claims_lifted(tree: Tree) -> Iterator[set[QueueState]]:
    """Plans as if claims whose victims have gone were not there, and yields the queues that have them."""
    claims = [(queue, usage) for queue in tree.with_claims for usage in queue.claims.values()]
    ripe = [(queue, usage) for queue, usage in claims if queue.held.have_room(usage)]
    for queue, usage in ripe:
        queue.planned.give_back(usage)
    yield {queue for queue, _ in ripe}
    for queue, usage in ripe:
        queue.planned.take(usage)


def settle_claims(decision: Decision, tree: Tree) -> bool:
    """Returns whether every claimant has either started or kept its claim."""
    state = decision.state
    tree.claims_are_due = False
    claimants = [(state.workloads[key], queue) for queue in tree.with_claims for key in queue.claims]
    claimants.sort(key=lambda claimant: (-(claimant[0].priority or 0), age(state, claimant[0])))
    for workload, queue in claimants:
        _settle(decision, workload, queue)
    return all(workload.claim or workload.admission for workload, _ in claimants)


def _settle(decision: Decision, workload: Workload, queue: QueueState) -> None:
    """Starts the workload if it fits, lets it wait if it will, and otherwise sends it back to its line."""
    state, key = decision.state, workload.key
    line = Line(workload, state.local_queues[workload.namespace, workload.queue])
    if barrier(state, line) or line.local_queue.queue is not queue:
        decision.emit(Unclaimed(), key)
        return
    demand, claimed = demand_of(state, line, queue), queue.claims[key]
    queue.planned.give_back(claimed)
    assignment = assign(state, queue, workload, demand)
    still_to_come = queue.planned.have_room(claimed) and not queue.held.have_room(claimed)
    queue.planned.take(claimed)

    # Fewer pods than it has claimed may fit already, but an admission never grows.
    shrunk = workload.claim is not None and sum(assignment.counts) < sum(each.count for each in workload.claim.pod_sets)
    if assignment.mode is FIT and not (shrunk and still_to_come):
        if admission_is_blocked(state):
            state.agenda.blocked[queue.tree] = None
        else:
            reserve(decision, queue, workload, demand, assignment)
            if state.holders[key].usage != claimed:
                state.agenda.woken[queue] = None
    elif not still_to_come:
        decision.emit(Unclaimed(), key)
