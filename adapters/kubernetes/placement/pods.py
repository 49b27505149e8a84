"""The little that placement keeps of a Pod. It follows every unfinished one in the cluster."""

from functools import lru_cache

import msgspec

from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE
from tidegate.adapters.kubernetes.kinds.pods.pod import ADMISSION_GATE, gate_names
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import time_ms
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.basics.quantity import to_amount
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests
from tidegate.engine.protocol.records import workload_key

_IDENTITY = ("name", "namespace", "uid", "resourceVersion")
_MAX_INDEX_DIGITS = 9


class Member(msgspec.Struct, kw_only=True):
    """A pod that names a workload. A tenant can write all of this but `node`."""

    metadata: dict[str, str]
    workload: str
    pod_set: str
    node: str = ""
    requests: dict[str, int]
    gates: list[str]
    selector: dict[str, str]
    indexes: dict[str, int]
    """Its labels that are numbers, as any of them may be its rank."""
    is_unschedulable: bool = False
    grace_ends_at: float | None = None
    """None unless it has been deleted."""

    @property
    def name(self) -> str:
        return self.metadata["name"]

    @property
    def uid(self) -> str:
        return self.metadata["uid"]

    @property
    def deleting(self) -> bool:
        return self.grace_ends_at is not None

    @property
    def _awaits_quota(self) -> bool:
        return any(each in self.gates for each in (ADMISSION_GATE, ELASTIC_GATE, names.SEAT))

    @property
    def is_gated(self) -> bool:
        return TOPOLOGY_GATE in self.gates or self._awaits_quota

    @property
    def awaits_its_leaf(self) -> bool:
        return TOPOLOGY_GATE in self.gates and not self._awaits_quota and not self.deleting


def trimmed_pod(pod: Json) -> Json:
    """Any pod's node and requests. One that names a workload has the other fields of a `Member` too."""
    metadata, spec = pod["metadata"], pod["spec"]
    kept: Json = {"metadata": {field: metadata[field] for field in _IDENTITY}}
    pod_set, workload = dig(metadata, "labels", labels.POD_SET), dig(metadata, "annotations", labels.WORKLOAD)
    if spec.get("nodeName") or (pod_set and workload):
        kept |= {"node": spec.get("nodeName", ""), "requests": _requests(spec)}
    if not (pod_set and workload):
        return kept
    deleted_at = metadata.get("deletionTimestamp")
    return kept | {
        "workload": workload_key(metadata["namespace"], workload),
        "pod_set": pod_set,
        "gates": gate_names(pod),
        "selector": spec.get("nodeSelector", {}),
        "indexes": {key: int(value) for key, value in metadata["labels"].items() if is_index(value)},
        "is_unschedulable": any(
            each.get("reason") == "Unschedulable" for each in dig(pod, "status", "conditions", default=())
        ),
        "grace_ends_at": time_ms(deleted_at) / 1000 if deleted_at else None,
    }


def is_index(text: str) -> bool:
    return text.isdecimal() and len(text) <= _MAX_INDEX_DIGITS


def _requests(spec: Json) -> dict[str, int]:
    sized = {
        part: [{"resources": each.get("resources"), "restartPolicy": each.get("restartPolicy")} for each in spec[part]]
        for part in ("containers", "initContainers")
        if part in spec
    }
    return _amounts(msgspec.json.encode(sized | {field: spec.get(field) for field in ("overhead", "resources")}))


@lru_cache(maxsize=1024)  # A pod is seen again at each change of its status, and its siblings are of its size.
def _amounts(sized: bytes) -> dict[str, int]:
    requests = pod_requests(convert_without_nulls(msgspec.json.decode(sized), PodSpec))
    return {name: to_amount(name, value) for name, value in requests.items() if value} | {"pods": 1}
