"""Folds queue objects into the state, and notes what each change may have unblocked."""

from collections.abc import Iterable

from tidegate.engine.fold.cohort_trees import build_trees
from tidegate.engine.fold.nodes import follow_flavor, share_holds
from tidegate.engine.fold.references import connected, parent_key, update_referrers
from tidegate.engine.model.objects.cluster import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.nodes import Topology
from tidegate.engine.model.objects.queue_options import QueueOptions, queue_options
from tidegate.engine.model.objects.queues import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    WorkloadPriorityClass,
)
from tidegate.engine.rules.priority import current_priority
from tidegate.engine.state.queues import LocalQueueState, QueueState
from tidegate.engine.state.stale import Stale
from tidegate.engine.state.state import State


def set_object(state: State, key: str, new: QueueObject | None) -> None:
    """Stores the object, or with None deletes it. All that takes longer is left to `refresh_trees`."""
    changed, stale = new or state.objects[key], state.ensure_stale()
    old = state.objects.get(key)
    update_referrers(state, key, old, new)
    if new:
        state.objects[key] = new
    else:
        del state.objects[key]
    state.terminating.pop(key, None)
    if isinstance(new, ClusterQueue | ResourceFlavor | AdmissionCheck | Topology) and new.metadata.deletion_timestamp:
        state.terminating[key] = None
    state.touched.objects.add(key)

    name, namespace = changed.metadata.name, changed.metadata.namespace
    match changed:
        case ClusterQueue():
            queue = state.ensure_queue(name)
            queue.define(changed if new else None)
            queue.options = _options(new)
            _reconsider_queues(state, [queue])
            if left := parent_key(old):
                stale.scopes[left] = None
        case Cohort():
            stale.cohorts[key] = None
            if left := parent_key(old):
                stale.cohorts[left] = None
            if cohort := state.cohorts.get(name):
                cohort.tree.disturb()
        case ResourceFlavor() | Topology():
            for flavor in state.referrers.get(key, ()) if isinstance(changed, Topology) else (key,):
                follow_flavor(state, flavor.partition("/")[2])
                _reconsider_referrers(state, flavor)
        case AdmissionCheck():
            _reconsider_referrers(state, key)
        case LocalQueue():
            _set_local_queue(state, state.ensure_local_queue(namespace, name), changed if new else None)
        case LimitRange():
            limit_ranges = state.limit_ranges_by_namespace.setdefault(namespace, {})
            limit_ranges[name] = changed
            if not new:
                del limit_ranges[name]
            stale.namespaces.add(namespace)
        case Namespace():
            stale.namespaces.add(name)
        case RuntimeClass():
            stale.runtime_classes = True
        case PriorityClass() | WorkloadPriorityClass():
            stale.priority_classes.add(name)
            if any(isinstance(each, PriorityClass) and each.global_default for each in (old, new)):
                _choose_default_priority_class(state)


def refresh_trees(state: State) -> None:
    """Follows up the objects that have changed, and rebuilds their trees and no others."""
    stale, state.stale = state.stale, None
    if stale is None:
        return
    in_changed_cohorts = connected(state, stale.cohorts)
    _reconsider_workloads(state, stale, in_changed_cohorts)
    keys = in_changed_cohorts | connected(state, stale.scopes)
    if keys:
        _rebuild_trees(state, keys)
    if stale.node_pools:
        share_holds(state, state.queues.values())


def _rebuild_trees(state: State, keys: dict[str, None]) -> None:
    _forget_unused_queues(state, [queue for key in keys if isinstance(queue := state.scope(key), QueueState)])
    scopes = build_trees(state, keys)
    for trees in (state.agenda.due, state.agenda.paused, state.agenda.blocked):
        for merged in [tree for tree in trees if tree.queues and tree.queues[0].tree is not tree]:
            del trees[merged]
    queues = [scope for scope in scopes if isinstance(scope, QueueState)]
    share_holds(state, queues)
    state.agenda.woken.update(dict.fromkeys(queues))
    state.touched.limits.update(keys)
    state.touched.queues.update(scopes)


def _forget_unused_queues(state: State, changed: list[QueueState]) -> None:
    candidates, state.orphaned_queues = state.orphaned_queues | dict.fromkeys(changed), {}
    for queue in candidates:
        if queue.object or queue.local_queues:
            continue
        if queue.holders or queue.claims:
            state.orphaned_queues[queue] = None
        else:
            del state.queues[queue.name]
            state.holding_places.pop(queue, None)
            state.touched.limits.add(queue.key)


def _reconsider_workloads(state: State, stale: Stale, in_changed_cohorts: Iterable[str]) -> None:
    queues = dict(stale.queues)
    queues.update((queue, None) for key in in_changed_cohorts if isinstance(queue := state.scope(key), QueueState))
    local_queues = stale.local_queues | {local: None for queue in queues for local in queue.local_queues.values()}
    if stale.namespaces or stale.runtime_classes or stale.node_pools:
        for local in state.local_queues.values():
            if stale.runtime_classes or stale.node_pools or local.namespace in stale.namespaces:
                local_queues[local] = None
    _reconsider_lines(state, local_queues)
    for queue_holders in (*(each.holders for each in stale.queues), *(each.holders for each in stale.local_queues)):
        state.agenda.review.update(dict.fromkeys(queue_holders))
    if stale.priority_classes:
        _review_stale_priorities(state)
        for key in (*state.holders, *state.sidelined):
            if state.workloads[key].priority_class in stale.priority_classes:
                state.agenda.review[key] = None


def reconsider_everything(state: State) -> None:
    """For a new configuration, and for a new leader, which cannot know what the last one left undone."""
    _reconsider_queues(state, state.queues.values())
    state.ensure_stale().local_queues.update(dict.fromkeys(state.local_queues.values()))
    _review_stale_priorities(state)
    state.agenda.review.update(dict.fromkeys(state.sidelined))
    if state.nodes.rooms:
        state.agenda.stranded.update((key, None) for key, holder in state.holders.items() if holder.place)


def _options(queue: QueueObject | None) -> QueueOptions:
    return queue_options(queue.kind, queue.metadata.annotations) if queue else QueueOptions()


def _reconsider_referrers(state: State, key: str) -> None:
    _reconsider_queues(state, (state.queues[each.partition("/")[2]] for each in state.referrers.get(key, ())))


def _reconsider_queues(state: State, queues: Iterable[QueueState]) -> None:
    stale = state.ensure_stale()
    for queue in queues:
        stale.queues[queue] = stale.scopes[queue.key] = None
        queue.tree.disturb()


def _set_local_queue(state: State, local: LocalQueueState, definition: LocalQueue | None) -> None:
    stale = state.ensure_stale()
    stale.local_queues[local] = None
    if local.queue:
        del local.queue.local_queues[local.key]
        local.queue.pending_count -= 0 if local.stopped else local.pending_count
        state.touched.queues.add(local.queue)
        state.agenda.woken[local.queue] = None
        if local.queue.object is None:
            stale.scopes[local.queue.key] = None
    local.object, local.options = definition, _options(definition)
    local.stopped = definition is None or definition.spec.stop_policy != "None"
    local.queue = state.ensure_queue(definition.spec.cluster_queue) if definition else None
    if local.queue:
        local.queue.local_queues[local.key] = local
        local.queue.pending_count += 0 if local.stopped else local.pending_count
        state.touched.queues.add(local.queue)
    else:
        state.base.consumption.pop(local.key, None)
        if not local.workload_count:
            del state.local_queues[local.namespace, local.name]


def _reconsider_lines(state: State, local_queues: Iterable[LocalQueueState]) -> None:
    for local in local_queues:
        state.touched.queues.add(local)
        local.demands.clear()
        if local.queue:
            state.agenda.woken[local.queue] = None
        for line in local.lines.values():
            line.unfile()
            state.agenda.lines[line.shape] = line


def _choose_default_priority_class(state: State) -> None:
    defaults = [each for each in state.objects.values() if isinstance(each, PriorityClass) and each.global_default]
    state.default_priority_class = min(defaults, key=lambda each: each.value).metadata.name if defaults else ""


def _review_stale_priorities(state: State) -> None:
    for line in state.lines.values():
        if current_priority(state, line.sample) is not None:
            state.agenda.review.update(dict.fromkeys(line.members))
