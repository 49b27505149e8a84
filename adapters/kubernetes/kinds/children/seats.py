"""Pods whose maker a tenant can steer, as Spark's driver or a ReplicaSet. Each waits for a seat in its job's quota.

The webhook only gates them: it has several replicas, and never learns whether a Pod that it let in was created.
"""

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import Requests, is_no_larger, pod_requests
from tidegate.engine.protocol.records import workload_key


def gate_for_a_seat(job: GenericJob, pod: Json, spec: Json) -> bool:
    """False if the Pod names no pod set of the job that is large enough. `spec` is as its maker asked for it."""
    key = workload_key(pod["metadata"]["namespace"], dig(pod, "metadata", "annotations", labels.WORKLOAD))
    if key != job.key or job.is_elastic:  # An elastic job's seats are all for its operator's pods.
        return False
    name = dig(pod, "metadata", "labels", labels.POD_SET)
    if not any(each["name"] == name and fits_template(pod, spec, each["template"]) for each in job.pod_sets() or ()):
        return False
    if not job.has_seats(name):
        return False
    add_seat_gate(pod)
    return True


def add_seat_gate(pod: Json) -> None:
    if pod["spec"].get("nodeName"):
        raise InvalidError("spec.nodeName", "a Pod that waits for its job's quota cannot name its node: use a selector")
    child(pod, "metadata", "labels")[names.SEAT] = "true"
    if {"name": names.SEAT} not in (gates := pod["spec"].get("schedulingGates") or []):
        pod["spec"]["schedulingGates"] = [*gates, {"name": names.SEAT}]


def fits_template(pod: Json, spec: Json, template: Json) -> bool:
    """Whether a new Pod that was made from `spec` takes no more than is charged for the template.

    Overhead is left out on both sides: a Pod gets it from its RuntimeClass, so that is compared instead.
    """
    allowed = dig(template, "spec", default={})
    if pod["spec"].get("overhead") and pod["spec"].get("runtimeClassName") != allowed.get("runtimeClassName"):
        return False
    return is_no_larger(_without_overhead(spec), _without_overhead(allowed))


def template_requests(template: Json) -> Requests:
    return pod_requests(_without_overhead(dig(template, "spec", default={})))


def _without_overhead(spec: Json) -> PodSpec:
    return convert_without_nulls(spec | {"overhead": None}, PodSpec)
