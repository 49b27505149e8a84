"""A copy of the state in which other namespaces have no names.

An answer that is worked out on it cannot give one away, whatever sentences are added to `explain` later. Their
namespaces, workloads, LocalQueues and ClusterQueues are numbers here, which hold for one answer only.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.fold.accounting import first_shape
from tidegate.engine.model.basics.labels import NAMESPACE_NAME
from tidegate.engine.model.basics.meta import LabelRequirement, LabelSelector, ObjectMeta
from tidegate.engine.model.objects.manifests import QueueObject, key_of
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue
from tidegate.engine.protocol.records import Admission, Dependency, Eviction, Workload, workload_key
from tidegate.engine.state.state import State

E = TypeVar("E", bound=Eviction)

_OPTION_PREFIX = "tidegate/"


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
        kept = [each for each in workloads if self._is_own(each) or not _waits_on_array(each)]
        self._known_queues |= {each.admission.cluster_queue for each in kept if each.admission and self._is_own(each)}
        copies = [self.workload(each) for each in kept]
        # Only selectors read a Namespace, and they are resolved here.
        renamed = {key_of(each): self._object(each) for each in objects if each.kind != "Namespace"}
        keys = {key: key_of(each) for key, each in renamed.items()}
        shell.nodes = real.nodes
        shell.base = replace(
            real.base,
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
        if not eviction.preemptor:
            return eviction
        hidden = replace(
            eviction, preemptor=self.key(eviction.preemptor), preemptor_queue=self._queue(eviction.preemptor_queue)
        )
        return eviction if hidden == eviction else replace(hidden, message=words.why_evicted(self._namespace, hidden))

    def workload(self, real: Workload) -> Workload:
        if self._is_own(real):
            return replace(real, eviction=real.eviction and self.eviction(real.eviction))
        namespace, _, name = self.key(real.key).partition("/")
        return replace(
            real,
            namespace=namespace,
            name=name,
            uid=name,
            queue=self._local_queue(real.namespace, real.queue),
            admission=self._admission(real.admission, name),
            claim=self._admission(real.claim, name),
            eviction=real.eviction and Eviction(name, real.eviction.attempt, real.eviction.reason, real.eviction.cause),
            checks=tuple(replace(each, message="", pod_set_updates=()) for each in real.checks),
            gates=tuple(self._number("gate", each) for each in real.gates),
            after=tuple(self._dependency(real.namespace, each) for each in real.after),
            owner=None,
            array=None,
            labels={},
            annotations={},
            inbox="submissions",
            user="",
            cancelled_by="",
            reason="",
            message="",
            earlier_uids=(),
        )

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

    def _admission(self, admission: Admission | None, uid: str) -> Admission | None:
        return admission and replace(admission, uid=uid, cluster_queue=self._queue(admission.cluster_queue))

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
        return replace(real, metadata=self._metadata(real, name))  # Its namespace's pods may refer to it by name.

    def _metadata(self, real: QueueObject, name: str) -> ObjectMeta:
        options = {key: value for key, value in real.metadata.annotations.items() if key.startswith(_OPTION_PREFIX)}
        namespace = self._space(real.metadata.namespace)
        return replace(real.metadata, name=name, namespace=namespace, generate_name="", labels={}, annotations=options)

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


def _waits_on_array(workload: Workload) -> bool:
    return workload.is_throttled or any(each.array for each in workload.after)
