"""What the cluster showed at the moment when the log turned out not to know it.

Tenants cannot write a Workload's status, but it lags behind the log. So it is believed only in place of a lost log, and
only until the new log has a record.
"""

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of, true_condition
from tidegate.adapters.kubernetes.kube.pods.started_pods import StartedPods
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of


class Evidence:
    def __init__(self, cluster: Cluster, pods: StartedPods) -> None:
        self._cluster = cluster
        self._pods = pods
        self._admitted: dict[str, Json] = {}  # By its controller's uid. A group's Workload has none, and goes by key.
        self.keys_with_pods: set[str] = set()

    def collect(self) -> None:
        admitted = (each for each in self._cluster.workloads.objects() if true_condition(each, "Admitted"))
        self._admitted = {dig(controller_of(each), "uid") or key_of(each): each for each in admitted}
        self.keys_with_pods = set(self._pods.workloads())

    def workloads(self) -> list[Json]:
        return list(self._admitted.values())

    def workload_of(self, job: GenericJob) -> Json | None:
        """Its Workload object as it was then, if that was admitted."""
        return self._admitted.get(job.metadata.uid) or self._admitted.get(job.key)

    def forget(self, job: GenericJob) -> None:
        self._admitted.pop(job.metadata.uid, None)
        self._admitted.pop(job.key, None)
