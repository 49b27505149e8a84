"""What Kubeflow's kinds need beyond their descriptions.

A replica's pod has the same name in every run, and the operators do not tell the runs apart. So a pod that was stopped
with the last run would fail the next, or complete it if it exited with 0.
"""

import asyncio
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import Write, controller_of, now_ms, time_ms
from tidegate.adapters.kubernetes.kinds.described.fields import Part
from tidegate.adapters.kubernetes.kinds.described.job import DescribedJob
from tidegate.adapters.kubernetes.kinds.topology import KUBEFLOW_INDEX, with_index_offset
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics.names import is_label
from tidegate.engine.protocol.records import Workload

LABEL_PREFIX = "training.kubeflow.org/"
JOB_NAME = f"{LABEL_PREFIX}job-name"

_OPERATORS_LAG_S = 1  # It watches pods and jobs apart, and must see the pods go before it sees the start.


class KubeflowJob(DescribedJob):
    @property
    def can_shrink(self) -> bool:
        """The operator counts a pod that it removes as failed, and these two kinds fail with any pod."""
        if self.resource.kind == "TFJob":
            return bool(dig(self.obj, "spec", "enableDynamicWorker"))
        return self.resource.kind != "XGBoostJob"

    def ranked(self, pod_set: Json, part: Part) -> Json:
        """An MPIJob's launcher takes the index 0 if it runs as a worker."""
        if part.name == "worker" and dig(self.obj, "spec", "runLauncherAsWorker"):
            pod_set = {**pod_set, "template": with_index_offset(pod_set["template"], 1)}
        return {**pod_set, "topologyRequest": {"podIndexLabel": KUBEFLOW_INDEX}}

    def start(self, workload: Workload) -> Write | None:
        """If its user has suspended it, the operator may be about to delete the pods that still run."""
        return None if self.active else super().start(workload)

    def rewrite(self, new: Json) -> Write | None:
        return super().rewrite(new) if dig(new, *self.suspend_path) else partial(self._resume, new)

    async def _resume(self, started: Json) -> None:
        if old_pods := await self._pods():
            stopped = filter(_has_stopped, old_pods)
            if removal := together(
                partial(self.cluster.api.delete, PODS, pod, gracePeriodSeconds=0) for pod in stopped
            ):
                await removal()
            await asyncio.sleep(_OPERATORS_LAG_S)
            if staying := await self._pods():  # As a refusal, so that it holds no quota while a finalizer keeps one.
                raise ApiError(403, f"the pod {staying[0]['metadata']['name']} of its last run has not gone yet")
        await self.prepare_children(started)
        await self.cluster.change(self.resource, self.obj, started)

    async def prepare_children(self, started: Json) -> None:
        """Just before it is resumed."""

    async def _pods(self) -> list[Json]:
        """From the API server, as pods that have ended are not watched."""
        if not is_label(self.metadata.name):  # The operator can make no pods for it.
            return []
        selector = {"labelSelector": f"{JOB_NAME}={self.metadata.name}"}
        listed = await self.cluster.api.request("GET", PODS.path(self.metadata.namespace), params=selector)
        return [pod for pod in listed["items"] if dig(controller_of(pod), "uid") == self.metadata.uid]


def _has_stopped(pod: Json) -> bool:
    grace_ends = pod["metadata"].get("deletionTimestamp")
    return pod["status"]["phase"] in ("Succeeded", "Failed") or bool(grace_ends and time_ms(grace_ends) <= now_ms())
