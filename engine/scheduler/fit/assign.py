"""One try at admitting a workload: every flavor, then fewer pods. It changes nothing."""

from functools import lru_cache

from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.protocol.records import PodSetAssignment, Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.scheduler.fit.flavors import FIT, NO_FIT, Assignment, FlavorScan, Refusal, Slot
from tidegate.engine.state.demand import Demand
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.state import State


def assign(state: State, queue: QueueState, workload: Workload, demand: Demand) -> Assignment:
    """A scan may stop early at a flavor on which the whole request then finds no victims; the next goes on after it."""
    if assignment := first_choice_if_free(queue, demand):
        return assignment
    counts = [pod_set.count for pod_set in demand.pod_sets]
    if demand.objection:
        return Assignment(counts, NO_FIT)
    scan = FlavorScan(state, queue, workload, demand)
    starts: list[dict[Slot, int]] = [{}]
    refusals: list[Refusal] = []
    while True:
        full = scan.assign(counts, starts[-1])
        if full.feasible:
            return full
        if partial := _fewer_pods(scan, demand, counts, starts[-1]):
            return partial
        refusals += full.refusals
        if full.untried in starts:
            full.refusals = refusals
            return full
        starts.append(full.untried)


def first_choice_if_free(queue: QueueState, demand: Demand) -> Assignment | None:
    """The usual case: the first flavors have room, so a scan would stop at them."""
    if demand.first_choice is None:
        return None
    counts, chosen, usage = demand.first_choice
    borrow_level = 0
    for pair, amount in usage.items():
        cell = queue.planned[pair]
        if amount and (amount > cell.available() or amount > cell.capacity or amount > queue.held[pair].available()):
            return None
        if cell.used + amount > cell.subtree:
            borrow_level = max(borrow_level, cell.lender(amount).height)
    if borrow_level and queue.definition.spec.flavor_fungibility.when_can_borrow != "MayStopSearch":
        return None
    return Assignment(counts, FIT, borrow_level, usage, (), chosen)


def _fewer_pods(scan: FlavorScan, demand: Demand, counts: list[int], start: dict[Slot, int]) -> Assignment | None:
    """Partial admission: a binary search for the largest count that fits or has victims."""
    for index, pod_set in enumerate(demand.pod_sets):
        if pod_set.min_count is None:
            continue
        found, low, high = None, 0, pod_set.count - pod_set.min_count + 1
        while low < high:
            fewer = (low + high) // 2
            assignment = scan.assign([*counts[:index], pod_set.count - fewer, *counts[index + 1 :]], start)
            if assignment.feasible:
                found, high = assignment, fewer
            else:
                low = fewer + 1
        return found
    return None


def pod_set_assignments(demand: Demand, assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    """The assignment as the log records it, with all that an executor needs to know about the flavors."""
    choice: tuple[object, ...] = ()
    if demand.first_choice is None or assignment.chosen is not demand.first_choice.chosen:
        choice = *assignment.counts, *[option.name for option in assignment.chosen.values()]
    if choice not in demand.recorded:
        demand.recorded[choice] = _record(demand, assignment)
    return demand.recorded[choice]


def _record(demand: Demand, assignment: Assignment) -> tuple[PodSetAssignment, ...]:
    recorded = []
    for index, (pod_set, count) in enumerate(zip(demand.pod_sets, assignment.counts, strict=True)):
        entry = PodSetAssignment(pod_set.name, count, {}, {})
        for group_index, group in enumerate(pod_set.groups):
            option = assignment.chosen[index, group_index]
            entry.node_selector.update(option.flavor.spec.node_labels)
            entry.tolerations += option.flavor.spec.tolerations
            for resource, per_pod in group.per_pod.items():
                entry.flavors[resource] = option.name
                entry.usage[resource] = format_amount(resource, per_pod * count)
        recorded.append(entry)
    return tuple(recorded)


def verdict(demand: Demand, assignment: Assignment) -> Waiting:
    return Waiting("Pending", demand.objection) if demand.objection else _describe(tuple(assignment.refusals))


@lru_cache(maxsize=4096)
def _describe(refusals: tuple[Refusal, ...]) -> Waiting:
    by_pod_set: dict[str, dict[str, None]] = {}
    for refusal in refusals:
        by_pod_set.setdefault(refusal.pod_set, {})[_sentence(refusal)] = None
    parts = (f"pod set {name}: {', '.join(sentences)}" for name, sentences in by_pod_set.items())
    return Waiting("Pending", "; ".join(parts))


def _sentence(refusal: Refusal) -> str:
    if refusal.kind == "eligibility":
        return refusal.objection
    where = f"{refusal.resource} in flavor {refusal.flavor}"
    amount = format_amount(refusal.resource, refusal.amount)
    if refusal.kind == "capacity":
        return f"insufficient quota for {where} (needs {amount}, more than the queue can ever have)"
    return f"insufficient unused quota for {where} (needs {amount})"
