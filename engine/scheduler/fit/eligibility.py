"""Whether pods may run on a flavor's nodes at all, whatever the quota."""

from msgspec.structs import replace

from tidegate.engine.model.objects.cluster import RuntimeClass
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.objects.queues import ResourceFlavor


def as_created(pod: PodSpec, runtime: RuntimeClass | None) -> tuple[PodSpec, str]:
    """The pod with its RuntimeClass's node selector and tolerations, and why the API server would refuse it, if so."""
    if runtime is None or (added := runtime.scheduling) is None:
        return pod, ""
    for key, value in added.node_selector.items():
        if pod.node_selector.get(key, value) != value:
            return pod, f"RuntimeClass {runtime.metadata.name} needs {key}={value}, unlike the pod's node selector"
    selector = pod.node_selector | added.node_selector
    return replace(pod, node_selector=selector, tolerations=pod.tolerations + added.tolerations), ""


def objection(pod: PodSpec, flavor: ResourceFlavor) -> str:
    """What rules the flavor out, or nothing."""
    name, labels = flavor.metadata.name, flavor.spec.node_labels
    for taint in flavor.spec.node_taints:
        is_harmless = taint.effect == "PreferNoSchedule" or pod.tolerance.covers(taint)
        if not is_harmless and not any(toleration.tolerates(taint) for toleration in flavor.spec.tolerations):
            return f"taint {taint.key}={taint.value}:{taint.effect} of flavor {name} is not tolerated"
    # Only keys that the flavor has are judged. The rest are left to the cluster's scheduler.
    for key, value in labels.items():
        if (wanted := pod.node_selector.get(key, value)) != value:
            return f"node selector {key}={wanted} does not match flavor {name}, which has {key}={value}"
    if (required := pod.required_nodes) and not required.terms.may_select(labels):
        return f"the required node affinity does not match flavor {name}"
    return ""
