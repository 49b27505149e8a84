"""StatefulSets, each one workload of Pods that never finishes, and Deployments, whose Pods queue one by one."""

from collections.abc import Iterable, Sequence
from functools import partial

from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import FRAMEWORK
from tidegate.adapters.kubernetes.kinds.apps.replicas import Replicas, queued_uid
from tidegate.adapters.kubernetes.kinds.base import Cleanup, GenericJob, Write
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.integration import Finders
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kinds.pods.finder import PodFinder
from tidegate.adapters.kubernetes.kinds.pods.gated_job import role_from
from tidegate.adapters.kubernetes.kinds.pods.group import owners
from tidegate.adapters.kubernetes.kinds.pods.pod import IS_GROUP_WORKLOAD, MAIN, SUSPENDING_PARENT, Pod, Role
from tidegate.adapters.kubernetes.kinds.topology import STATEFUL_SET_INDEX, with_index_offset
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, PODS, STATEFUL_SETS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tidegate.engine.protocol.records import workload_key

_ON_HOLD_GATE = "tidegate/scaled-to-zero"


def workload_name_of(stateful_set: Json) -> str:
    return names.workload_name(STATEFUL_SETS, stateful_set["metadata"]["name"], queued_uid(stateful_set))


class StatefulSet(Replicas):
    def __init__(self, cluster: Cluster, obj: Json, key: str, pods: Sequence[Pod]) -> None:
        super().__init__(cluster, STATEFUL_SETS, obj, key, pods)
        self._replicas: int = obj["spec"].get("replicas", 1)

    @property
    def uid(self) -> str:
        return queued_uid(self.obj)

    def asked_roles(self) -> tuple[Role, ...]:
        return (role_from(MAIN, self._replicas, self._template),)

    @property
    def _template(self) -> Json:
        template: Json = self.obj["spec"]["template"]
        first = dig(self.obj, "spec", "ordinals", "start", default=0)
        return with_index_offset(template, first) if first else template

    @property
    def is_ignored(self) -> bool:
        return is_part_of_a_group(self.cluster, self.obj)

    def index_label(self, role: Role) -> str:
        return STATEFUL_SET_INDEX

    def template_of(self, role: Role) -> Json:
        is_current = (role,) == self.asked_roles()
        return self._template if is_current else super().template_of(role)

    def pods_of(self, role: Role) -> list[Pod]:
        """A Pod beyond the admitted replicas must not take the place of one that is being replaced."""
        own = ordinals(self.obj, role.count)
        present = (pod for pod in self.pods if not pod.terminated and (not pod.gated or ordinal(pod) in own))
        return sorted(present, key=lambda pod: pod.gated)[: role.count]

    def _expected_in(self, role: Role) -> int:
        return min(role.count, self._replicas)

    def cleanup(self) -> Cleanup | None:
        """Takes back a scaling that the webhook would have refused, had it been registered."""
        [role] = self.roles
        if role.count == self._replicas or self.deleting:
            return super().cleanup()
        write = partial(self.cluster.merge, STATEFUL_SETS, self.obj, {"spec": {"replicas": role.count}})
        message = f"It was set back to its {role.count} admitted replicas. For {self._replicas}, scale it to 0 first"
        return Cleanup(write, ("NotResized", message))

    @property
    def gates(self) -> tuple[str, ...]:
        return super().gates + (() if self._replicas else (_ON_HOLD_GATE,))

    def conditions(self) -> list[Json]:
        if self._replicas or self.active:
            return super().conditions()
        return [condition("QuotaReserved", False, "OnHold", "It is scaled to 0", now_ms())]

    def stop(self, reason: str, message: str) -> Write | None:
        """At 0 replicas its controller removes running Pods in order, but would wait for gated ones to get ready."""
        doomed = (pod for pod in self.pods if (pod.running if self._replicas else pod.gated))
        return self.deletion_of(doomed, reason, message)

    def mirror_metadata(self) -> Json:
        own = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": self.metadata.name, "uid": self.metadata.uid}
        return {
            "ownerReferences": [own, *owners(self.pods)],
            "labels": {labels.JOB_UID: self.metadata.uid},
            "annotations": {
                IS_GROUP_WORKLOAD: "true",
                f"{labels.GROUP}/job-owner-gvk": "apps/v1, Kind=StatefulSet",
                f"{labels.GROUP}/job-owner-name": self.metadata.name,
            },
        }


def is_part_of_a_group(cluster: Cluster, stateful_set: Json) -> bool:
    """Whether its Pods are queued for a LeaderWorkerSet."""
    parent = dig(stateful_set, "spec", "template", "metadata", "annotations", SUSPENDING_PARENT)
    return parent == FRAMEWORK and FRAMEWORK in cluster.config.integrations.frameworks


def ordinals(stateful_set: Json, replicas: int) -> range:
    first = dig(stateful_set, "spec", "ordinals", "start", default=0)
    return range(first, first + replicas)


def ordinal(pod: Pod) -> int:
    suffix = pod.name.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else 0


class DeploymentFinder(JobFinder):
    """It has no workloads, and is never watched. It is known only so that its Pods' ancestors can be followed."""

    sees_all = False

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster, DEPLOYMENTS)

    def keys(self) -> Iterable[str]:
        return ()

    def job(self, key: str) -> GenericJob | None:
        return None


class StatefulSetFinder(ObjectFinder):
    """Its Pods are a group named after its workload, so the Pods' finder reports their changes under the right key."""

    def __init__(self, cluster: Cluster, finders: Finders) -> None:
        pods = finders[PODS]
        assert isinstance(pods, PodFinder)
        super().__init__(
            cluster, STATEFUL_SETS, lambda _, __, obj, key: StatefulSet(cluster, obj, key, pods.members(key))
        )

    def _own_key(self, obj: Json) -> str:
        return workload_key(obj["metadata"]["namespace"], workload_name_of(obj))
