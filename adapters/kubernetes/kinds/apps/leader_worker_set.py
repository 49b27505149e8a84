"""LeaderWorkerSets. Each group is a workload of Pods that never finishes, as a StatefulSet is."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.apps.replicas import Replicas, queued_uid
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.integration import Finders
from tidegate.adapters.kubernetes.kinds.pods.finder import PodFinder
from tidegate.adapters.kubernetes.kinds.pods.gated_job import role_from
from tidegate.adapters.kubernetes.kinds.pods.pod import IS_GROUP_WORKLOAD, MAIN, ROLE_HASH, Pod, Role, annotation
from tidegate.adapters.kubernetes.kinds.topology import with_index_offset
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.records import workload_key

LEADER_WORKER_SETS = Resource("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")
FRAMEWORK = "leaderworkerset.x-k8s.io/leaderworkerset"
SET_NAME, GROUP_INDEX, WORKER_INDEX, LEADER_NAME = (
    f"leaderworkerset.sigs.k8s.io/{each}" for each in ("name", "group-index", "worker-index", "leader-name")
)
LEADER, WORKER = "leader", "worker"

_GROUPS_AHEAD = 1000
"""Further groups are queued once they have a Pod, so that one number cannot make a million workloads."""
_GROUP_KEY = re.compile("([^/]+)/leaderworkerset-(.+)-([0-9]{1,9})-[0-9a-f]{5}")


def group_workload_name(obj: Json, index: int) -> str:
    return names.workload_name(LEADER_WORKER_SETS, f"{obj['metadata']['name']}-{index}", queued_uid(obj))


def group_uid(obj: Json, index: int) -> str:
    return f"{queued_uid(obj)}-{index}"


def group_pod_sets(obj: Json) -> list[Json]:
    """The templates are not copies."""
    group = dig(obj, "spec", "leaderWorkerTemplate", default={})
    size, worker = dig(group, "size", default=1), dig(group, "workerTemplate", default={})
    if leader := group.get("leaderTemplate"):
        return [
            {"name": LEADER, "count": 1, "template": leader},
            {"name": WORKER, "count": size - 1, "template": worker},
        ]
    return [{"name": MAIN, "count": size, "template": worker}]


class LeaderWorkerGroup(Replicas):
    def __init__(self, cluster: Cluster, obj: Json, key: str, index: int, pods: Sequence[Pod]) -> None:
        super().__init__(cluster, LEADER_WORKER_SETS, obj, key, pods)
        self._index = index
        self._ended = self.metadata.annotations.get(names.ENDED, "").split()  # The indexes of cancelled groups.
        if self._ended and str(index) not in self._ended:
            others = {name: value for name, value in self.metadata.annotations.items() if name != names.ENDED}
            self.metadata = replace(self.metadata, annotations=others)

    @property
    def uid(self) -> str:
        return group_uid(self.obj, self._index)

    def asked_roles(self) -> tuple[Role, ...]:
        return tuple(role_from(each["name"], each["count"], each["template"]) for each in group_pod_sets(self.obj))

    def template_of(self, role: Role) -> Json:
        template = next((each["template"] for each in group_pod_sets(self.obj) if each["name"] == role.name), None)
        if template is None or role not in self.asked_roles():
            template = super().template_of(role)
        return with_index_offset(template, 1) if role.name == WORKER else dict(template)

    def index_label(self, role: Role) -> str:
        return "" if role.name == LEADER else WORKER_INDEX

    def pods_of(self, role: Role) -> list[Pod]:
        present = (pod for pod in self.pods if not pod.terminated and annotation(pod.obj, ROLE_HASH) == role.name)
        return sorted(present, key=lambda pod: pod.gated)[: role.count]

    def stop(self, reason: str, message: str) -> Write | None:
        return self.deletion_of((pod for pod in self.pods if pod.running), reason, message)

    def annotate(self, key: str, value: str) -> Write | None:
        if key != names.ENDED:
            return super().annotate(key, value)
        index = str(self._index)
        return None if index in self._ended else super().annotate(key, " ".join([*self._ended, index]))

    def mirror_metadata(self) -> Json:
        own = {"apiVersion": self.resource.api_version, "kind": self.resource.kind, "name": self.metadata.name}
        return {
            "ownerReferences": [own | {"uid": self.metadata.uid}],
            "labels": {labels.JOB_UID: self.metadata.uid},
            "annotations": {
                IS_GROUP_WORKLOAD: "true",
                f"{labels.GROUP}/job-owner-gvk": f"{self.resource.api_version}, Kind={self.resource.kind}",
                f"{labels.GROUP}/job-owner-name": self.metadata.name,
                f"{labels.GROUP}/component-workload-index": str(self._index),
            },
        }


class LeaderWorkerSetFinder(JobFinder):
    """A group beyond `replicas` lasts as long as it has Pods, which covers a rollout's surge and a scaling down."""

    sees_all = False

    def __init__(self, cluster: Cluster, finders: Finders) -> None:
        super().__init__(cluster, LEADER_WORKER_SETS)
        pods = finders[PODS]
        assert isinstance(pods, PodFinder)
        self._pods = pods
        self._informer = cluster.informer(LEADER_WORKER_SETS, optional=True)
        self._informer.handlers.append(self._on_set)

    def keys(self) -> Iterable[str]:
        """The finder of Pods has the rest."""
        return [key for obj in self._informer.objects() for key in self._keys_of(obj)]

    def job(self, key: str) -> GenericJob | None:
        match = _GROUP_KEY.fullmatch(key)
        obj = self._informer.get(f"{match[1]}/{match[2]}") if match else None
        if not (match and obj) or key != workload_key(match[1], group_workload_name(obj, int(match[3]))):
            return None
        group = LeaderWorkerGroup(self.cluster, obj, key, int(match[3]), self._pods.members(key))
        return group if group.pods or group.cleanup() or int(match[3]) < _replicas(obj) else None

    async def is_gone(self, namespace: str, name: str, uid: str) -> bool:
        """A group can be over although its set is still there."""
        is_seen = dig(self._informer.get(f"{namespace}/{name}"), "metadata", "uid") == uid
        return is_seen or await super().is_gone(namespace, name, uid)

    def _keys_of(self, obj: Json) -> list[str]:
        is_asking = labels.QUEUE_NAME in dig(obj, "metadata", "labels", default={})
        count = _replicas(obj) if is_asking or self.cluster.config.manage_jobs_without_queue_name else 0
        return [workload_key(obj["metadata"]["namespace"], group_workload_name(obj, index)) for index in range(count)]

    def _on_set(self, old: Json | None, new: Json | None) -> None:
        if old and new and _without_status(old) == _without_status(new):
            return
        keys = dict.fromkeys(key for obj in filter(None, (new, old)) for key in self._keys_of(obj))
        metadata = (new or old or {})["metadata"]
        prefix = f"{metadata['namespace']}/leaderworkerset-{metadata['name']}-"
        for key in (*keys, *(key for key in self._pods.group_keys() if key.startswith(prefix))):
            self.changed(key)


def _replicas(obj: Json) -> int:
    return int(min(dig(obj, "spec", "replicas", default=1), _GROUPS_AHEAD))


def _without_status(obj: Json) -> Json:
    return {**obj["metadata"], "resourceVersion": None}
