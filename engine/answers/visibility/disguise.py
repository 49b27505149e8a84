"""A copy of the state in which other namespaces have no names.

An answer that is worked out on it cannot give one away, whatever sentences are added to `explain` later. Their
namespaces, workloads, LocalQueues and ClusterQueues are numbers here, which hold for one answer only.
Their records are made anew from the fields that are listed here, so a field that is added later is withheld too.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.fold.totals.accounting import first_shape
from tidegate.engine.model.basics.labels import NAMESPACE_NAME
from tidegate.engine.model.basics.meta import LabelRequirement, LabelSelector, ObjectMeta
from tidegate.engine.model.objects.manifests import QueueObject, key_of
from tidegate.engine.model.objects.pods import PodSpec, ResourceClaim
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue
from tidegate.engine.protocol.records import Admission, Dependency, Eviction, Growth, PodSet, Workload, workload_key
from tidegate.engine.state.state import State

E = TypeVar("E", bound=Eviction)
S = TypeVar("S", bound=Struct)

_OPTION_PREFIX = "tidegate/"
# The texts that the policy reads. Each is a fixed word, an amount, or names something that is in no namespace.
_OF_WORKLOAD = "executor shape priority_class priority_kind state pods_ready outcome requeued_reason deactivation_cause"
_OF_POD = "containers init_containers overhead resources runtime_class_name node_selector tolerations affinity"
_OF_ASSIGNMENT = "flavors usage node_selector tolerations topology_assignment node_set pod_requests delayed_placement"


def _only(real: S, kept: str = "", **given: object) -> S:
    """A copy with its numbers, the fields that are named in `kept`, and those given. The rest have their defaults."""
    numbers = {
        name: value
        for name in real.__struct_fields__
        if (value := getattr(real, name)) is None or isinstance(value, int | float)
    }
    return type(real)(**numbers | {name: getattr(real, name) for name in kept.split()} | given)


class Disguise:
    """For one answer to the people of one namespace."""

    def __init__(self, state: State, namespace: str) -> None:
        self._state, self._namespace = state, namespace
        self.local_queues = [local for local in state.local_queues.values() if local.namespace == namespace]
        self._known_queues = {local.queue.name for local in self.local_queues if local.queue}
        self._numbers: dict[str, dict[str, int]] = {}

    def copy(self, workloads: Iterable[Workload], objects: Iterable[QueueObject], now: int) -> State:
        """Workloads are numbered in this order. Other namespaces' arrays are left out, and what waits on them."""
        real, shell = self._state, State()
        current = (replace(each, after=real.parents_left(each)) if each.after else each for each in workloads)
        kept = [each for each in current if self._is_own(each) or not _waits_on_array(each)]
        self._known_queues |= {each.admission.cluster_queue for each in kept if each.admission and self._is_own(each)}
        copies = [self.workload(each) for each in kept]
        # Only selectors read a Namespace, and they are resolved here.
        renamed = {key_of(each): self._object(each) for each in _in_order(objects) if each.kind != "Namespace"}
        keys = {key: key_of(each) for key, each in renamed.items()}
        shell.nodes = real.nodes
        shell.base = _only(
            real.base,
            "clusters",
            configuration=replace(real.configuration, managed_jobs_namespace_selector=None),
            consumption={keys[key]: each for key, each in real.base.consumption.items() if key in keys},
            spending={keys[key]: each for key, each in real.base.spending.items() if key in keys},
            arrays={uid: each for uid, each in real.base.arrays.items() if each.namespace == self._namespace},
        )
        seen = fork(shell, copies, now, objects={keys[key]: each for key, each in renamed.items()})
        for original, copy in zip(kept, copies, strict=True):
            if earlier := real.base.ledger.run_times.get(first_shape(original)):
                seen.base.ledger.run_times[first_shape(copy)] = earlier
        return seen

    def key(self, key: str) -> str:
        namespace, _, _ = key.partition("/")
        return key if namespace == self._namespace else f"{self._space(namespace)}/{self._number('Workload', key)}"

    def eviction(self, eviction: E) -> E:
        """Of one of the namespace's own workloads."""
        preemptor = eviction.preemptor and self.key(eviction.preemptor)
        queue = self._queue(eviction.preemptor_queue)
        seen = _only(eviction, "uid reason cause message cancelled_by", preemptor=preemptor, preemptor_queue=queue)
        if (preemptor, queue) == (eviction.preemptor, eviction.preemptor_queue):
            return seen
        return replace(seen, message=words.why_evicted(self._namespace, seen))

    def workload(self, real: Workload) -> Workload:
        if self._is_own(real):
            return replace(real, eviction=real.eviction and self.eviction(real.eviction))
        namespace, _, name = self.key(real.key).partition("/")
        return _only(
            real,
            f"{_OF_WORKLOAD} evictions unhealthy_nodes",
            namespace=namespace,
            name=name,
            uid=name,
            queue=self._local_queue(real.namespace, real.queue),
            pod_sets=tuple(map(self._pod_set, real.pod_sets)),
            admission=self._admission(real.admission, name),
            claim=self._admission(real.claim, name),
            reclaimable=real.reclaimable and self._counts(real.reclaimable),
            growth=real.growth and self._growth(real.growth),
            eviction=real.eviction and _only(real.eviction, "reason cause", uid=name),
            checks=tuple(_only(each, "name state") for each in real.checks),
            gates=tuple(self._number("gate", each) for each in real.gates),
            after=tuple(self._dependency(real.namespace, each) for each in real.after),
        )

    def _growth(self, real: Growth) -> Growth:
        sizes = {self._number("PodSet", name): requests for name, requests in real.real_requests.items()}
        return _only(real, counts=self._counts(real.counts), real_requests=sizes)

    def _pod_set(self, real: PodSet) -> PodSet:
        request, devices = real.topology_request, real.devices
        if request:
            group = request.pod_set_group_name and self._number("group", request.pod_set_group_name)
            levels = "required preferred pod_set_slice_required_topology podset_slice_required_topology_constraints"
            request = _only(request, levels, pod_set_group_name=group)
        return _only(
            real,
            "requests real_requests unsupported node_pool",
            name=self._number("PodSet", real.name),
            pod=real.pod and _pod(real.pod),
            topology_request=request,
            devices=devices and _only(devices, "requests replaces on_node", problem=devices.problem and "withheld"),
        )

    def _counts(self, by_pod_set: dict[str, int]) -> dict[str, int]:
        return {self._number("PodSet", name): count for name, count in by_pod_set.items()}

    def _is_own(self, workload: Workload) -> bool:
        return workload.namespace == self._namespace

    def _number(self, kind: str, name: str) -> str:
        numbers = self._numbers.setdefault(kind, {})
        return words.stand_in(numbers.setdefault(name, len(numbers) + 1))

    def _space(self, namespace: str) -> str:
        return namespace if namespace in ("", self._namespace) else self._number("Namespace", namespace)

    def _queue(self, name: str) -> str:
        """A team's ClusterQueue is often named after it."""
        return name if not name or name in self._known_queues else self._number("ClusterQueue", name)

    def _local_queue(self, namespace: str, name: str) -> str:
        return name if namespace == self._namespace else self._number("LocalQueue", f"{namespace}/{name}")

    def _admission(self, real: Admission | None, uid: str) -> Admission | None:
        if real is None:
            return None
        pod_sets = tuple(_only(each, _OF_ASSIGNMENT, name=self._number("PodSet", each.name)) for each in real.pod_sets)
        return _only(real, uid=uid, cluster_queue=self._queue(real.cluster_queue), pod_sets=pod_sets)

    def _dependency(self, namespace: str, real: Dependency) -> Dependency:
        key = workload_key(namespace, real.name)
        parent = self._state.find(key)
        return Dependency(self._number("Workload", parent.key if parent else key), real.any_outcome)

    def _object(self, real: QueueObject) -> QueueObject:
        namespace, name = real.metadata.namespace, real.metadata.name
        if isinstance(real, ClusterQueue):
            spec = replace(real.spec, namespace_selector=self._selector(real))
            return replace(real, metadata=self._metadata(real, self._queue(name)), spec=spec)
        if namespace in ("", self._namespace):
            return real
        if isinstance(real, LocalQueue):
            local_spec = replace(real.spec, cluster_queue=self._queue(real.spec.cluster_queue))
            return replace(real, metadata=self._metadata(real, self._local_queue(namespace, name)), spec=local_spec)
        return replace(real, metadata=self._metadata(real, self._number(f"{real.kind} {namespace}", name)))

    def _metadata(self, real: QueueObject, name: str) -> ObjectMeta:
        options = {key: value for key, value in real.metadata.annotations.items() if key.startswith(_OPTION_PREFIX)}
        namespace = self._space(real.metadata.namespace)
        return _only(real.metadata, "uid creation_timestamp", name=name, namespace=namespace, annotations=options)

    def _selector(self, queue: ClusterQueue) -> LabelSelector | None:
        """One that selects the same namespaces. The real one may name others, or the labels of their teams."""
        selector = queue.spec.namespace_selector
        if selector is None or selector == LabelSelector():
            return selector
        selected = tuple(dict.fromkeys(self._selected(queue.metadata.name, selector)))
        return LabelSelector(match_expressions=(LabelRequirement(key=NAMESPACE_NAME, operator="In", values=selected),))

    def _selected(self, queue: str, selector: LabelSelector) -> Iterator[str]:
        for local in self._state.queues[queue].local_queues.values():
            if selector.matches(self._state.namespace_labels(local.namespace)):
                yield self._space(local.namespace)


def _pod(real: PodSpec) -> PodSpec:
    return _only(real, _OF_POD, resource_claims=(ResourceClaim(),) * len(real.resource_claims))


def _in_order(objects: Iterable[QueueObject]) -> list[QueueObject]:
    """A namespace's LimitRanges apply in the order of their names, which their numbers must keep."""
    return sorted(objects, key=lambda each: each.metadata.name if each.kind == "LimitRange" else "")


def _waits_on_array(workload: Workload) -> bool:
    return workload.is_throttled or any(each.array for each in workload.after)
