"""Requests that are refused before they are sent, because they could only mislead."""

from collections.abc import Iterator, Sequence
from functools import partial

from tidegate.engine.client.errors import NotFoundError, RejectedError
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.objects.nodes import Topology
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue, ResourceFlavor
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.submit_forms import check_submit
from tidegate.engine.protocol.workers.task import rank_count
from tidegate.engine.store.views import Views

_QUEUES_NAMED = 10


class NoQueueError(RejectedError):
    """Work names no queue, and its namespace has none called `default`."""


def require_queues(session: Session, submits: Sequence[Submit], option: str = "`queue`") -> None:
    """Each needs a queue, with the topology levels that it names. `option` is how the caller names a queue."""
    for namespace, name in {each.namespace: each.name for each in submits if not each.queue}.items():
        queues = session.call(lambda: session.store.views.objects("LocalQueue")).values()
        names = sorted(queue.metadata.name for queue in queues if queue.metadata.namespace == namespace)
        if "default" not in names:
            choice = ", ".join(names[:_QUEUES_NAMED]) or "none yet; see `tidegate create queue --help`"
            raise NoQueueError(f"name a queue for {name} with {option}. Namespace {namespace} has: {choice}")
    _require_levels(session, submits)


def _require_levels(session: Session, submits: Sequence[Submit]) -> None:
    """A queue with no Topology yet may get one, so work for it waits instead."""
    known: dict[str, list[str]] = {}
    for submit in submits:
        queue = submit.queue or "default"
        key = f"LocalQueue/{submit.namespace}/{queue}"
        for field, level in _levels_named(submit):
            if key not in known:
                known[key] = session.call(partial(_levels_of, session.store.views, key))
            if known[key] and level not in known[key]:
                problem = f"queue {queue} has no topology level {shown(level)}, only {', '.join(known[key])}"
                raise RejectedError(f"workload {submit.name}: {field}: {problem}")


def _levels_named(submit: Submit) -> Iterator[tuple[str, str]]:
    """With the field of each. A pool has the level of hosts whatever its queue."""
    if not (submit.topology_request or submit.pod_sets):
        return
    for index, pod_set in enumerate(check_submit(submit)):
        if request := pod_set.topology_request:
            field = f"podSets[{index}].topologyRequest" if submit.pod_sets else "topologyRequest"
            named = {
                "required": request.required,
                "preferred": request.preferred,
                "podSetSliceRequiredTopology": request.pod_set_slice_required_topology,
            }
            for number, layer in enumerate(request.podset_slice_required_topology_constraints):
                named[f"podsetSliceRequiredTopologyConstraints[{number}].topology"] = layer.topology
            is_pooled = pod_set.node_pool or EXECUTORS[submit.executor].runs_tasks
            for name, level in named.items():
                if level and not (is_pooled and level == HOSTNAME):
                    yield f"{field}.{name}", level


def _levels_of(views: Views, local_queue_key: str) -> list[str]:
    """Those of all its flavors. There are none while an object on the way to them is missing."""
    local = views.object(local_queue_key)
    queue = views.object(f"ClusterQueue/{local.spec.cluster_queue}") if isinstance(local, LocalQueue) else None
    groups = queue.spec.resource_groups if isinstance(queue, ClusterQueue) else ()
    levels: list[str] = []
    for name in (each.name for group in groups for each in group.flavors):
        if not isinstance(flavor := views.object(f"ResourceFlavor/{name}"), ResourceFlavor):
            return []
        if flavor.spec.topology_name:
            if not isinstance(topology := views.object(f"Topology/{flavor.spec.topology_name}"), Topology):
                return []
            levels += topology.levels
    return list(dict.fromkeys(levels))


def require_run_by_submitter(workload: Workload) -> None:
    """A report from anyone but its adapter would free the quota of work that still runs."""
    if not EXECUTORS[workload.executor].run_by_submitter:
        raise RejectedError(f"{workload.executor} runs {workload.name}, and reports its end; use `tidegate cancel`")


def require_evicted(workload: Workload) -> None:
    if workload.state != "Evicting":
        raise RejectedError(f"{workload.name} has not been evicted; `tidegate finish` ends work that is done")


def require_output(workload: Workload, attempt: int | None, rank: int = 0) -> None:
    if not (traits := EXECUTORS[workload.executor]).runs_tasks:
        raise NotFoundError(f"only the output of work on a worker is kept; for {workload.name}, {traits.output_advice}")
    if attempt and attempt > workload.attempt:
        raise NotFoundError(f"workload {workload.name} has no attempt {attempt}")
    if not 0 <= rank < (ranks := rank_count(workload)):
        raise NotFoundError(f"workload {workload.name} has no rank {rank}: its last is {ranks - 1}")
