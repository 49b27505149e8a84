"""Tells whoever applies a job that it names a topology level which its queue lacks.

It is a warning, since the same `kubectl apply` may be changing the queue, and the job starts once the level exists.
"""

import contextlib

from tidegate.adapters.kubernetes.kinds.reviewing.job import queue_of
from tidegate.adapters.kubernetes.kinds.topology import topology_annotations
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import (
    CLUSTER_QUEUES,
    LOCAL_QUEUES,
    RESOURCE_FLAVORS,
    TOPOLOGIES,
    Json,
    dig,
)
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert, shown
from tidegate.engine.model.objects.topology_requests import Asking, TopologyRequest, topology_requests


class TopologyLevels:
    """Make it before the cluster's informers start."""

    def __init__(self, cluster: Cluster) -> None:
        kinds = LOCAL_QUEUES, CLUSTER_QUEUES, RESOURCE_FLAVORS, TOPOLOGIES
        self._local_queues, self._queues, self._flavors, self._topologies = map(cluster.informer, kinds)

    def warn_of_unknown(self, review: Review) -> None:
        queue, named = _queue_of(review.obj), _levels_named(review.obj)
        if not named or (review.old and (queue, named) == (_queue_of(review.old), _levels_named(review.old))):
            return
        known = self._levels_of(f"{review.obj['metadata']['namespace']}/{queue}")
        for level in (each for each in named if known is not None and each not in known):
            choice = f"only {', '.join(known)}" if known else "as none of its flavors has a Topology"
            review.warnings.append(f"it will not start: queue {queue} has no topology level {shown(level)}, {choice}")

    def _levels_of(self, local_queue_key: str) -> list[str] | None:
        """None while an object on the way to them is missing."""
        queue = self._queues.get(dig(self._local_queues.get(local_queue_key), "spec", "clusterQueue", default=""))
        groups = dig(queue, "spec", "resourceGroups", default=())
        flavors = [self._flavors.get(each["name"]) for group in groups for each in group["flavors"]]
        topologies = [self._topologies.get(name) for each in flavors if (name := dig(each, "spec", "topologyName"))]
        if queue is None or None in flavors or None in topologies:
            return None
        return list(dict.fromkeys(level["nodeLabel"] for each in topologies for level in dig(each, "spec", "levels")))


def _queue_of(obj: Json) -> str:
    return str(dig(obj, "spec", "queueName", default="")) if obj.get("kind") == "Workload" else queue_of(obj)


def _levels_named(obj: Json) -> list[str]:
    requests: list[TopologyRequest | None] = []
    with contextlib.suppress(InvalidError):  # The review of its kind reports that.
        for path, template in pod_templates(obj):
            asked = topology_annotations(template)
            asked.pop(labels.POD_SET_GROUP_NAME, None)
            requests += topology_requests([Asking(0, None, asked, path)])
        pod_sets = dig(obj, "spec", "podSets", default=()) if obj.get("kind") == "Workload" else ()
        requests += (convert(each.get("topologyRequest") or {}, TopologyRequest) for each in pod_sets)
    named = ((each.required, each.preferred, *(layer.topology for layer in each.layers)) for each in requests if each)
    return list(dict.fromkeys(level for levels in named for level in levels if level))
