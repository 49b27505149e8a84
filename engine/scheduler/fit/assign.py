"""One try at admitting a workload: every flavor, then fewer pods. It changes nothing."""

from functools import lru_cache

from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.scheduler.assignment import NO_FIT, Assignment, Refusal
from tidegate.engine.scheduler.fit.flavors import FlavorScan, Search
from tidegate.engine.scheduler.shortcuts.first_choice import first_choice_if_free
from tidegate.engine.scheduler.trial import fits
from tidegate.engine.state.demand import Demand, Slot
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.queues import Allocation, QueueState
from tidegate.engine.state.quota import Usage
from tidegate.engine.state.state import State

_MOST_SCANS = 64
"""As many as a resource group can have flavors. Pod sets move on together, so their combinations repeat only after the
least common multiple of their numbers of flavors."""
_REFUSALS_TOLD = 64


def assign(state: State, queue: QueueState, workload: Workload, demand: Demand, search: Search = "full") -> Assignment:
    """A scan may stop early at a flavor on which the whole request then finds no victims; the next goes on after it."""
    if assignment := first_choice_if_free(queue, demand):
        return assignment
    counts = [pod_set.count for pod_set in demand.pod_sets]
    if demand.objection:
        return Assignment(queue, {}, counts, NO_FIT)
    scan = FlavorScan(state, queue, workload, demand, search)
    starts: list[dict[Slot, int]] = [{}]
    refusals: dict[Refusal, None] = {}
    while True:
        found = full = scan.assign(counts, starts[-1])
        if (
            full.feasible
            or scan.has_put_off_a_search
            or (found := _fewer_pods(scan, demand, counts, starts[-1]) or full).feasible
        ):
            break
        refusals.update(dict.fromkeys(full.refusals))
        if full.untried in starts or len(starts) >= _MOST_SCANS or scan.is_spent:
            full.refusals = list(refusals)[:_REFUSALS_TOLD]
            break
        starts.append(full.untried)
    found.steps = scan.steps
    if scan.has_put_off_a_search:
        found.is_provisional, found.victims = True, []
    return found


def fewest_pods_fit(queue: QueueState, demand: Demand) -> bool:
    """Whether, with nobody evicted, some flavor of every group has room for the fewest pods that would do."""
    return fewest_pods_wish(queue, demand) is not None


def fewest_pods_wish(queue: QueueState, demand: Demand) -> Allocation | None:
    """What those would take, on the first flavors that have room."""
    usage: Usage = {}
    gangs: tuple[Gang, ...] = ()
    for pod_set in demand.pod_sets:
        count = pod_set.fewest_pods
        if pod_set.gang and not fits(Allocation(queue, {}, gangs=(gangs := (*gangs, pod_set.gang.of(count))))):
            return None
        for group in pod_set.groups:
            for option in group.options:
                wanted = group.usage_on(option, count, usage)
                with_it = (*gangs, option.gang.of(count)) if option.gang else ()
                if not option.objection and fits(Allocation(queue, wanted, gangs=with_it)):
                    usage, gangs = usage | wanted, with_it or gangs
                    break
            else:
                return None
    return Allocation(queue, usage, gangs=gangs)


def _fewer_pods(scan: FlavorScan, demand: Demand, counts: list[int], start: dict[Slot, int]) -> Assignment | None:
    """Partial admission: a binary search for the largest count that fits or has victims."""
    for index, pod_set in enumerate(demand.pod_sets):
        if pod_set.min_count is None:
            continue
        found, low, high = None, 0, pod_set.count - pod_set.min_count + 1
        while low < high and not (found and scan.is_spent):
            fewer = high - 1 if scan.is_spent else (low + high) // 2
            assignment = scan.assign([*counts[:index], pod_set.count - fewer, *counts[index + 1 :]], start)
            if assignment.feasible:
                found, high = assignment, fewer
            else:
                low = fewer + 1
        return found
    return None


def verdict(demand: Demand, assignment: Assignment) -> Waiting:
    return (
        Waiting("Pending", demand.objection)
        if demand.objection
        else _describe(tuple(assignment.refusals[:_REFUSALS_TOLD]))
    )


@lru_cache(maxsize=4096)
def _describe(refusals: tuple[Refusal, ...]) -> Waiting:
    by_pod_set: dict[str, dict[str, None]] = {}
    for refusal in refusals:
        by_pod_set.setdefault(refusal.pod_set, {})[_sentence(refusal)] = None
    parts = (f"pod set {name}: {', '.join(sentences)}" for name, sentences in by_pod_set.items())
    return Waiting("Pending", "; ".join(parts))


def _sentence(refusal: Refusal) -> str:
    if refusal.kind in ("eligibility", "room"):
        return refusal.objection
    where = f"{refusal.resource} in flavor {refusal.flavor}"
    amount = format_amount(refusal.resource, refusal.amount)
    if refusal.kind == "capacity":
        return f"insufficient quota for {where} (needs {amount}, more than the queue can ever have)"
    return f"insufficient unused quota for {where} (needs {amount})"
