"""The pods of started jobs, with their scheduling gates, which the other watch of them cannot see."""

from collections.abc import Callable, Collection

import msgspec

from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE
from tidegate.adapters.kubernetes.kinds.pods.pod import gate_names
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.objects import controller_of, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.pods.sizes import size_if_countable
from tidegate.adapters.kubernetes.kube.pods.started_pods import NOT_ENDED
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.records import workload_key

_IDENTITY = ("name", "namespace", "uid", "resourceVersion")


class ElasticPod(msgspec.Struct, kw_only=True):
    metadata: dict[str, str]
    workload: str
    """The key that it names. For a pod that Kueue started, that is its job's first slice."""
    maker: str
    """The uid of its controller."""
    pod_set: str
    created: str
    gates: list[str]
    selector: dict[str, str]
    is_ready: bool
    needs_a_seat: bool
    size: dict[str, str] | None = None
    """Only while it waits for a seat, and if it can be counted."""
    grace_ends_at: float | None
    """None unless it has been deleted."""

    @property
    def uid(self) -> str:
        return self.metadata["uid"]

    @property
    def is_held_back(self) -> bool:
        return ELASTIC_GATE in self.gates

    @property
    def deleting(self) -> bool:
        return self.grace_ends_at is not None


class Pods:
    def __init__(self, api: Api, changed: Callable[[ElasticPod], None]) -> None:
        self.informer = Informer(api, PODS, label_selector=labels.POD_SET, field_selector=NOT_ENDED, trim=_trimmed)
        self.informer.handlers.append(self._on_pod)
        self._changed = changed
        self._filed: dict[str, dict[str, ElasticPod]] = {}  # By both their workload's key and their maker's uid.

    def of(self, key: str, makers: Collection[str]) -> list[ElasticPod]:
        """Those that name the workload or belong to one of its makers, oldest first."""
        found = {uid: pod for name in (key, *makers) for uid, pod in self._filed.get(name, {}).items()}
        own = (pod for pod in found.values() if pod.metadata["namespace"] == key.partition("/")[0])
        return sorted(own, key=lambda pod: (pod.created, pod.metadata["name"]))

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        for obj in filter(None, (old, new)):
            pod = msgspec.convert(obj, ElasticPod)
            for name in filter(None, (pod.workload, pod.maker)):
                filed = self._filed.setdefault(name, {})
                if obj is new:
                    filed[pod.uid] = pod
                else:
                    del filed[pod.uid]
                if not filed:
                    del self._filed[name]
            self._changed(pod)


def _trimmed(pod: Json) -> Json:
    metadata = pod["metadata"]
    workload, deleted_at = dig(metadata, "annotations", labels.WORKLOAD), metadata.get("deletionTimestamp")
    return {
        "metadata": {field: metadata[field] for field in _IDENTITY},
        "workload": workload_key(metadata["namespace"], workload) if workload else "",
        "maker": dig(controller_of(pod), "uid", default=""),
        "pod_set": dig(metadata, "labels", labels.POD_SET, default=""),
        "created": metadata["creationTimestamp"],
        "gates": gate_names(pod),
        "selector": pod["spec"].get("nodeSelector", {}),
        "is_ready": true_condition(pod, "Ready") is not None,
        "needs_a_seat": names.SEAT in metadata["labels"],
        "size": size_if_countable(pod["spec"]) if names.SEAT in gate_names(pod) else None,
        "grace_ends_at": time_ms(deleted_at) / 1000 if deleted_at else None,
    }
