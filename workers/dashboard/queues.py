"""What the page is told about cohorts, ClusterQueues and LocalQueues."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial

from tidegate.engine.answers.quota_use import children_of, local_quotas, measure_tree
from tidegate.engine.fold.cohort_trees import top_down
from tidegate.engine.fold.statuses import local_queue_inactive, status_of
from tidegate.engine.model.objects.queues import ClusterQueue
from tidegate.engine.rules.budgets import balances
from tidegate.engine.state.queues import CohortState, LocalQueueState, QueueState, QuotaScope
from tidegate.engine.state.state import State
from tidegate.workers.dashboard.paging import Json, NoSuchPageError, Search, Text, page_of
from tidegate.workers.dashboard.trends import deactivated_keys, total_counts


class TreeSearch(Search, frozen=True):
    cohort: Text = ""


class LocalQueueSearch(Search, frozen=True):
    cluster_queue: Text = ""
    busiest: bool = False


def summary(state: State) -> Json:
    deactivated = deactivated_keys(state)
    admitted, pending = total_counts(state, deactivated)
    outcomes = Counter(state.workloads[key].outcome for key in state.finished)
    queues = [queue for queue in state.queues.values() if queue.object]
    return {
        "admitted": admitted,
        "pending": pending,
        "reserved": len(state.holders) - admitted,
        "finished": len(state.finished),
        "succeeded": outcomes["Succeeded"],
        "failed": outcomes["Failed"],
        "deactivated": len(deactivated - state.holders.keys()),
        "clusterQueues": len(queues),
        "inactive": sum(queue.inactive is not None for queue in queues),
    }


def places(state: State) -> Json:
    """What workloads can be filtered and grouped by."""
    return {
        "namespaces": sorted({namespace for namespace, _ in state.local_queues}),
        "clusterQueues": sorted(state.queues),
        "countedLabels": sorted({label for period in state.base.ledger.periods for label in period.labels}),
    }


def tree(state: State, search: TreeSearch) -> Json:
    """Cohorts and ClusterQueues, each under its parent. A search keeps what lies above and below a match."""
    if search.cohort:
        roots = children_of(state.cohorts[search.cohort]) if search.cohort in state.cohorts else []
    else:
        scopes: list[QuotaScope] = [*state.cohorts.values(), *state.queues.values()]
        roots = sorted(
            (scope for scope in scopes if scope.parent is None), key=lambda scope: (_is_queue(scope), scope.name)
        )
    measure = cache(partial(measure_tree, state))

    def row(entry: tuple[QuotaScope, int]) -> Json:
        scope, depth = entry
        return {**_scope_row(scope), "depth": depth, "quotas": list(measure(scope.tree.root)[scope].values())}

    return page_of(list(_outline(roots, search if search.words else None, 0)), search, row)


def local_queues(state: State, search: LocalQueueSearch) -> Json:
    found = [
        local
        for local in state.local_queues.values()
        if search.finds(f"{local.namespace}/{local.name}")
        and (not search.cluster_queue or (local.queue and local.queue.name == search.cluster_queue))
    ]
    found.sort(key=lambda local: (-local.workload_count if search.busiest else 0, local.namespace, local.name))
    return page_of(found, search, _local_row)


def detail(state: State, key: str) -> Json:
    """For the key of a Cohort, ClusterQueue or LocalQueue."""
    scope = state.scope(key)
    if scope is None and key in state.objects and key.startswith("Cohort/"):
        raise NoSuchPageError(f"The parents of {key.replace('/', ' ')} form a cycle, so it is in no tree.")
    if scope is None or scope.key != key:
        raise NoSuchPageError(f"There is no {key.replace('/', ' ', 1)}.")
    if isinstance(scope, LocalQueueState):
        settings = _local_settings(state, scope)
        return {
            **_local_row(scope),
            "path": path_to(scope.queue),
            "settings": settings,
            "budgets": _budgets(state, scope),
        }
    return {
        **_scope_row(scope),
        "path": path_to(scope.parent),
        "quotas": list(measure_tree(state, scope.tree.root)[scope].values()),
        "settings": _settings(state, scope),
        "budgets": _budgets(state, scope) if isinstance(scope, QueueState) else [],
    }


def path_to(scope: QuotaScope | None) -> list[str]:
    """Keys, from the root down."""
    return [*path_to(scope.parent), scope.key] if scope else []


def _is_queue(scope: QuotaScope) -> bool:
    return isinstance(scope, QueueState)


def _outline(scopes: Iterable[QuotaScope], search: Search | None, depth: int) -> Iterator[tuple[QuotaScope, int]]:
    for scope in scopes:
        matches = search is None or search.finds(scope.name)
        below = list(_outline(children_of(scope), None if matches else search, depth + 1))
        if matches or below:
            yield scope, depth
            yield from below


def _scope_row(scope: QuotaScope) -> Json:
    queues = [each for each in top_down(scope) if isinstance(each, QueueState)]
    inactive = scope.inactive if isinstance(scope, QueueState) else None
    return {
        "key": scope.key,
        "name": scope.name,
        "admitted": sum(queue.admitted_count for queue in queues),
        "pending": sum(queue.pending_count for queue in queues),
        "inactive": inactive and inactive._asdict(),
    }


def _local_row(local: LocalQueueState) -> Json:
    inactive = local_queue_inactive(local)
    missing = {"reason": "LocalQueueDoesNotExist", "message": "workloads name it, but it does not exist"}
    return {
        "key": local.key,
        "namespace": local.namespace,
        "name": local.name,
        "clusterQueue": local.queue.name if local.queue else None,
        "admitted": local.admitted_count,
        "pending": local.pending_count,
        "inactive": (inactive and inactive._asdict()) if local.object else missing,
        "quotas": local_quotas(local),
    }


def _budgets(state: State, scope: QueueState | LocalQueueState) -> list[Json]:
    return [
        {"resource": each.resource, "allowed": each.allowed, "spent": each.spent, "renewsAt": each.renews_at}
        for each in balances(state, scope)
    ]


def _settings(state: State, scope: QueueState | CohortState) -> dict[str, str]:
    settings = {}
    definition = state.objects.get(scope.key)
    if isinstance(definition, ClusterQueue):
        spec = definition.spec
        rules = spec.admission_checks_strategy.admission_checks if spec.admission_checks_strategy else ()
        settings = {
            "Strategy": spec.queueing_strategy,
            "Preempts within the queue": spec.preemption.within_cluster_queue,
            "Reclaims within the cohort": spec.preemption.reclaim_within_cohort,
            "Preempts to borrow": spec.preemption.borrow_within_cohort.policy,
            "Admission checks": ", ".join(rule.name for rule in rules),
        }
    if (definition or isinstance(scope, CohortState)) and (share := status_of(state, scope).fair_sharing):
        settings |= {"Fair-sharing weight": f"{float(scope.weight):g}", "Weighted share": str(share.weighted_share)}
    return settings | _options(state, scope.key)


def _local_settings(state: State, local: LocalQueueState) -> dict[str, str]:
    if local.object is None:
        return {}
    return {"Namespace": local.namespace, "Stop policy": local.object.spec.stop_policy} | _options(state, local.key)


def _options(state: State, key: str) -> dict[str, str]:
    """Only our own annotations: another, such as kubectl's copy of the manifest, may hold anything."""
    annotations = state.objects[key].metadata.annotations if key in state.objects else {}
    return {name: value for name, value in annotations.items() if name.startswith("tidegate/")}
