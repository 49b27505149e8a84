"""Pods that name a workload but have no signed charge, as those of a job that Kueue started.

A running job's templates cannot change, so that lasts until its next start. The webhook never saw copies of such a
template being made, so they are told from the job's own pods by reading their controllers.
"""

from functools import partial

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import Tie, has_known_makers, has_stopped, maker_named, tie_of
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.children.owners import MAX_DEPTH, QUEUED_AS_PODS, controller_if
from tidegate.adapters.kubernetes.kinds.elasticity import SLICE_NAME
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPod, controller_named_in
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.records import Owner, workload_key

_READABLE = {each.kind: each for each in QUEUED_AS_PODS}


def job_named_by(scope: JobScope, namespace: str, metadata: Json) -> SuspendableJob | None:
    """For a pod or a template. A tenant can give a pod group any workload's name, so those are passed over."""
    annotations = dig(metadata, "annotations", default={})
    key = workload_key(namespace, annotations.get(labels.WORKLOAD, ""))
    found = (finder.job(key) for finder in scope.finders)
    job = next((each for each in found if isinstance(each, SuspendableJob)), None)
    return job or (_elastic_job_above(scope, namespace, metadata) if SLICE_NAME in annotations else None)


def _elastic_job_above(scope: JobScope, namespace: str, metadata: Json) -> SuspendableJob | None:
    """Under Kueue its pods name a slice, which is not its workload's name here."""
    top = None
    for _ in range(MAX_DEPTH):
        link = controller_named_in(metadata)
        if (maker := maker_named(scope, namespace, link) if link else None) is None:
            break
        top, metadata = maker, maker.obj["metadata"]
    return top if isinstance(top, SuspendableJob) and top.is_elastic else None


async def is_copy(api: Api, pod: Json, job: Owner) -> bool:
    """Whether its controllers end elsewhere. One that cannot be read may be the job's."""
    if has_known_makers(job):  # `tie_of` can tell without a read.
        return False
    obj = pod
    for _ in range(MAX_DEPTH):
        if (link := controller_of(obj)) is None:
            return obj is not pod
        resource = _READABLE.get(link["kind"])
        if resource is None or (maker := await controller_if(api, obj, resource)) is None:
            break
        obj = maker
    return False


class Copies:
    """Takes the workload's name off copies before anything removes a stopped job's pods."""

    def __init__(self, cluster: Cluster, scope: JobScope) -> None:
        self._cluster = cluster
        self._scope = scope
        self._traced: dict[str, set[str]] = {}  # By workload, the uids of pods that are no copies.

    def unmarking(self, observed: Observation) -> Write | None:
        key, job, traced = observed.key, observed.job, self._traced.pop(observed.key, set())
        # The children of a job that is being deleted may have been orphaned, and would look like copies.
        if not (job and has_stopped(job)) or job.deleting or has_known_makers(job.owner):
            return None
        doubtful = [pod for pod in self._scope.pods.live(key) if self._is_doubtful(pod, key, job.owner)]
        if doubtful:
            self._traced[key] = traced
        return together(partial(self._trace, pod, job.owner, traced) for pod in doubtful if pod.uid not in traced)

    def _is_doubtful(self, pod: StartedPod, key: str, job: Owner) -> bool:
        if pod.needs_a_seat or tie_of(self._scope, pod, job) is not Tie.UNKNOWN:
            return False
        return Charge.on(self._scope.pods.object_of(pod), key, self._cluster.signer) is None

    async def _trace(self, pod: StartedPod, job: Owner, traced: set[str]) -> None:
        obj = self._scope.pods.object_of(pod)
        if obj and await is_copy(self._cluster.api, obj, job):
            patch = {"metadata": {"uid": pod.uid, "annotations": {labels.WORKLOAD: None}}}
            await self._cluster.api.patch(PODS, obj, patch)
        else:
            traced.add(pod.uid)
