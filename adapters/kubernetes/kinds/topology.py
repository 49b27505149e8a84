"""What a job's pod sets ask of the topology, and the marks through which their pods are placed."""

from collections.abc import Sequence

from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert
from tidegate.engine.model.objects.topology_requests import Asking, TopologyRequest, topology_requests

TOPOLOGY_GATE = f"{labels.GROUP}/topology"

# The labels that hold a pod's rank.
JOB_INDEX = "batch.kubernetes.io/job-completion-index"
JOB_SET_INDEX = "jobset.sigs.k8s.io/job-index"
KUBEFLOW_INDEX = "training.kubeflow.org/replica-index"
STATEFUL_SET_INDEX = "apps.kubernetes.io/pod-index"
POD_GROUP_INDEX = f"{labels.GROUP}/pod-group-pod-index"

# Annotations on a pod template.
INDEX_LABEL = f"{labels.GROUP}/pod-group-pod-index-label"
INDEX_OFFSET = f"{labels.GROUP}/pod-index-offset"

_KINDS_OF_REQUEST = (labels.REQUIRED_TOPOLOGY, labels.PREFERRED_TOPOLOGY, labels.UNCONSTRAINED_TOPOLOGY)


def topology_annotations(template: Json) -> dict[str, str]:
    given = dig(template, "metadata", "annotations", default={})
    return {key: given[key] for key in (*labels.TOPOLOGY_ANNOTATIONS, INDEX_LABEL, INDEX_OFFSET) if key in given}


def requests_of(pod_sets: Sequence[Json]) -> list[TopologyRequest | None]:
    """For pod sets as in a Workload's spec, with their templates' annotations merged in. Raises InvalidError."""
    return topology_requests(
        [
            Asking(
                each.get("count", 1),
                convert(each["topologyRequest"], TopologyRequest) if each.get("topologyRequest") else None,
                topology_annotations(each.get("template", {})),
                f"podSets[{each.get('name', 'main')}].template",
                f"podSets[{each.get('name', 'main')}].topologyRequest",
            )
            for each in pod_sets
        ]
    )


def with_index_offset(template: Json, offset: int) -> Json:
    """A copy, for pods whose index does not begin at 0."""
    annotations = {INDEX_OFFSET: str(offset), **dig(template, "metadata", "annotations", default={})}
    return {**template, "metadata": {**dig(template, "metadata", default={}), "annotations": annotations}}


def mark_as_placed(template: Json) -> None:
    annotations = child(template, "metadata", "annotations")
    if not any(key in annotations for key in _KINDS_OF_REQUEST):
        annotations[labels.UNCONSTRAINED_TOPOLOGY] = "true"


def set_topology_gate(template: Json, *, present: bool) -> None:
    spec = template["spec"]
    gates = spec.get("schedulingGates") or []
    others = [each for each in gates if each["name"] != TOPOLOGY_GATE]
    if present and others == gates:
        spec["schedulingGates"] = [*gates, {"name": TOPOLOGY_GATE}]
    elif not present and others != gates:
        del spec["schedulingGates"]
        spec |= {"schedulingGates": others} if others else {}
