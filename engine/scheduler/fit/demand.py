"""What a line of workloads asks of its ClusterQueue. It is worked out once, and again only when an object changes."""

from msgspec.structs import replace

from tidegate.engine.model.requests import limit_violation
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import PodSet, Workload
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.scheduler.fit.eligibility import objection
from tidegate.engine.scheduler.fit.gangs import with_gangs
from tidegate.engine.scheduler.fit.growth import beside_its_pods, lacking_per_pod, on_held_flavors
from tidegate.engine.scheduler.fit.pods import created_pod, per_pod_amounts
from tidegate.engine.scheduler.shortcuts.first_choice import first_choice_of
from tidegate.engine.state.demand import Demand, FlavorOption, GroupDemand, PodSetDemand
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.nodes.index import pool_set_name
from tidegate.engine.state.queues import Line, QueueState
from tidegate.engine.state.state import State

_DEMANDS_KEPT = 64
_OF_ANY_SIDECAR = frozenset({"cpu", "memory", "ephemeral-storage"})


def barrier(state: State, line: Line) -> Waiting | None:
    """What keeps the line from even being tried. Such a line blocks no other."""
    workload, local, queue = line.sample, line.local_queue, line.local_queue.queue
    if not local.name:
        return Waiting("Inadmissible", "the workload names no LocalQueue")
    if local.object is None or queue is None:
        return Waiting("Inadmissible", f"LocalQueue {local.name} does not exist in namespace {local.namespace}")
    if local.stopped:
        return Waiting("Inadmissible", f"LocalQueue {local.name} is stopped")
    if not queue.name:
        return Waiting("Inadmissible", f"LocalQueue {local.name} names no ClusterQueue")
    if queue.inactive:
        detail = f"ClusterQueue {queue.name} is inactive: " if queue.object else ""
        return Waiting("Inadmissible", detail + queue.inactive.message)
    if type(workload) is Increment and workload.held.cluster_queue != queue.name:
        return Waiting("Inadmissible", f"LocalQueue {local.name} does not lead to {workload.held.cluster_queue}")
    if workload.priority is None:
        return Waiting("Inadmissible", f"{workload.priority_kind} {workload.priority_class} does not exist")
    for pod_set in workload.pod_sets:
        if pod_set.unsupported:
            return Waiting(
                "Inadmissible", f"pod set {pod_set.name} needs {pod_set.unsupported}, which is not supported"
            )
        if problem := pod_set.device_problem:
            return Waiting("Inadmissible", f"the devices of pod set {pod_set.name} cannot be charged: {problem}")
    selector = queue.definition.spec.namespace_selector
    if selector is None:
        return Waiting("Pending", f"ClusterQueue {queue.name} has no namespaceSelector, so it selects no namespace")
    selects_all = not (selector.match_labels or selector.match_expressions)
    if not selects_all and not selector.matches(state.namespace_labels(local.namespace)):
        return Waiting(
            "Pending", f"the namespaceSelector of ClusterQueue {queue.name} does not match {local.namespace}"
        )
    return None


def demand_of(state: State, line: Line, queue: QueueState) -> Demand:
    """The last few are remembered, as the line of an idle queue lasts for one workload, and a claimant has none."""
    if type(line.sample) is Increment:  # Its shape stays the same whatever it asks for.
        return _work_out(state, line.sample, queue)
    demands = line.local_queue.demands
    if line.shape not in demands or not state.shortcuts:
        if len(demands) >= _DEMANDS_KEPT + 2 * len(queue.claims):
            demands.clear()
        demands[line.shape] = _work_out(state, line.sample, queue)
    return demands[line.shape]


def _only_added(state: State, namespace: str, pod_set: PodSet) -> frozenset[str]:
    """A queue that counts only GPUs does not refuse a job because the cluster gives its pods a proxy."""
    asked = per_pod_amounts(state, namespace, replace(pod_set, real_requests={}))
    return _OF_ANY_SIDECAR - {name for name, amount in asked.items() if amount}


def _work_out(state: State, workload: Workload, queue: QueueState) -> Demand:
    limit_ranges = state.limit_ranges(workload.namespace)
    covered = {resource for group in queue.groups for resource in group.resources}
    must_be_covered = state.configuration.resources.quota_check_strategy != "IgnoreUndeclared"
    pod_sets, objections, is_placed = [], [], bool(state.nodes.sets)
    enlarges = workload.held if type(workload) is Increment and workload.is_enlargement else None
    for pod_set in workload.pod_sets:
        is_placed = is_placed or bool(pod_set.topology_request and pod_set.topology_request.asks_for_placement)
        pod, conflict = created_pod(state, pod_set)
        if enlarges:
            per_pod = lacking_per_pod(state, workload.namespace, pod_set, enlarges)
        else:
            per_pod = per_pod_amounts(state, workload.namespace, pod_set)
        if "pods" in covered:
            per_pod["pods"] = 0 if enlarges else 1  # Even at 0, it ties the group to the flavor that they run on.
        if pod_set.real_requests:
            for name in _only_added(state, workload.namespace, pod_set) - covered:
                per_pod.pop(name, None)
        count = max(0, pod_set.count - (workload.reclaimable or {}).get(pod_set.name, 0))
        if violation := conflict or limit_violation(pod, limit_ranges):
            objections.append(f"pod set {pod_set.name}: {violation}")
        needs_machines = pod_set.one_per_node and EXECUTORS[workload.executor].runs_tasks
        if needs_machines and pool_set_name(pod_set.node_pool) not in state.nodes.sets:
            objections.append(f"pool {pod_set.node_pool} has no machines; start a worker with --machine")
        if must_be_covered and (
            uncovered := [name for name in per_pod if per_pod[name] * count and name not in covered]
        ):
            objections.append(f"ClusterQueue {queue.name} has no quota for {', '.join(uncovered)}")
        groups = tuple(
            GroupDemand(wanted, tuple(FlavorOption(f.metadata.name, f, objection(pod, f)) for f in group.flavors))
            for group in queue.groups
            if (wanted := {resource: per_pod[resource] for resource in group.resources if resource in per_pod})
        )
        pod_sets.append(PodSetDemand(pod_set.name, count, pod_set.min_count, groups))
    if type(workload) is Increment:
        pod_sets = on_held_flavors(workload, pod_sets)
        workload, misfits = beside_its_pods(state, workload)
        objections += misfits
    is_placed = is_placed and not enlarges
    if is_placed:
        pod_sets = with_gangs(state, workload, queue, pod_sets)
        is_placed = any(pod_set.is_placed for pod_set in pod_sets)
    first_choice = first_choice_of(pod_sets) if state.shortcuts and not (objections or is_placed) else None
    return Demand(tuple(pod_sets), "; ".join(objections), {}, first_choice, is_placed)
