"""The usual case: the first flavors have room, so a scan would stop at them."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.scheduler.assignment import FIT, Assignment
from tidegate.engine.scheduler.reservation import admission_is_blocked, reserve
from tidegate.engine.scheduler.trial import fits, is_vacant
from tidegate.engine.state.demand import Demand, FirstChoice, PodSetDemand
from tidegate.engine.state.queues import QueueState, Tree


def first_choice_of(pod_sets: list[PodSetDemand]) -> FirstChoice | None:
    first = FirstChoice(tuple(pod_set.count for pod_set in pod_sets), {}, {})
    for index, pod_set in enumerate(pod_sets):
        for group_index, group in enumerate(pod_set.groups):
            option = next((option for option in group.options if not option.objection), None)
            if option is None:
                return None
            first.chosen[index, group_index] = option
            first.usage.update(group.usage_on(option, pod_set.count, first.usage))
    return first


def first_choice_if_free(queue: QueueState, demand: Demand) -> Assignment | None:
    if demand.first_choice is None:
        return None
    counts, chosen, usage = demand.first_choice
    assignment = Assignment(queue, usage, counts, FIT, 0, chosen)
    if not (is_vacant(assignment) and fits(assignment)):
        return None
    if queue.parent and usage:
        assignment.borrow_level = max([queue.planned[pair].lender(amount).height for pair, amount in usage.items()])
    if assignment.borrow_level and queue.definition.spec.flavor_fungibility.when_can_borrow != "MayStopSearch":
        return None
    return assignment


def admit_unopposed(decision: Decision, tree: Tree) -> None:
    """What the next cycles would do where one line is ready, for as long as its first flavors have room.

    An array of jobs is admitted here, and so is most work on an idle queue.
    """
    state, agenda = decision.state, decision.state.agenda
    if len(tree.with_ready) != 1 or tree.with_claims or tree.meets_holds or tree.stopping:
        return
    (queue,) = tree.with_ready
    if len(queue.waitlists) != 1 or queue.last_preemptor:
        return
    (waitlist,) = queue.waitlists.values()
    if len(waitlist.ready) + len(waitlist.backlog) - waitlist.passed != 1:
        return
    line = state.lines[waitlist.first()[-1]]
    assert line.demand is not None
    assignment = first_choice_if_free(queue, line.demand)
    while assignment and not admission_is_blocked(state):
        reserve(decision, state.waiter(line.members.first()[-1]), line.demand, assignment)
        if not line.members or agenda.due or agenda.woken or agenda.review or decision.full:
            return
        # On its own a queue cannot come to borrow, and so choose otherwise, and has no less room planned than held.
        if queue.parent or not is_vacant(assignment):
            assignment = first_choice_if_free(queue, line.demand)
