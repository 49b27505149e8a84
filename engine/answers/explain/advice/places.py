"""What would give a place to a gang that has none."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.advice.variants import asking, selecting_any, tolerating_all
from tidegate.engine.answers.explain.room import closed_nodes
from tidegate.engine.answers.explain.subject import Subject
from tidegate.engine.model.basics.quantity import amount_of, format_amount, is_bytes
from tidegate.engine.model.objects.nodes import Node, NodeCondition
from tidegate.engine.protocol.records import NodeRecord, PodSet, Workload
from tidegate.engine.protocol.workers.machines import DRAINED, is_machine
from tidegate.engine.state.nodes.gangs import Gang

_READY = (NodeCondition(type="Ready", status="True"),)


def ways_to_place(subject: Subject) -> Iterator[str]:
    """Each is enough by itself, for its quota too."""
    if gang := subject.fit.without_place:
        for advice in (_spread_out, _fewer_pods, _smaller_pods, _other_nodes, _open_nodes):
            yield from advice(subject, gang)


def _with(subject: Subject, gang: Gang, change: Callable[[PodSet], PodSet], *, leader_too: bool = False) -> Workload:
    chosen = {gang.pod_set, gang.leader_pod_set} if leader_too and gang.leader else {gang.pod_set}
    pod_sets = (change(each) if index in chosen else each for index, each in enumerate(subject.workload.pod_sets))
    return replace(subject.workload, pod_sets=tuple(pod_sets))


def _of_pod_set(subject: Subject, gang: Gang) -> str:
    pod_sets = subject.workload.pod_sets
    return f" in pod set {pod_sets[gang.pod_set].name}" if pod_sets[1:] else ""


def _largest(choices: range, works: Callable[[int], bool]) -> int | None:
    """Halves the range. What it returns has been tried."""
    if not choices or not works(choices[0]):
        return None
    return choices[bisect_left(choices, True, lo=1, key=lambda each: not works(each)) - 1]


def _spread_out(subject: Subject, gang: Gang) -> Iterator[str]:
    def works(required: str, preferred: str) -> bool:
        def change(pod_set: PodSet) -> PodSet:
            request = pod_set.topology_request
            return replace(
                pod_set, topology_request=request and replace(request, required=required, preferred=preferred)
            )

        return subject.would_start(_with(subject, gang, change, leader_too=True))

    if gang.required:
        *wider, own = gang.node_set.levels[: gang.required]
        if level := next((each for each in reversed(wider) if works(each, "")), None):
            yield f"require {level} instead of {own}{_of_pod_set(subject, gang)}"
        if works("", own):
            yield f"prefer {own} instead of requiring it{_of_pod_set(subject, gang)}"


def _fewer_pods(subject: Subject, gang: Gang) -> Iterator[str]:
    def works(count: int) -> bool:
        return subject.would_start(_with(subject, gang, lambda each: replace(each, count=count, min_count=None)))

    step = gang.layers[0][1] if gang.layers else 1
    if not subject.workload.reclaimable and (count := _largest(range(step, gang.count, step), works)):
        yield f"ask for at most {words.counted(count, 'pod')}{_of_pod_set(subject, gang)}"


def _smaller_pods(subject: Subject, gang: Gang) -> Iterator[str]:
    requests = subject.workload.pod_sets[gang.pod_set].requests
    for resource, quantity in requests.items():

        def works(amount: int, resource: str = resource) -> bool:
            less = requests | {resource: format_amount(resource, amount)}
            return subject.would_start(_with(subject, gang, lambda each: asking(each, less)))

        step = 1000 if resource == "cpu" else 2**30 if is_bytes(resource) else 1
        if amount := _largest(range(step, amount_of(resource, quantity), step), works):
            most = f"{format_amount(resource, amount)} {resource}"
            yield f"ask for at most {most} for each pod{_of_pod_set(subject, gang)}"


def _other_nodes(subject: Subject, gang: Gang) -> Iterator[str]:
    if subject.would_start(_with(subject, gang, tolerating_all, leader_too=True)):
        yield f"tolerate the taints that rule nodes out{_of_pod_set(subject, gang)}"
    if subject.would_start(_with(subject, gang, selecting_any, leader_too=True)):
        yield f"drop its node selector and affinity{_of_pod_set(subject, gang)}"


def _open_nodes(subject: Subject, gang: Gang) -> Iterator[str]:
    closed = closed_nodes(subject.state.nodes, gang.node_set)
    for reason, verb in (("cordoned", "uncordon"), ("not ready", "bring back")):
        if (records := closed.get(reason)) and _starts_if_opened(subject, records):
            is_drain = reason == "cordoned" and all(is_machine(each.node) for each in records)
            names = words.listed([each.node.metadata.name for each in records])
            yield f"{'end the drain of' if is_drain else verb} {names}"


def awaits_machines(subject: Subject) -> bool:
    """Whether it would start if the machines that are drained or down were back in service."""
    if not (gang := subject.fit.without_place):
        return False
    closed = closed_nodes(subject.state.nodes, gang.node_set).values()
    machines = [each for records in closed for each in records if is_machine(each.node)]
    return bool(machines) and _starts_if_opened(subject, machines)


def _starts_if_opened(subject: Subject, records: list[NodeRecord]) -> bool:
    nodes = subject.state.nodes
    for record in records:
        nodes.set_node(record.node.metadata.name, replace(record, node=_opened(record.node)))
    try:
        return subject.would_start(subject.workload)
    finally:
        for record in records:
            nodes.set_node(record.node.metadata.name, record)


def _opened(node: Node) -> Node:
    """Kubernetes lifts its own taints with the condition that they stand for."""
    taints = tuple(
        each for each in node.spec.taints if each != DRAINED and not each.key.startswith("node.kubernetes.io/")
    )
    spec = replace(node.spec, unschedulable=False, taints=taints)
    return replace(node, spec=spec, status=replace(node.status, conditions=_READY))
