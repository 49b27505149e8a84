"""Refuses kube-scheduler's write that would give a pod more devices than its job was charged, so it is not bound."""

import asyncio
from collections.abc import Callable

from tidegate.adapters.kubernetes.devices.allocations import Allocation, allocation_of
from tidegate.adapters.kubernetes.devices.component import RESOURCE_CLAIMS, devices_of
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.store.redis.connection import RedisError

_EXTENDED = "extendedResourceClaimStatus"
_READ_TIMEOUT_S = 5  # Well within the hook's own, after which the API server lets the write pass.

ReadRecords = Callable[[list[str]], dict[str, Workload]]


class AllocationReview:
    def __init__(self, cluster: Cluster, read_records: ReadRecords) -> None:
        self._cluster = cluster
        self._usage = devices_of(cluster).usage
        self._read_records = read_records

    async def __call__(self, review: Review) -> None:
        api, allocation = self._cluster.api, allocation_of(review.obj)
        for uid in allocation.pods.keys() - allocation_of(review.old or review.obj).pods.keys():
            pod = await api.get(PODS, *allocation.pods[uid].split("/", 1))
            if pod and pod["metadata"]["uid"] == uid and (excess := await self._excess(pod, review.obj)):
                if not review.dry_run:  # For the leader, which stops its job.
                    await api.patch(PODS, pod, {"metadata": {"uid": uid, "annotations": {names.EXCESS: excess}}})
                raise InvalidError("status.allocation", f"the pod would have {excess}")

    async def _excess(self, pod: Json, claim: Json) -> str:
        metadata = pod["metadata"]
        workload, pod_set = dig(metadata, "annotations", labels.WORKLOAD), dig(metadata, "labels", labels.POD_SET)
        record = await self._record(workload_key(metadata["namespace"], workload)) if workload and pod_set else None
        if record is None or not record.holds_quota:
            return ""
        await self._cluster.wait_until_synced()
        if (allowance := self._usage.allowance(record, pod_set)) is None:
            return ""
        await self._usage.read_counters()
        return self._usage.excess([allocation_of(claim), *await self._others(pod, claim)], allowance)

    async def _record(self, key: str) -> Workload | None:
        """Without Redis the charge is unknown. kube-scheduler tries again."""
        try:
            return (await asyncio.wait_for(asyncio.to_thread(self._read_records, [key]), _READ_TIMEOUT_S)).get(key)
        except (RedisError, TimeoutError):
            raise InvalidError("status.allocation", "the pod's quota cannot be read now: Redis is away") from None

    async def _others(self, pod: Json, claim: Json) -> list[Allocation]:
        """Its claims are written one after another, faster than a watch shows them."""
        made = [*dig(pod, "status", "resourceClaimStatuses", default=()), dig(pod, "status", _EXTENDED, default={})]
        named = {each.get("resourceClaimName") for each in (*made, *dig(pod, "spec", "resourceClaims", default=()))}
        namespace, others = pod["metadata"]["namespace"], named - {None, claim["metadata"]["name"]}
        found = await asyncio.gather(*(self._cluster.api.get(RESOURCE_CLAIMS, namespace, name) for name in others))
        return [allocation_of(each) for each in found if each]
