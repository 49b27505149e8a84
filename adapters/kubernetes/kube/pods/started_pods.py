"""The pods that run under an admission, by workload, whatever kind of job made them.

A start writes the pod set's label and the workload's name into each pod template, so pods name their workload even
after the objects between them and their job have gone. Only metadata is watched, and only until a pod has ended.
"""

import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.protocol.records import Owner, workload_key

NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"

# Another kind than PODS, whose informer has whole Pods and another selector.
_POD_METADATA = PODS._replace(kind="PartialObjectMetadata")


def max_grace_s(config: Configuration) -> int:
    """At least 1, as 0 would remove a pod from the API server while it still runs."""
    return max(1, duration_ms(config.tidegate.kubernetes.max_grace_period) // 1000)


class StartedPod(NamedTuple):
    namespace: str
    name: str
    uid: str
    controller: Owner | None
    grace_ends_at: float | None
    """None unless it has been deleted. After that time its node counts as lost, and the pod as stopped."""
    version: str
    grace_s: int
    """0 if it was deleted by force, or before it had a node."""
    pod_set: str
    refused_devices: str = ""
    needs_a_seat: bool = False
    has_generated_name: bool = False
    """As every pod of a Job has."""

    @property
    def deleting(self) -> bool:
        return self.grace_ends_at is not None


class StartedPods:
    def __init__(self, cluster: Cluster) -> None:
        self.changed: Callable[[str], None] = lambda key: None
        """Called with a workload's key when a pod asks for a seat, is deleted, is refused devices, is loose or ends."""
        self.expected: set[str] = set()
        """The workloads that may start pods now. A new pod of any other counts as a change too."""
        self._by_workload: dict[str, dict[str, StartedPod]] = {}
        self._with_loose_pods: set[str] = set()
        self.informer = cluster.informer(
            _POD_METADATA, label_selector=labels.POD_SET, field_selector=NOT_ENDED, metadata_only=True
        )
        self.informer.handlers.append(self._on_pod)

    def workload_of(self, pod_key: str) -> str:
        return _workload_of(self.informer.get(pod_key))

    def workloads(self) -> Iterable[str]:
        return self._by_workload.keys()

    def object_of(self, pod: StartedPod) -> Json:
        return self.informer.get(f"{pod.namespace}/{pod.name}") or {}

    def live(self, key: str) -> list[StartedPod]:
        """Those that may still take resources."""
        now, pods = time.time(), self._by_workload.get(key, {}).values()
        return [pod for pod in pods if pod.grace_ends_at is None or pod.grace_ends_at > now]

    def has_live(self, key: str) -> bool:
        now, pods = time.time(), self._by_workload.get(key, {}).values()
        return any(pod.grace_ends_at is None or pod.grace_ends_at > now for pod in pods)

    def deleted(self, key: str) -> list[StartedPod]:
        """Those that have been deleted and have not ended, even if their grace period is over."""
        return [pod for pod in self._by_workload.get(key, {}).values() if pod.deleting]

    def may_have_loose(self, key: str) -> bool:
        """Whether one of them has had no controller, or more than one."""
        return key in self._with_loose_pods

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        old_key, new_key, before = _workload_of(old), _workload_of(new), None
        if old and old_key:
            pods = self._by_workload[old_key]
            before = pods.pop(old["metadata"]["uid"])
            if not pods:
                del self._by_workload[old_key]
        if new and new_key:
            pod = started_pod(new["metadata"])
            self._by_workload.setdefault(new_key, {})[pod.uid] = pod
            is_reowned = before is not None and before.controller != pod.controller
            if pod.has_generated_name and (is_reowned or not pod.controller):
                self._with_loose_pods.add(new_key)
            is_counted = pod.needs_a_seat or self.may_have_loose(new_key) or new_key not in self.expected
            if pod.deleting or pod.refused_devices or is_reowned or (is_counted and new_key != old_key):
                self.changed(new_key)
        if old_key not in self._by_workload:
            self._with_loose_pods.discard(old_key)
        if old_key and old_key != new_key:
            self.changed(old_key)


def _workload_of(pod: Json | None) -> str:
    name = dig(pod, "metadata", "annotations", labels.WORKLOAD)
    return workload_key(pod["metadata"]["namespace"], name) if pod and name else ""


def controller_named_in(metadata: Json) -> Owner | None:
    references = (each for each in metadata.get("ownerReferences", ()) if each.get("controller"))
    return next((Owner(each["apiVersion"], each["kind"], each["name"], each["uid"]) for each in references), None)


def started_pod(metadata: Json) -> StartedPod:
    controller = controller_named_in(metadata)
    deleted = metadata.get("deletionTimestamp")
    grace_ends_at = datetime.fromisoformat(deleted).timestamp() if deleted else None
    identity = metadata["namespace"], metadata["name"], metadata["uid"]
    grace_s = metadata.get("deletionGracePeriodSeconds", 0)
    marks = metadata["labels"][labels.POD_SET], dig(metadata, "annotations", names.EXCESS, default="")
    traits = names.SEAT in metadata["labels"], "generateName" in metadata
    return StartedPod(*identity, controller, grace_ends_at, metadata["resourceVersion"], grace_s, *marks, *traits)
