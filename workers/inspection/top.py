"""`tidegate top`: each queue's quota and reservations beside what its work really uses."""

import asyncio
import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec

from tidegate.adapters.kubernetes.kube.pods.pod_usage import MEASURED_RESOURCES, Measurement, pod_usage
from tidegate.engine.client.reading.lookup import not_found
from tidegate.engine.client.session import Session
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.model.objects.manifests import KINDS, QueueObject, key_of, object_key
from tidegate.engine.model.objects.queues import ClusterQueue, LocalQueue
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import run_ids
from tidegate.engine.state.grants import usage_of
from tidegate.engine.store.rq.runs import Runs

if TYPE_CHECKING:
    from tidegate.adapters.kubernetes.kube.api import Api

IDLE_BELOW = 0.25
"""The part of its reservation under which a workload is pointed out, if it leaves this much unused:"""
_WORTH_SAYING = {"cpu": 500, "memory": 512 * 2**20}


class ResourceUse(msgspec.Struct):
    """In millicores for cpu, and whole units for the rest."""

    resource: str
    quota: int
    reserved: int
    used: int | None
    """None if it holds some of the resource and nothing was measured."""


class QueueUse(msgspec.Struct, rename="camel"):
    name: str
    namespace: str
    cluster_queue: str
    workloads: int
    unmeasured_workloads: int
    resources: list[ResourceUse]


class Underused(msgspec.Struct, rename="camel"):
    name: str
    namespace: str
    queue: str
    resource: str
    reserved: int
    used: int
    running_seconds: int


class TopReport(msgspec.Struct):
    kind: str
    items: list[QueueUse]
    total: list[ResourceUse]
    underused: list[Underused]
    notes: list[str]


class TopScope(NamedTuple):
    kind: str
    """ClusterQueue or LocalQueue."""
    namespace: str
    """Empty for all."""
    names: Sequence[str]


class _Holding(NamedTuple):
    workload: Workload
    reserved: Counter[str]
    measured: Measurement | None


class Top:
    """A context manager. It turns to the cluster only when a workload in scope runs there."""

    def __init__(self, session: Session, scope: TopScope, kubeconfig: str | None, context: str | None) -> None:
        self._session, self._scope = session, scope
        self._kubeconfig, self._context = kubeconfig, context
        self._api: Api | None = None
        self._connections = contextlib.AsyncExitStack()
        self._runner = asyncio.Runner()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._connections.aclose())

    def report(self) -> TopReport:
        session, views = self._session, self._session.store.views
        cluster_queues = session.call(lambda: views.objects("ClusterQueue"))
        kind = self._scope.kind
        of_kind = cluster_queues if kind == "ClusterQueue" else session.call(lambda: views.objects(kind))
        queues = self._queues_in_scope(of_kind)
        holders = session.call(lambda: views.workloads(views.holders()))
        workloads = [each for each in holders.values() if each.holds_quota and self._queue_key(each) in queues]
        notes: list[str] = []
        measured = self._measure(workloads, notes)
        by_queue: dict[str, list[_Holding]] = defaultdict(list)
        for workload in workloads:
            by_queue[self._queue_key(workload)].append(
                _Holding(workload, _reserved(workload), measured.get(workload.key))
            )

        items, quotas = [], {}
        for key, queue in queues.items():
            name = queue.spec.cluster_queue if isinstance(queue, LocalQueue) else queue.metadata.name
            quotas[name] = _nominal(cluster_queues.get(f"ClusterQueue/{name}"))
            held = by_queue[key]
            counts = len(held), sum(not (each.measured and each.measured.is_whole) for each in held)
            items.append(
                QueueUse(queue.metadata.name, queue.metadata.namespace, name, *counts, _figures([quotas[name]], held))
            )
        everything = [each for held in by_queue.values() for each in held]
        if unmeasured := sum(item.unmeasured_workloads for item in items):
            notes.append(
                f"the use of {unmeasured} of {len(everything)} workloads is not known in full. It is measured for"
                " running pods (by metrics-server) and RQ commands."
            )
        underused = _underused(everything, session.call(session.store.now_ms))
        return TopReport(self._scope.kind, items, _figures(quotas.values(), everything), underused, notes)

    def _queues_in_scope(self, objects: Mapping[str, QueueObject]) -> dict[str, QueueObject]:
        kind, namespace, names = self._scope
        found = [each for each in objects.values() if namespace in ("", each.metadata.namespace)]
        for name in names:
            if not any(each.metadata.name == name for each in found):
                raise not_found(KINDS[kind], namespace, name)
        found.sort(key=lambda each: (each.metadata.namespace, each.metadata.name))
        return {key_of(each): each for each in found if not names or each.metadata.name in names}

    def _queue_key(self, workload: Workload) -> str:
        if self._scope.kind == "ClusterQueue" and workload.admission:
            return object_key("ClusterQueue", "", workload.admission.cluster_queue)
        return object_key("LocalQueue", workload.namespace, workload.queue)

    def _measure(self, workloads: Sequence[Workload], notes: list[str]) -> dict[str, Measurement]:
        names = [name for each in workloads if EXECUTORS[each.executor].runs_tasks for name in run_ids(each)]
        of_ranks: dict[str, Counter[str]] = defaultdict(Counter)
        for run in self._session.call(lambda: Runs(self._session.store).get(names)).values():
            if run.state == "running" and run.millicores is not None and run.memory_bytes is not None:
                of_ranks[run.workload].update(cpu=run.millicores, memory=run.memory_bytes)
        measured = {key: Measurement(dict(amounts)) for key, amounts in of_ranks.items()}
        if in_cluster := {each.key for each in workloads if EXECUTORS[each.executor].runs_pods}:
            try:
                measured |= {key: each for key, each in self._runner.run(self._pods()).items() if key in in_cluster}
            except TidegateError as error:
                notes.append(f"what pods use is not shown: {error}")
        return measured

    async def _pods(self) -> dict[str, Measurement]:
        from tidegate.adapters.kubernetes.kube.api import Api

        if self._api is None:
            api = Api.from_kubeconfig(self._kubeconfig, self._context)
            self._api = await self._connections.enter_async_context(api)
        return await pod_usage(self._api, self._scope.namespace)


def _nominal(queue: QueueObject | None) -> Counter[str]:
    """Over all flavors."""
    amounts: Counter[str] = Counter()
    for group in queue.spec.resource_groups if isinstance(queue, ClusterQueue) else ():
        for quota in (quota for flavor in group.flavors for quota in flavor.resources):
            amounts[quota.name] += amount_of(quota.name, quota.nominal_quota)
    return amounts


def _reserved(workload: Workload) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for (_, resource), amount in usage_of(workload, workload.admission).items() if workload.admission else ():
        amounts[resource] += amount
    return amounts


def _figures(quotas: Iterable[Counter[str]], held: Sequence[_Holding]) -> list[ResourceUse]:
    quota, reserved = _sum(quotas), _sum(each.reserved for each in held)
    used = _sum(each.measured.amounts for each in held if each.measured)
    resources = sorted({*quota, *reserved, *used}, key=lambda name: (name not in MEASURED_RESOURCES, name))
    nothing = None if held else 0
    return [
        ResourceUse(name, quota[name], reserved[name], used.get(name, nothing) if name in MEASURED_RESOURCES else None)
        for name in resources
    ]


def _sum(amounts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in amounts:
        total.update(each)
    return total


def _underused(held: Iterable[_Holding], now_ms: int) -> list[Underused]:
    """By resource, and the most unused first."""
    found = []
    for workload, reserved, measured in held:
        for resource, used in measured.amounts.items() if measured and measured.is_whole else ():
            amount = reserved[resource]
            if used < amount * IDLE_BELOW and amount - used >= _WORTH_SAYING[resource]:
                running_s = (now_ms - (workload.admitted_at or now_ms)) // 1000
                found.append(
                    Underused(workload.name, workload.namespace, workload.queue, resource, amount, used, running_s)
                )
    return sorted(found, key=lambda each: (each.resource, each.used - each.reserved, each.namespace, each.name))
