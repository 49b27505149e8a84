"""What the pods that are there when a leader starts request. No webhook of ours may have seen them.

Pods are otherwise watched only by their metadata, so they are listed once.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import NamedTuple

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import Tie, tie_of
from tidegate.adapters.kubernetes.jobs.stray_pods.unsigned_marks import job_named_by
from tidegate.adapters.kubernetes.kinds.elasticity import SLICE_NAME
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.pod import MANAGED, gate_names
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.pods.sizes import size_if_countable
from tidegate.adapters.kubernetes.kube.pods.started_pods import NOT_ENDED
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.records import PodSizes, Workload, workload_key
from tidegate.engine.protocol.resizing import beyond, is_within

_KEPT = ("name", "namespace", "uid", "resourceVersion", "ownerReferences")


class _Measured(NamedTuple):
    size: dict[str, str]
    has_a_node: bool
    named_workload: str
    """A slice, if Kueue started an elastic job."""


class RunningSizes:
    def __init__(self, cluster: Cluster, scope: JobScope, mark: Callable[..., None]) -> None:
        self.are_read = asyncio.Event()
        self._cluster = cluster
        self._scope = scope
        self._mark = mark
        self._measured: dict[str, dict[str, _Measured]] = {}  # By workload, then by the pod's uid.

    async def read(self) -> None:
        await self._scope.pods.informer.synced.wait()
        if self._scope.pods.workloads():
            api = self._cluster.api
            pods = Informer(
                api, PODS, label_selector=f"{labels.POD_SET},!{MANAGED}", field_selector=NOT_ENDED, trim=_trim
            )
            async with asyncio.TaskGroup() as tasks:
                listing = tasks.create_task(pods.run())
                await pods.synced.wait()
                listing.cancel()
            for pod in (pod for pod in pods.objects() if pod["size"]):
                metadata = pod["metadata"]
                named = workload_key(metadata["namespace"], metadata["annotations"].get(labels.WORKLOAD, ""))
                job = job_named_by(self._scope, metadata["namespace"], metadata)
                measured = self._measured.setdefault(job.key if job else named, {})
                measured[metadata["uid"]] = _Measured(pod["size"], pod["has_a_node"], named)
            self._mark(*self._measured)
        self.are_read.set()

    def tell(self, observed: Observation) -> None:
        """Has its job ask for the larger ones, until they are charged. Those on a node are charged at once."""
        job, record, measured = observed.job, observed.record, self._measured.pop(observed.key, None)
        if not (measured and isinstance(job, SuspendableJob) and job.note and job.running and observed.asked):
            return
        charged, bound, larger = _charged(job, record), PodSizes(), PodSizes()
        keys = {observed.key, *(each.named_workload for each in measured.values())}
        for pod in (pod for key in keys for pod in self._scope.pods.live(key)):
            found = measured.get(pod.uid)
            if found is None or pod.pod_set not in charged or is_within(found.size, charged[pod.pod_set]):
                continue
            if pod.needs_a_seat or tie_of(self._scope, pod, job.owner) is Tie.MADE:
                self._measured.setdefault(observed.key, {})[pod.uid] = found
                for sizes in (bound, larger) if found.has_a_node else (larger,):
                    sizes |= beyond({pod.pod_set: found.size}, sizes)
        job.wanted_sizes = observed.asked.wanted_sizes = job.wanted_sizes | beyond(larger, job.wanted_sizes)
        job.granted_sizes = job.granted_sizes | beyond(bound, job.granted_sizes)


def _charged(job: SuspendableJob, record: Workload | None) -> PodSizes:
    """A job that is about to be adopted is charged by its templates."""
    if record and record.admission:
        held = (each.name for each in record.pod_sets if each.name in record.admission.counts)
        return {name: job.charged_size(record, name) for name in held}
    with contextlib.suppress(InvalidError):  # The planner stops such a job.
        return {each["name"]: size_if_countable(each["template"]["spec"]) or {} for each in job.pod_sets()}
    return {}


def _trim(pod: Json) -> Json:
    metadata, annotations = pod["metadata"], dig(pod, "metadata", "annotations", default={})
    marks = {key: annotations[key] for key in (labels.WORKLOAD, SLICE_NAME) if key in annotations}
    return {
        "metadata": {field: metadata[field] for field in _KEPT if field in metadata} | {"annotations": marks},
        "size": None if names.SEAT in gate_names(pod) else size_if_countable(pod["spec"]),
        "has_a_node": "nodeName" in pod["spec"],
    }
