"""Finding workloads among a million.

Each filter is one pass over what the one before has left, with as little as possible done per workload. That costs
less than keeping indexes up to date with every event would, and only while somebody is looking.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import attrgetter, itemgetter
from typing import Literal

from tidegate.engine.client.reading.selectors import parse_selector
from tidegate.engine.fold.cohort_trees import top_down
from tidegate.engine.model.basics.meta import LabelRequirement
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.state import State
from tidegate.workers.dashboard.paging import Search, Text
from tidegate.workers.dashboard.trends import deactivated_keys

Status = Literal["Pending", "Deactivated", "Reserved", "Admitted", "Evicting", "Succeeded", "Failed", "Cancelled"]
_Filter = Callable[[list[Workload]], list[Workload]]

_STATUSES_IN = {"Finished": ("Succeeded", "Failed", "Cancelled"), "Attention": ("Failed", "Deactivated")}

_BATCH = 256
"""Few enough workloads to stay in the processor's cache from one filter to the next."""


class WorkloadSearch(Search, frozen=True):
    state: Status | Literal["", "Finished", "Attention"] = ""
    namespace: Text = ""
    queue: Text = ""
    cluster_queue: Text = ""
    cohort: Text = ""
    labels: Text = ""
    user: Text = ""
    array: Text = ""
    """Its uid."""
    sort: Literal["newest", "oldest", "priority"] = "newest"


def status_of(workload: Workload) -> str:
    return "Deactivated" if workload.state == "Pending" and not workload.active else workload.outcome or workload.state


def find(state: State, search: WorkloadSearch) -> tuple[list[Workload], dict[str, int]]:
    """The matches in order, and how many there would be of each status if none were asked for."""
    filters = list(_filters(state, search))
    # Only the pending have no bound, so they are counted by subtraction.
    not_pending = {key: state.workloads[key] for key in chain(state.holders, state.finished, deactivated_keys(state))}
    others = _passing(_named(not_pending, search.words), filters)
    counts: Counter[str] = Counter(map(status_of, others))
    everything = _named(state.workloads, search.words)  # in the order of submission, which snapshots keep too
    if search.state == "Pending":
        found = _passing(everything, [*filters, _pending])
        counts["Pending"] = len(found)
    else:
        found = _passing(everything, filters)
        counts["Pending"] = len(found) - len(others)
        if search.state:
            wanted = _STATUSES_IN.get(search.state, (search.state,))
            in_state = (each for each in others if status_of(each) in wanted)
            found = sorted(in_state, key=attrgetter("seq"))
    if search.sort == "newest":
        found.reverse()
    elif search.sort == "priority":
        found.sort(key=lambda each: each.priority or 0, reverse=True)
    return found, counts


def _passing(workloads: Iterable[Workload], filters: list[_Filter]) -> list[Workload]:
    found: list[Workload] = []
    remaining = iter(workloads)
    while batch := list(islice(remaining, _BATCH)):
        for keep in filters:
            batch = keep(batch)
        found += batch
    return found


def _filters(state: State, search: WorkloadSearch) -> Iterator[_Filter]:
    if namespace := search.namespace:
        yield lambda found: [each for each in found if each.namespace == namespace]
    if queue := search.queue:
        yield lambda found: [each for each in found if each.queue == queue]
    if user := search.user:
        yield lambda found: [each for each in found if each.user == user]
    if array := search.array:
        yield lambda found: [each for each in found if each.array and each.array.uid == array]
    if search.cluster_queue:
        yield _in_queues(state, {search.cluster_queue})
    if search.cohort:
        scopes = top_down(state.cohorts[search.cohort]) if search.cohort in state.cohorts else iter(())
        yield _in_queues(state, {scope.name for scope in scopes if isinstance(scope, QueueState)})
    for requirement in parse_selector(search.labels).match_expressions:
        yield partial(_by_label, requirement)


def _pending(found: list[Workload]) -> list[Workload]:
    return [each for each in found if each.state == "Pending" and each.active]


def _named(workloads: dict[str, Workload], words: list[str]) -> Iterable[Workload]:
    if not words:
        return workloads.values()
    entries: Iterable[tuple[str, Workload]] = workloads.items()
    for word in sorted(words, key=len, reverse=True):
        entries = _with_word(word, entries)
    return map(itemgetter(1), entries)


def _with_word(word: str, entries: Iterable[tuple[str, Workload]]) -> Iterator[tuple[str, Workload]]:
    """It may be in its own `namespace/name` or in its Job's name, which a long one's own lacks."""
    return ((key, each) for key, each in entries if word in key or (each.owner and word in each.alias))


def _in_queues(state: State, names: set[str]) -> _Filter:
    leading_in: defaultdict[str, set[str]] = defaultdict(set)
    for (namespace, name), local in state.local_queues.items():
        if local.queue and local.queue.name in names:
            leading_in[namespace].add(name)
    return lambda found: [
        each
        for each in found
        if (each.admission.cluster_queue in names if each.admission else each.queue in leading_in[each.namespace])
    ]


def _by_label(requirement: LabelRequirement, found: list[Workload]) -> list[Workload]:
    """`label_matches` written out, since a call per workload costs more than the test."""
    key, values, wanted = requirement.key, set(requirement.values), requirement.operator in ("In", "Exists")
    if requirement.operator in ("In", "NotIn"):
        return [each for each in found if (each.labels.get(key) in values) is wanted]
    return [each for each in found if (key in each.labels) is wanted]
