"""The pods of started jobs that have no node yet, by their controller. They have done no work, so a stop loses none."""

from collections import Counter
from collections.abc import Callable

from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.pods.started_pods import NOT_ENDED, controller_named_in
from tidegate.adapters.kubernetes.kube.resources import PODS, Json
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.records import Owner

# Each informer of pods needs a kind of its own.
_UNBOUND_PODS = PODS._replace(kind="UnboundPod")
_KEPT_FIELDS = ("name", "namespace", "uid", "resourceVersion", "ownerReferences", "deletionTimestamp")


class UnboundPods:
    def __init__(self, cluster: Cluster, changed: Callable[[str, Owner], None]) -> None:
        """`changed` gets the namespace and the controller whose count has changed."""
        self._changed = changed
        self._counts = Counter[str]()
        selectors = {"label_selector": labels.POD_SET, "field_selector": f"spec.nodeName=,{NOT_ENDED}"}
        cluster.informer(_UNBOUND_PODS, **selectors, metadata_only=True, trim=_trim).handlers.append(self._on_pod)

    def count(self, controller_uid: str) -> int:
        return self._counts[controller_uid]

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        before, after = _controller(old), _controller(new)
        if before == after:
            return
        for pod, controller, step in ((old, before, -1), (new, after, 1)):
            if pod and controller:
                self._counts[controller.uid] += step
                if not self._counts[controller.uid]:
                    del self._counts[controller.uid]
                self._changed(pod["metadata"]["namespace"], controller)


def _trim(pod: Json) -> Json:
    return {"metadata": {field: value for field, value in pod["metadata"].items() if field in _KEPT_FIELDS}}


def _controller(pod: Json | None) -> Owner | None:
    return controller_named_in(pod["metadata"]) if pod and "deletionTimestamp" not in pod["metadata"] else None
