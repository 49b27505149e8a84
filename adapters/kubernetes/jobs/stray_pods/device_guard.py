"""Stops a job whose pod wants more devices than were charged. It watches nothing without `deviceClassMappings`.

The webhook refuses such an allocation and marks the pod. Allocations are watched too, for those that it has missed.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import cache, partial

from tidegate.adapters.kubernetes.devices.allocations import Allocation
from tidegate.adapters.kubernetes.devices.component import devices_of
from tidegate.adapters.kubernetes.devices.queued_claims import label_missed_claims_for_ever
from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation, Observer
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request
from tidegate.adapters.kubernetes.jobs.stray_pods.overdue_pods import is_going, prompt_deletion
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod, StartedPods
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, key_of
from tidegate.engine.protocol.records import Workload

_FIRST_COUNT_S = 10
_POLL_S = 0.05
_MAX_REFUSAL = 500


class DeviceGuard:
    def __init__(
        self, cluster: Cluster, pods: StartedPods, mark: Callable[..., None], restart: Callable[[], None]
    ) -> None:
        """`mark` wakes the reconciler for the keys given. `restart` has it go through every workload."""
        self._cluster, self._api = cluster, cluster.api
        self._devices = devices_of(cluster)
        self._pods = pods
        self._mark = mark
        self._usage = self._devices.usage
        self._devices.meter.changed, self._devices.catalog.resources_changed = mark, restart

    async def run(self) -> None:
        devices = self._devices
        if not devices.catalog.mappings:
            return
        devices.allocations.handlers.append(self._on_allocation)
        self._pods.informer.handlers.append(self._on_pod)
        queued_pods = [each for each in (self._pods.informer, self._cluster.informer_if_any(PODS)) if each]
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(devices.meter.run())
                tasks.create_task(self._follow_counters())
                tasks.create_task(label_missed_claims_for_ever(self._cluster, queued_pods))
        finally:
            devices.allocations.handlers.remove(self._on_allocation)
            self._pods.informer.handlers.remove(self._on_pod)

    async def _follow_counters(self) -> None:
        checked = self._usage.counters  # The webhook reads them too, and may do so first.
        async for _ in self._devices.catalog.changes():
            await self._usage.read_counters()
            if checked != (checked := self._usage.counters):
                for allocation in self._devices.allocations.by_claim.values():
                    self._on_allocation(allocation)

    def _on_allocation(self, allocation: Allocation) -> None:
        self._mark(*filter(None, map(self._pods.workload_of, allocation.pods.values())))

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        """The two watches may deliver a pod after its allocation."""
        if new and not old and self._devices.allocations.of_pod(new["metadata"]["uid"]):
            self._mark(*filter(None, [self._pods.workload_of(key_of(new))]))

    async def count_first(self, observer: Observer) -> None:
        """Before a new log is filled, so that jobs with selectors come with their charges and keep their turns."""
        if not self._devices.catalog.mappings:
            return
        for key in observer.keys():  # noqa: SIM118
            with contextlib.suppress(Exception):  # The reconciler reports it, when it comes to this job.
                if asked := observer.find(key).asked:
                    Request.of(asked)
            await asyncio.sleep(0)
        deadline = time.monotonic() + _FIRST_COUNT_S
        while self._devices.meter.is_busy and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_S)

    def add_to(self, plan: Plan, observed: Observation) -> None:
        job, record, meter = observed.job, observed.record, self._devices.meter
        if record is None or record.state == "Finished":
            if job is None or record or job.ending():
                meter.forget(observed.key)
            return
        is_admitted = record.state == "Admitted"
        if is_admitted and job and not (job.running or job.adoptable) and meter.is_evaluating(observed.key):
            plan.write = plan.notice = None  # It starts once its charge is known to be the one that was admitted.
        if not (over := self._pods_over(record)):
            return
        pod, excess = over[0]
        message = f"Its pod {pod.name} {excess}"
        if is_admitted and job and not job.ending():
            plan.write = job.stop("NoMatchingWorkload", message)
            plan.notice = Notice("Stopped", message, "Warning") if plan.write and job.running else None
        plan.write = plan.write or together(prompt_deletion(self._api, pod) for pod, _ in over if not is_going(pod))

    def _pods_over(self, record: Workload) -> list[tuple[StartedPod, str]]:
        if not (self._devices.catalog.mappings and record.holds_quota):
            return []
        over, allowance_of = [], cache(partial(self._usage.allowance, record))
        for pod in self._pods.live(record.key):
            held = self._devices.allocations.of_pod(pod.uid)
            allowance = allowance_of(pod.pod_set) if held else None
            if allowance and (excess := self._usage.excess(held, allowance)):
                over.append((pod, f"has been allocated {excess}"))
            elif pod.refused_devices:
                over.append((pod, f"was refused {pod.refused_devices[:_MAX_REFUSAL]}"))
        return over
