"""Finding workloads among a million.

Each filter is one pass over what the one before has left, with as little as possible done per workload. That costs
less than keeping indexes up to date with every event would, and only while somebody is looking.
"""

from collections import Counter
from itertools import chain
from operator import attrgetter
from typing import Literal

from tidegate.engine.client.selectors import parse_selector
from tidegate.engine.state.nodes import QueueNode
from tidegate.engine.state.state import State
from tidegate.engine.state.topology import top_down
from tidegate.engine.workload import Workload
from tidegate.workers.dashboard.paging import Search, Text

Status = Literal["Pending", "Reserved", "Admitted", "Evicting", "Succeeded", "Failed", "Cancelled"]


class WorkloadSearch(Search, frozen=True):
    state: Status | Literal["", "Finished"] = ""
    namespace: Text = ""
    queue: Text = ""
    cluster_queue: Text = ""
    cohort: Text = ""
    labels: Text = ""
    sort: Literal["newest", "oldest", "priority"] = "newest"


def find(state: State, search: WorkloadSearch) -> tuple[list[Workload], dict[str, int]]:
    """The matches in order, and how many there would be of each status if none were asked for."""
    found = _matching(state, state.workloads, search)  # in the order of submission, which snapshots keep too
    # Only the pending have no bound, so they are counted by subtraction.
    others = _matching(state, {key: state.workloads[key] for key in chain(state.holders, state.finished)}, search)
    counts: Counter[str] = Counter(each.outcome or each.state for each in others)
    counts["Pending"] = len(found) - len(others)
    if search.state == "Pending":
        found = [each for each in found if each.state == "Pending"]
    elif search.state:
        found = sorted((each for each in others if search.state in (each.state, each.outcome)), key=attrgetter("seq"))
    if search.sort == "newest":
        found.reverse()
    elif search.sort == "priority":
        found.sort(key=lambda each: each.priority or 0, reverse=True)
    return found, counts


def _matching(state: State, workloads: dict[str, Workload], search: WorkloadSearch) -> list[Workload]:
    return _by_labels(_by_place(state, _by_name(workloads, search.words), search), search.labels)


def _by_name(workloads: dict[str, Workload], words: list[str]) -> list[Workload]:
    """A word may be in its own `namespace/name` or in its Job's name, which a long one's own lacks."""
    if not words:
        return list(workloads.values())
    first, *others = sorted(words, key=len, reverse=True)
    found = [each for key, each in workloads.items() if first in key or (each.owner and first in each.alias)]
    for word in others:
        found = [each for each in found if word in each.key or word in each.alias]
    return found


def _by_place(state: State, found: list[Workload], search: WorkloadSearch) -> list[Workload]:
    if namespace := search.namespace:
        found = [each for each in found if each.namespace == namespace]
    if queue := search.queue:
        found = [each for each in found if each.queue == queue]
    if search.cluster_queue:
        found = _in_queues(state, found, {search.cluster_queue})
    if search.cohort:
        nodes = top_down(state.cohorts[search.cohort]) if search.cohort in state.cohorts else iter(())
        found = _in_queues(state, found, {node.name for node in nodes if isinstance(node, QueueNode)})
    return found


def _in_queues(state: State, found: list[Workload], names: set[str]) -> list[Workload]:
    leading_in: dict[str, set[str]] = {namespace: set() for namespace, _ in state.local_queues}
    for (namespace, name), local in state.local_queues.items():
        if local.queue and local.queue.name in names:
            leading_in[namespace].add(name)
    return [
        each
        for each in found
        if (
            each.admission.cluster_queue in names
            if each.admission
            else each.queue in leading_in.get(each.namespace, ())
        )
    ]


def _by_labels(found: list[Workload], selector: str) -> list[Workload]:
    for requirement in parse_selector(selector).match_expressions:
        key, values, wanted = requirement.key, requirement.values, requirement.operator in ("In", "Exists")
        # `label_matches` written out, since a call per workload costs more than the test.
        if requirement.operator in ("In", "NotIn"):
            found = [each for each in found if (each.labels.get(key) in values) is wanted]
        else:
            found = [each for each in found if (key in each.labels) is wanted]
    return found
