"""The marks of a job that may change size while it runs. They are Kueue's, so that a switch restarts nothing."""

from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels

ELASTIC_GATE = labels.ELASTIC_JOB
SLICE_NAME = f"{labels.GROUP}/workload-slice-name"
"""On a Workload and on its job's pods. Kueue finds the pods by it."""


def asks_to_be_elastic(obj: Json | None) -> bool:
    return bool(dig(obj, "metadata", "annotations", labels.ELASTIC_JOB) == "true")


def has_elastic_gate(template: Json) -> bool:
    return {"name": ELASTIC_GATE} in dig(template, "spec", "schedulingGates", default=())


def add_elastic_gate(template: Json) -> None:
    if not has_elastic_gate(template):
        gates = dig(template, "spec", "schedulingGates", default=[])
        template["spec"]["schedulingGates"] = [*gates, {"name": ELASTIC_GATE}]


def holds_pods_back(template: Json, pod_set: str) -> bool:
    """Whether each pod of a started template waits to be counted against this pod set."""
    return has_elastic_gate(template) and dig(template, "metadata", "labels", labels.POD_SET) == pod_set
