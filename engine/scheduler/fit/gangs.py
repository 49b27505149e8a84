"""Which flavors can place a pod set, and the gang that it would be on each. This is part of working out a demand."""

from functools import reduce
from itertools import pairwise

from msgspec.structs import replace

from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.queues import ResourceFlavor
from tidegate.engine.model.objects.topology_requests import MAX_PLACED_PODS, TopologyRequest
from tidegate.engine.protocol.records import PodSet, PodSetAssignment, PodSetUpdate, Workload
from tidegate.engine.rules.checks import provisions_nodes
from tidegate.engine.scheduler.fit.pods import created_pod, node_requests
from tidegate.engine.state.demand import FlavorOption, GroupDemand, PodSetDemand
from tidegate.engine.state.increments import Increment
from tidegate.engine.state.nodes.domains import NodeSet, PerPod
from tidegate.engine.state.nodes.gangs import Gang, NodeFilter
from tidegate.engine.state.nodes.index import per_pod_of, pool_set_name
from tidegate.engine.state.queues import QueueState
from tidegate.engine.state.state import State

_NO_REQUEST = TopologyRequest()


def with_gangs(state: State, workload: Workload, queue: QueueState, demands: list[PodSetDemand]) -> list[PodSetDemand]:
    """The same pod sets, with a gang or an objection for each flavor. A leader's quota joins that of its workers."""
    demands = list(demands)
    leaders = _leaders(workload.pod_sets)
    for workers, leader in leaders.items():
        demands[workers] = demands[workers]._replace(groups=_joint_groups(queue, demands[workers], demands[leader]))
        demands[leader] = demands[leader]._replace(groups=(), workers=workers, own_groups=demands[leader].groups)
    for index in range(len(demands)):
        if index not in leaders.values():
            demands[index] = _Placer(state, workload, demands, index, leaders.get(index)).demand(queue)
    return demands


def gang_on(
    state: State, node_set: NodeSet, pod_set: PodSet, flavor: ResourceFlavor | None, per_pod: dict[str, int], count: int
) -> Gang:
    """Raises `InvalidError` if the node set's levels cannot give what the pod set asks for."""
    request, (pod, _) = pod_set.topology_request or _NO_REQUEST, created_pod(state, pod_set)

    def depth(level: str, field: str) -> int:
        if level and level not in node_set.levels:
            problem = f"{node_set.title} has no level {level}, only {', '.join(node_set.levels)}"
            raise InvalidError(f"topologyRequest.{field}", problem)
        return node_set.levels.index(level) + 1 if level else 0

    field = "podSetSliceRequiredTopology" if request.pod_set_slice_size else "podsetSliceRequiredTopologyConstraints"
    required, preferred = depth(request.required, "required"), depth(request.preferred, "preferred")
    layers = tuple((depth(layer.topology, field), layer.size) for layer in request.layers)
    if layers and layers[0][0] < max(required, preferred):
        raise InvalidError(f"topologyRequest.{field}", f"is wider than {request.required or request.preferred}")
    if any(outer[0] >= inner[0] for outer, inner in pairwise(layers)):
        raise InvalidError(f"topologyRequest.{field}", "each level must be narrower than the one before")
    if count > MAX_PLACED_PODS:
        raise InvalidError("count", f"at most {MAX_PLACED_PODS} pods can be placed")
    # A pool's nodes are not chosen by the flavor, so its labels narrow them down.
    wanted = (flavor.spec.node_labels if flavor else {}) | pod.node_selector
    selector = {key: value for key, value in wanted.items() if node_set.labels.get(key) != value}
    tolerations = (*pod.tolerations, *(flavor.spec.tolerations if flavor else ()))
    return Gang(
        node_set,
        _with_one_pod(per_pod),
        count,
        required,
        preferred,
        layers,
        node_filter=NodeFilter(selector, pod.required_nodes, tolerations),
        one_per_node=pod_set.one_per_node,
        shortcuts=state.shortcuts,
    )


def assigned_gang(state: State, workload: Workload, assigned: PodSetAssignment, count: int) -> Gang:
    """For pods whose flavors are fixed, with what its admission checks add to them. Raises `InvalidError`."""
    if (node_set := state.nodes.sets.get(assigned.node_set)) is None:
        raise InvalidError("", f"flavor {assigned.node_set} has no topology any more")
    found = (state.objects.get(f"ResourceFlavor/{name}") for name in (node_set.name, *assigned.flavors.values()))
    flavor = next((each for each in found if isinstance(each, ResourceFlavor)), None)
    updates = (each for check in workload.checks for each in check.pod_set_updates if each.name == assigned.name)
    flavor = reduce(_with_update, updates, flavor) if flavor else None
    asked = next(each for each in workload.pod_sets if each.name == assigned.name)
    return gang_on(state, node_set, asked, flavor, per_pod_of(assigned), count)


def _with_update(flavor: ResourceFlavor, update: PodSetUpdate) -> ResourceFlavor:
    labels, tolerations = flavor.spec.node_labels | update.node_selector, flavor.spec.tolerations + update.tolerations
    return replace(flavor, spec=replace(flavor.spec, node_labels=labels, tolerations=tolerations))


def delayed_gangs(state: State, workload: Workload) -> list[Gang]:
    """Of the pod sets whose placement was delayed, in the order in which they are placed. Raises `InvalidError`."""
    assert workload.admission is not None
    pod_sets, leaders, gangs = workload.admission.pod_sets, _leaders(workload.pod_sets), []
    for index, assigned in enumerate(pod_sets):
        if assigned.delayed_placement and index not in leaders.values():
            gang = replace(assigned_gang(state, workload, assigned, assigned.count), pod_set=index)
            if index in leaders and (leader := pod_sets[leaders[index]]).delayed_placement:
                gang = replace(gang, leader=_with_one_pod(per_pod_of(leader)), leader_pod_set=leaders[index])
            gangs.append(gang)
    return sorted(gangs, key=lambda gang: gang.turn)


def _with_one_pod(per_pod: dict[str, int]) -> PerPod:
    return tuple((per_pod | {"pods": 1}).items())


def _leaders(pod_sets: tuple[PodSet, ...]) -> dict[int, int]:
    """For the position of each group's workers, that of their leader."""
    groups: dict[str, list[int]] = {}
    for index, pod_set in enumerate(pod_sets):
        if pod_set.topology_request and pod_set.topology_request.pod_set_group_name:
            groups.setdefault(pod_set.topology_request.pod_set_group_name, []).append(index)
    return dict((one, other) if pod_sets[other].count == 1 else (other, one) for one, other in groups.values())


def _joint_groups(queue: QueueState, workers: PodSetDemand, leader: PodSetDemand) -> tuple[GroupDemand, ...]:
    joint = []
    for listed in queue.groups:
        ours, theirs = (
            next((group for group in each.groups if not group.per_pod.keys().isdisjoint(listed.resources)), None)
            for each in (workers, leader)
        )
        if theirs:
            pairs = zip((ours or theirs).options, theirs.options, strict=True)
            options = tuple(one if one.objection else other for one, other in pairs)
            amounts = {resource: amount * leader.count for resource, amount in theirs.per_pod.items()}
            joint.append(GroupDemand(ours.per_pod if ours else {}, options, amounts))
        elif ours:
            joint.append(ours)
    return tuple(joint)


class _Placer:
    """For one pod set, with its leader if it has one."""

    def __init__(
        self, state: State, workload: Workload, demands: list[PodSetDemand], index: int, leader: int | None
    ) -> None:
        self._state, self._workload, self._index, self._leader = state, workload, index, leader or 0
        self._pod_set, self._demand = workload.pod_sets[index], demands[index]
        self._per_pod = node_requests(state, workload.namespace, self._pod_set)
        self._leader_pod: dict[str, int] | None = None
        if leader is not None and demands[leader].count:
            self._leader_pod = node_requests(state, workload.namespace, workload.pod_sets[leader])

    def demand(self, queue: QueueState) -> PodSetDemand:
        demand, request = self._demand, self._pod_set.topology_request or _NO_REQUEST
        if pool := self._state.nodes.sets.get(pool_set_name(self._pod_set.node_pool)):
            return self._in_pool(pool)
        is_placed = request.asks_for_placement or (
            bool(demand.groups) and all(f.spec.topology_name for group in queue.groups for f in group.flavors)
        )
        requested = {*self._per_pod, *(self._leader_pod or ())}
        groups = []
        for group in demand.groups:
            is_requested = not requested.isdisjoint((*group.per_pod, *(group.for_leader or ())))
            options = (self._option(each, is_placed, is_requested) for each in group.options)
            groups.append(group._replace(options=tuple(self._delayed_if_provisioned(each, queue) for each in options)))
        return demand._replace(groups=tuple(groups), is_placed=is_placed)

    def _option(self, option: FlavorOption, is_placed: bool, is_requested: bool) -> FlavorOption:
        node_set = self._state.nodes.sets.get(option.name)
        if option.objection or (node_set is None and not (is_placed and is_requested)):
            return option
        if node_set is None:
            return option._replace(objection=f"flavor {option.name} has no topology to place the pods in")
        if not is_placed:
            return option._replace(objection=f"flavor {option.name} is only for pods that ask for a topology")
        return self._placed(option, node_set)

    def _delayed_if_provisioned(self, option: FlavorOption, queue: QueueState) -> FlavorOption:
        is_growth = type(self._workload) is Increment  # It has no second pass.
        if (
            option.gang
            and not is_growth
            and provisions_nodes(self._state, queue.definition, self._workload, option.name)
        ):
            return option._replace(gang=None, delayed_gang=option.gang)
        return option

    def _in_pool(self, pool: NodeSet) -> PodSetDemand:
        """The flavor of its first resource group chooses among the pool's nodes."""
        demand = self._demand._replace(is_placed=True)
        if not demand.groups:
            try:
                return demand._replace(gang=self._gang(pool, None))
            except InvalidError:
                return demand
        first, *others = demand.groups
        options = tuple(each if each.objection else self._placed(each, pool) for each in first.options)
        return demand._replace(groups=(first._replace(options=options), *others))

    def _placed(self, option: FlavorOption, node_set: NodeSet) -> FlavorOption:
        try:
            return option._replace(gang=self._gang(node_set, option.flavor))
        except InvalidError as error:
            return option._replace(objection=f"flavor {option.name} cannot place it ({error})")

    def _gang(self, node_set: NodeSet, flavor: ResourceFlavor | None) -> Gang:
        gang = gang_on(self._state, node_set, self._pod_set, flavor, self._per_pod, self._demand.count)
        leader = None if self._leader_pod is None else _with_one_pod(self._leader_pod)
        return replace(gang, pod_set=self._index, leader=leader, leader_pod_set=self._leader)
