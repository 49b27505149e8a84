"""Folds queue objects into the state, and notes what each change may have unblocked."""

from collections.abc import Iterable

from tidegate.engine.fold.cohort_trees import build_trees
from tidegate.engine.model.objects.cluster import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.engine.model.objects.manifests import QueueObject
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
from tidegate.engine.state.queues import LocalQueueState, QueueState, Tree
from tidegate.engine.state.state import State


def set_object(state: State, key: str, new: QueueObject | None) -> None:
    """Stores the object, or with None deletes it."""
    changed = new or state.objects[key]
    if new:
        state.objects[key] = new
    else:
        del state.objects[key]
    state.terminating.pop(key, None)
    if new and new.metadata.deletion_timestamp and isinstance(new, ClusterQueue | ResourceFlavor | AdmissionCheck):
        state.terminating[key] = None
    state.touched.objects.add(key)

    name, namespace = changed.metadata.name, changed.metadata.namespace
    match changed:
        case ClusterQueue():
            queue = state.ensure_queue(name)
            queue.object = changed if new else None
            queue.options = _options(new)
            _reconsider_queues(state, [queue])
        case Cohort():
            cohort = state.cohorts.get(name)
            in_cycle = [queue for queue in state.queues.values() if queue.inactive and queue.parent is None]
            _reconsider_queues(state, [*(cohort.tree.queues if cohort else ()), *in_cycle])
            # The tree that it joins gains quota, even if it brings no queue.
            if parent := state.cohorts.get(changed.spec.parent_name):
                state.agenda.woken.update(dict.fromkeys(parent.tree.queues))
        case ResourceFlavor() | AdmissionCheck():
            _reconsider_queues(state, users_of(state, changed))
        case LocalQueue():
            _set_local_queue(state, state.ensure_local_queue(namespace, name), changed if new else None)
        case LimitRange():
            limit_ranges = state.limit_ranges_by_namespace.setdefault(namespace, {})
            limit_ranges[name] = changed
            if not new:
                del limit_ranges[name]
            _reconsider_namespace(state, namespace)
        case Namespace():
            _reconsider_namespace(state, name)
        case RuntimeClass():
            _reconsider_lines(state, state.local_queues.values())
        case PriorityClass() | WorkloadPriorityClass():
            _reconsider_priorities(state, changed)


def users_of(state: State, used: ResourceFlavor | AdmissionCheck) -> list[QueueState]:
    def names(queue: ClusterQueue) -> Iterable[str]:
        if isinstance(used, ResourceFlavor):
            return (flavor.name for group in queue.spec.resource_groups for flavor in group.flavors)
        strategy = queue.spec.admission_checks_strategy
        return (rule.name for rule in (strategy.admission_checks if strategy else ()))

    return [queue for queue in state.queues.values() if queue.object and used.metadata.name in names(queue.object)]


def refresh_trees(state: State) -> None:
    """Rebuilds the trees if objects have changed. It is put off until they are read, so a batch pays for it once."""
    if not state.trees_are_stale:
        return
    state.trees_are_stale = False
    for name, queue in list(state.queues.items()):
        if not (queue.object or queue.local_queues or queue.holders or queue.claims):
            del state.queues[name]
    state.cohorts = build_trees(state.objects, state.queues)
    for trees in (state.agenda.due, state.agenda.paused, state.agenda.blocked):
        for merged in [tree for tree in trees if tree.queues and tree.queues[0].tree is not tree]:
            del trees[merged]
    state.touched.limits = True
    for tree in {queue.tree for queue in state.agenda.woken}:
        state.touched.queues.update(tree.queues)
    state.touched.queues.update(state.cohorts.values())


def reconsider_everything(state: State) -> None:
    """For a new configuration, and for a new leader, which cannot know what the last one left undone."""
    _reconsider_queues(state, state.queues.values())
    _reconsider_lines(state, state.local_queues.values())
    _review_stale_priorities(state)
    state.agenda.review.update(dict.fromkeys(state.sidelined))


def _options(queue: QueueObject | None) -> QueueOptions:
    return queue_options(queue.kind, queue.metadata.annotations) if queue else QueueOptions()


def _reconsider_queues(state: State, queues: Iterable[QueueState]) -> None:
    state.trees_are_stale = True
    trees: dict[Tree, None] = {}
    for queue in queues:
        trees[queue.tree] = None
        _reconsider_lines(state, queue.local_queues.values())
        state.agenda.review.update(dict.fromkeys(queue.holders))
    for tree in trees:
        # Every queue, because they may not share a tree for much longer.
        state.agenda.woken.update(dict.fromkeys(tree.queues))
        tree.disturb()


def _set_local_queue(state: State, local: LocalQueueState, definition: LocalQueue | None) -> None:
    _reconsider_lines(state, [local])
    if local.queue:
        del local.queue.local_queues[local.key]
        state.touched.queues.add(local.queue)
    local.object, local.options = definition, _options(definition)
    local.queue = state.ensure_queue(definition.spec.cluster_queue) if definition else None
    if local.queue:
        local.queue.local_queues[local.key] = local
        state.touched.queues.add(local.queue)
    else:
        state.base.consumption.pop(local.key, None)
        if not local.workload_count:
            del state.local_queues[local.namespace, local.name]
    state.agenda.review.update(dict.fromkeys(local.holders))


def _reconsider_namespace(state: State, namespace: str) -> None:
    _reconsider_lines(state, (local for local in state.local_queues.values() if local.namespace == namespace))


def _reconsider_lines(state: State, local_queues: Iterable[LocalQueueState]) -> None:
    for local in local_queues:
        state.touched.queues.add(local)
        local.demands.clear()
        if local.queue:
            state.agenda.woken[local.queue] = None
        for line in local.lines.values():
            line.unfile()
            state.agenda.lines[line.shape] = line


def _reconsider_priorities(state: State, changed: PriorityClass | WorkloadPriorityClass) -> None:
    if isinstance(changed, PriorityClass):
        defaults = [each for each in state.objects.values() if isinstance(each, PriorityClass) and each.global_default]
        state.default_priority_class = min(defaults, key=lambda each: each.value).metadata.name if defaults else ""
    _review_stale_priorities(state)
    for key in (*state.holders, *state.sidelined):
        if state.workloads[key].priority_class == changed.metadata.name:
            state.agenda.review[key] = None


def _review_stale_priorities(state: State) -> None:
    for line in state.lines.values():
        if current_priority(state, line.sample) is not None:
            state.agenda.review.update(dict.fromkeys(line.members))
