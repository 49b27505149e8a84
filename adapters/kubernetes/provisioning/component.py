"""Provisioning as the reconciler sees it. It watches and does nothing while no AdmissionCheck asks for it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial

from tidegate.adapters.kubernetes.jobs.announcer import Announcer, Notice
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPods
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.adapters.kubernetes.kube.work_queue import WorkQueue
from tidegate.adapters.kubernetes.provisioning.answers import CONSUMES
from tidegate.adapters.kubernetes.provisioning.checks import Checks
from tidegate.adapters.kubernetes.provisioning.inventory import Inventory
from tidegate.adapters.kubernetes.provisioning.next_step import Requester, Steps
from tidegate.engine.protocol.records import Workload

_POLL_S = 0.25
_REUSE_WITHIN_S = 120
"""After a takeover or an emptied Redis, a workload queues again. Its requests wait so long for it to get quota."""


class Provisioning:
    def __init__(self, cluster: Cluster, pods: StartedPods, announcer: Announcer, mark: Callable[..., None]) -> None:
        """`mark` wakes the reconciler for the keys given."""
        self._cluster = cluster
        self._pods = pods
        self._announcer = announcer
        self._mark = mark
        self._checks = Checks(cluster)
        self._inventory: Inventory | None = None
        self._objects_changed = asyncio.Event()
        self._holders: dict[str, tuple[object, ...]] = {}  # Those with such a check, and how each was last seen.
        self._requeued_at: dict[str, float] = {}
        self._planned: dict[str, tuple[Inventory, GenericJob | None, Steps]] = {}
        self._refusals: dict[str, str] = {}
        self._backing_off: set[str] = set()
        self._writes = WorkQueue("the ProvisioningRequests of", self._carry_out, workers=8, retry=self._retry)

    def on_object(self, old: Json | None, new: Json | None) -> None:
        """For AdmissionChecks and ProvisioningRequestConfigs."""
        self._objects_changed.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for queue in (self._writes, self._checks.queue):
                tasks.create_task(queue.run())
            while True:
                self._objects_changed.clear()
                if self._checks.review_all():
                    inventory = Inventory(self._cluster.api, self._mark)
                    watching = tasks.create_task(inventory.run())
                    await self._serve(inventory)
                    watching.cancel()
                    self._inventory = self._checks.has_api = None
                await self._objects_changed.wait()

    async def _serve(self, inventory: Inventory) -> None:
        """Until the last check has gone, and the last request with it."""
        while not inventory.is_listed:
            if self._objects_changed.is_set():
                self._objects_changed.clear()
                self._checks.review_all()
            await asyncio.sleep(_POLL_S)
        self._inventory, is_in_use = inventory, True
        self._mark(*inventory.workloads())
        while is_in_use or inventory.workloads():
            if self._objects_changed.is_set() or self._checks.has_api != inventory.has_api:
                self._objects_changed.clear()
                self._checks.has_api = inventory.has_api
                is_in_use = self._checks.review_all()
                self._mark(*self._holders)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._objects_changed.wait(), _POLL_S)

    def add_to(self, plan: Plan, observed: Observation) -> None:
        key, record, inventory = observed.key, observed.record, self._inventory
        if inventory is None and not (self._holders or (record and record.checks)):
            return
        if record and not (observed.asked and observed.asked.uid == record.uid):
            record = None
        self._follow(observed, record)
        if inventory is None or key in self._writes.running:  # In either case it is marked again later.
            return
        steps = self._steps(inventory, plan, observed, record)
        plan.sending(*steps.answers)
        if steps.has_writes and key not in self._backing_off:
            self._planned[key] = inventory, observed.job, steps
            self._writes.add(key)
        elif not steps.has_writes:
            self._planned.pop(key, None)
            self._refusals.pop(key, None)
            self._writes.discard(key)

    def _follow(self, observed: Observation, record: Workload | None) -> None:
        """Keeps the list of holders, and tells of their progress in Events."""
        before = self._holders.pop(observed.key, None)
        checks = [each for each in record.checks if each.is_provisioning] if record and record.holds_quota else []
        if not (record and checks and observed.job):
            return
        seen = self._holders[observed.key] = record.awaits_second_pass, *(each.state for each in checks)
        if seen != before and record.awaits_second_pass:
            message = "Its pods have no place on the nodes yet. It keeps its quota, and is tried again as room appears"
            self._announcer.announce(observed.job, Notice("SecondPassFailed", message, "Warning"))
        elif seen != before and before:
            message = ", ".join(f"Admission check {each.name} is {each.state}" for each in checks)
            self._announcer.announce(observed.job, Notice("AdmissionCheckUpdated", message))

    def _steps(self, inventory: Inventory, plan: Plan, observed: Observation, record: Workload | None) -> Steps:
        key, stored, job = observed.key, observed.stored, observed.job
        requeued_at = self._requeued_at.pop(key, time.monotonic())
        if stored is None or "deletionTimestamp" in stored["metadata"]:  # The garbage collector takes what it owned.
            return Steps()
        if key not in self._holders and key not in inventory.workloads():
            return Steps()
        if record and record.state in ("Reserved", "Admitted"):
            refusal, in_use = self._refusals.get(key, ""), partial(self._requests_in_use, key)
            return Requester(inventory, observed, record, stored, refusal, in_use).steps(self._checks.config_of)
        is_over = (record.attempt or record.outcome) if record else true_condition(stored, "Finished")
        if not is_over:
            if record is None or (job and job.running):
                return Steps()
            self._requeued_at[key] = requeued_at
            if (left_s := requeued_at + _REUSE_WITHIN_S - time.monotonic()) > 0:
                plan.look_again_in([left_s])
                return Steps()
        return Steps(deletions=list(inventory.requests_of(stored).values()))

    def _requests_in_use(self, key: str) -> set[str]:
        pods = (self._pods.informer.get(f"{pod.namespace}/{pod.name}") for pod in self._pods.live(key))
        return {dig(pod, "metadata", "annotations", CONSUMES, default="") for pod in pods}

    def _retry(self, key: str) -> None:
        self._backing_off.discard(key)
        self._mark(key)

    async def _carry_out(self, key: str) -> None:
        inventory, job, steps = self._planned.pop(key)
        try:
            for request in steps.deletions:
                await inventory.delete(request)
            for order in steps.orders:
                await inventory.create(order)
                self._tell(job, Notice("ProvisioningRequestCreated", f"Created ProvisioningRequest {order.name}"))
            for template, request in steps.hand_overs:
                await inventory.hand_over(template, request)
            self._refusals.pop(key, None)
        except Exception as error:
            self._backing_off.add(key)
            if isinstance(error, ApiError) and steps.orders and self._refusals.get(key) != str(error):
                self._refusals[key] = str(error)
                self._tell(job, Notice("FailedCreate", str(error), "Warning"))
            raise
        finally:
            self._mark(key)

    def _tell(self, job: GenericJob | None, notice: Notice) -> None:
        if job:
            self._announcer.announce(job, notice)
