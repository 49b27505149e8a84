"""Moves the pods of a failed node, or evicts their workload if they cannot move."""

from collections import Counter

from msgspec.structs import replace

from tidegate.engine.fold.decision import Decision
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import PodSet, PodSetAssignment, Workload
from tidegate.engine.protocol.workers.machines import CORDONED, DRAINED, MACHINE_LOST, is_lost, is_machine
from tidegate.engine.scheduler.fit.gangs import assigned_gang
from tidegate.engine.scheduler.fit.pods import created_pod
from tidegate.engine.scheduler.placement.replacement import assignment_of, replacing, survivors
from tidegate.engine.scheduler.placement.search import find_place
from tidegate.engine.state.nodes.domains import Domain
from tidegate.engine.state.nodes.gangs import Gang, NodeFilter
from tidegate.engine.state.nodes.index import POOL_PREFIX
from tidegate.engine.state.state import State


def mend_stranded(decision: Decision) -> None:
    """Call only once every attached cluster has been heard in full, as until then a node may only seem to be gone."""
    state = decision.state
    while state.agenda.stranded and not (decision.full or decision.is_out_of_steps):
        key = next(iter(state.agenda.stranded))
        workload = state.workloads.get(key)
        if workload and workload.state == "Admitted" and not _is_a_lone_pod(workload):
            _mend(decision, workload)
        del state.agenda.stranded[key]


def _is_a_lone_pod(workload: Workload) -> bool:
    """It cannot move, and its workload ends with it."""
    return bool(workload.owner and workload.owner.kind == "Pod") and sum(each.count for each in workload.pod_sets) == 1


def _mend(decision: Decision, workload: Workload) -> None:
    state, key = decision.state, workload.key
    hosts = _failed_hosts(state, workload)
    machines = [node for node in map(state.nodes.node_of, hosts) if node and is_machine(node)]
    if machines and EXECUTORS[workload.executor].runs_tasks:
        _evict(decision, workload, *_fate_of(max(machines, key=is_lost)))
        return
    for host in hosts:
        if host not in workload.unhealthy_nodes and len(workload.unhealthy_nodes) < 2:
            decision.emit(facts.NodeFailed(workload.attempt, host), key)
    if not (failed := workload.unhealthy_nodes):
        return
    if len(failed) > 1:
        message = f"nodes {' and '.join(failed[:2])} have failed"
    elif not EXECUTORS[workload.executor].can_move:
        message = f"node {failed[0]} has failed"
    elif pod_sets := _moved(state, workload, failed[0]):
        decision.emit(facts.Moved(workload.attempt, failed[0], pod_sets), key)
        return
    else:
        message = f"node {failed[0]} has failed, and its pods have no other place beside the rest"
    _evict(decision, workload, "", message)


def _evict(decision: Decision, workload: Workload, cause: str, message: str) -> None:
    decision.emit(facts.Evicted(workload.uid, workload.attempt, "NodeFailures", cause, message), workload.key)
    decision.state.agenda.review[workload.key] = None


def _fate_of(machine: Node) -> tuple[str, str]:
    """The cause of the eviction, and its message."""
    if is_lost(machine):
        return MACHINE_LOST, f"machine {machine.host} is lost"
    if DRAINED in machine.spec.taints:
        return "Drained", f"machine {machine.host} is drained"
    return "", f"machine {machine.host} is out of service"


def _failed_hosts(state: State, workload: Workload) -> list[str]:
    """A node that is only unready or tainted has not failed while pods live on it, which only their adapter can see."""
    assert workload.admission is not None
    has_pods, failed = EXECUTORS[workload.executor].runs_pods, []
    for assigned in workload.admission.pod_sets:
        if assigned.node_set not in state.nodes.sets and not assigned.node_set.startswith(POOL_PREFIX):
            continue  # adopted under a Topology that is not known, so its nodes may not be either
        asked = _asked(workload, assigned)
        tolerations = (*created_pod(state, asked)[0].tolerations, *assigned.tolerations)
        for_good = NodeFilter({}, None, tuple(each for each in tolerations if each.toleration_seconds is None))
        state.nodes.meter.steps += len(hosts := assigned.hosts) // 4 + 1
        for host in hosts:
            node = state.nodes.node_of(host)
            if node is None or not node.status.conditions or not (has_pods or _is_well(node, for_good)):
                failed.append(host)
    return failed


def _is_well(node: Node, tolerating: NodeFilter) -> bool:
    """A cordon is no failure, and no toleration keeps work on a drained machine."""
    taints = tuple(taint for taint in node.spec.taints if taint.key != CORDONED.key)
    return node.is_ready and DRAINED not in taints and tolerating.untolerated(taints) is None


def _asked(workload: Workload, assigned: PodSetAssignment) -> PodSet:
    return next(each for each in workload.pod_sets if each.name == assigned.name)


def _moved(state: State, workload: Workload, host: str) -> tuple[PodSetAssignment, ...] | None:
    """Each pod set goes by itself, and nobody is preempted."""
    assert workload.admission is not None
    pod_sets = list(workload.admission.pod_sets)
    gangs: list[Gang] = []
    stayers: list[Counter[Domain]] = []
    for index, assigned in enumerate(pod_sets):
        if not assigned.topology_assignment or host not in assigned.hosts:
            continue
        node_set = state.nodes.sets.get(assigned.node_set)
        if node_set is None or (staying := survivors(node_set, assigned.topology_assignment, host)) is None:
            return None
        lost = sum(each.count for each in assigned.topology_assignment.domains if each.values[-1] == host)
        try:
            gang = assigned_gang(state, workload, assigned, lost)
        except InvalidError:
            return None
        assert gang.node_filter is not None
        gang.node_filter.bar(assigned.hosts if gang.one_per_node else [host])
        gangs.append(replace(replacing(gang, staying), pod_set=index, shortcuts=False))
        stayers.append(staying)
    if (packings := find_place(gangs, "vacant")) is None:
        return None
    for (gang, leaves, _), staying in zip(packings, stayers, strict=True):
        merged = sorted((staying + Counter(dict(leaves))).items(), key=lambda each: each[0].path)
        assignment = assignment_of(gang.node_set, merged)
        pod_sets[gang.pod_set] = replace(pod_sets[gang.pod_set], topology_assignment=assignment)
    return tuple(pod_sets)
