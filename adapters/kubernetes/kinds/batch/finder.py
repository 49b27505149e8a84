"""Finds batch Jobs, and tells them which of their pods have no node."""

from functools import partial

from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.unbound_pods import UnboundPods
from tidegate.adapters.kubernetes.kube.resources import JOBS, dig
from tidegate.engine.protocol.records import Owner


class BatchJobFinder(ObjectFinder):
    def __init__(self, cluster: Cluster) -> None:
        unbound = UnboundPods(cluster, self._on_unbound_pods)
        super().__init__(cluster, JOBS, partial(BatchJob, count_unbound=unbound.count))

    def _on_unbound_pods(self, namespace: str, controller: Owner) -> None:
        """A pod that gets a node changes whether a preemption waits for the Job, and nothing in its status."""
        obj = self._informer.get(f"{namespace}/{controller.name}")
        if obj and "completions" not in obj["spec"] and dig(obj, "status", "succeeded"):
            self._index(obj, present=True)
