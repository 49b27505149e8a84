"""What a StatefulSet and a group of a LeaderWorkerSet share: Pods that a controller makes from templates."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, Role, annotation
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.sizes import size_of_pod
from tidegate.adapters.kubernetes.kube.resources import Json, Resource
from tidegate.engine.protocol.records import PodSizes
from tidegate.engine.protocol.resizing import is_within, largest


def queued_uid(obj: Json) -> str:
    """The uid from which a set's workloads get their names and uids: its own, unless it has adopted orphans."""
    return annotation(obj, names.QUEUED_AS) or obj["metadata"]["uid"]


class Replicas(GatedJob):
    """A workload that never finishes. Each role is charged by its template, or by its largest Pod."""

    def __init__(self, cluster: Cluster, resource: Resource, obj: Json, key: str, pods: Sequence[Pod]) -> None:
        super().__init__(cluster, resource, obj, key, [pod for pod in pods if pod.active or not pod.deleting])
        self._all_pods = pods

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        """Once a Pod runs they stay as admitted, so that no edit can stop it, even one that the webhook missed."""
        asked = self.asked_roles()
        if self.last_note and self.note and any(role.count for role in asked):
            return self.last_note.roles
        return asked

    @cached_property
    def granted_sizes(self) -> PodSizes:
        return self._sizes_of(self.roles, lambda pod: pod.active)

    @cached_property
    def wanted_sizes(self) -> PodSizes:
        return self._sizes_of(self.roles, lambda pod: True)

    def _startable(self, role: Role, sizes: PodSizes) -> list[Pod]:
        allowed = largest(size_of_pod(role.spec), sizes.get(role.name, {}))
        return [pod for pod in self.pods_of(role) if pod.gated and is_within(pod.size, allowed)]

    def exceeds(self, held: Mapping[str, int]) -> bool:
        """Each Pod was measured as it started, and the webhook refuses to let it grow."""
        return False

    def ending(self) -> None:
        return None

    def _releasable(self) -> list[Pod]:
        """Its Pods need no finalizer, but older releases of Kueue gave them one."""
        return list(self._all_pods)
