"""The usual case: the first flavors have room, so a scan would stop at them."""

from tidegate.engine.scheduler.assignment import FIT, Assignment
from tidegate.engine.scheduler.trial import fits, is_vacant
from tidegate.engine.state.demand import Demand, FirstChoice, PodSetDemand
from tidegate.engine.state.queues import Line, QueueState
from tidegate.engine.state.state import State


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
    if not (fits(assignment) and is_vacant(assignment)):
        return None
    if queue.parent and usage:
        assignment.borrow_level = max([queue.planned[pair].lender(amount).height for pair, amount in usage.items()])
    if assignment.borrow_level and queue.definition.spec.flavor_fungibility.when_can_borrow != "MayStopSearch":
        return None
    return assignment


def is_unopposed(state: State, queue: QueueState, line: Line) -> bool:
    """Whether the next cycles, in whichever tree, would look at nothing but this line and the free quota."""
    tree, agenda = queue.tree, state.agenda
    if agenda.due or agenda.woken or len(tree.with_ready) > 1 or tree.with_claims or tree.with_backfill:
        return False
    ready = sum(len(each.ready) + len(each.backlog) - each.passed for each in queue.waitlists.values())
    return ready == 1 and not (queue.last_preemptor or tree.stopping)
