"""Finding workloads among a million.

Each filter is one pass over what the one before has left, with as little as possible done per workload. That costs
less than keeping indexes up to date with every event would, and only while somebody is looking.
"""

from collections import Counter
from operator import attrgetter
from typing import Literal

from tidegate.engine.client.selectors import parse_selector
from tidegate.engine.model.meta import label_matches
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
    found = _by_labels(_by_place(state, _by_name(state, search.words), search), search.labels)
    counts: Counter[str] = Counter([each.outcome or each.state for each in found])
    if search.state:
        found = [each for each in found if search.state in (each.state, each.outcome)]
    found.sort(key=attrgetter("seq"), reverse=search.sort == "newest")
    if search.sort == "priority":
        found.sort(key=lambda each: each.priority or 0, reverse=True)
    return found, counts


def _by_name(state: State, words: list[str]) -> list[Workload]:
    """A Job's workload has the Job's name in its own, unless that is very long or the workload was made by hand."""
    if not words:
        return list(state.workloads.values())
    first, *others = sorted(words, key=len, reverse=True)
    keys = [key for key in state.workloads if first in key]
    for word in others:
        keys = [key for key in keys if word in key]
    keys += [
        key
        for alias, key in state.aliases.items()
        if first in alias and all(word in alias for word in others) and not all(word in key for word in words)
    ]
    return [state.workloads[key] for key in keys]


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
    leading_in = {key for key, local in state.local_queues.items() if local.queue and local.queue.name in names}
    return [
        each
        for each in found
        if (each.admission.cluster_queue in names if each.admission else (each.namespace, each.queue) in leading_in)
    ]


def _by_labels(found: list[Workload], selector: str) -> list[Workload]:
    for requirement in parse_selector(selector).match_expressions:
        key, operator, values = requirement.key, requirement.operator, requirement.values
        found = [each for each in found if label_matches(each.labels.get(key), operator, values)]
    return found
