"""A tenant that also runs Pods and custom kinds."""

import pytest

from tests.support.kubernetes.job_kinds import manifest, template
from tests.support.kubernetes.tenant import QUEUE, Tenant, deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.names import SEAT, workload_name
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import EVENTS, PODS, WORKLOADS, Resource, dig
from tools.kubernetes.control_plane import ApiError


class KindsTenant(Tenant):
    def __init__(self, installed):
        super().__init__(installed)
        self._resources = {}

    def add(self, resource: Resource, name, spec, **options):
        self._resources[resource] = None
        return self.create(manifest(resource, name, spec, **options), resource)

    def pod(self, name, cpu=1, queue=QUEUE, spec=None, **metadata):
        return self.add(PODS, name, template(cpu, **(spec or {}))["spec"], queue=queue, **metadata)

    def member(self, name, total, cpu=1, group="group", annotations=None, labels=None, **options):
        annotations = {marks.TOTAL_COUNT: str(total), **(annotations or {})}
        return self.pod(
            name, cpu, labels={marks.GROUP_NAME: group, **(labels or {})}, annotations=annotations, **options
        )

    def pod_states(self):
        """By name: gated, unseated, started or terminating. Pods that have ended are left out."""
        pods = [pod for pod in self.list(PODS) if deleting(pod) or pod["status"]["phase"] in ("Pending", "Running")]
        return {pod["metadata"]["name"]: _state(pod) for pod in pods}

    def wait_pod_states(self, gated="", started="", terminating="", unseated=""):
        lists = {"gated": gated, "unseated": unseated, "started": started, "terminating": terminating}
        eventually_equal(self.pod_states, {name: state for state, names in lists.items() for name in names.split()})

    def phase(self, name, phase, ready=False):
        self.set_pod({"metadata": {"name": name}}, phase, ready)

    def schedule(self, name):
        """Once it has a node, a deleted Pod lasts until `kill`, as it would until its kubelet had stopped it."""
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": "node"}}
        self.plane.request("POST", PODS.path(self.name, name, "binding"), binding)
        self.phase(name, "Running", ready=True)

    def kill(self, name):
        self.plane.request("DELETE", PODS.path(self.name, name), {"gracePeriodSeconds": 0})

    def wait_used(self, cpu):
        eventually_equal(self.used_cpu, str(cpu))

    def wait_event(self, reason, text=""):
        eventually(lambda: any(each["reason"] == reason and text in each["message"] for each in self.list(EVENTS)))

    def wait_pod_sets(self, workload):
        found = eventually(lambda: self.get(WORKLOADS, workload))
        return [(each["name"], each["count"]) for each in found["spec"]["podSets"]]

    def wait_without_owners(self, group):
        """The Workload of an evicted pod group, once its old Pods have gone."""

        def found():
            workload = self.get(WORKLOADS, group)
            is_waiting = true_condition(workload, "WaitingForReplacementPods")
            return is_waiting and "ownerReferences" not in workload["metadata"] and workload

        return eventually(found)

    def set_active(self, workload, active):
        eventually(lambda: self.get(WORKLOADS, workload))
        self.patch(WORKLOADS, workload, {"spec": {"active": active}})

    def wait_field(self, resource, name, path, expected):
        eventually_equal(lambda: dig(self.get(resource, name), *path.split(".")), expected)

    def clear(self):
        for resource in (*self._resources, PODS):
            if resource.group != "example.com":  # Its test removes the CRD itself.
                self.plane.request("DELETE", resource.path(self.name), {"gracePeriodSeconds": 0})
        super().clear()


def _state(pod):
    gates = marks.gate_names(pod)
    if deleting(pod):
        return "terminating"
    return "gated" if marks.ADMISSION_GATE in gates else "unseated" if SEAT in gates else "started"


def workload_of(obj):
    resource = Resource(obj["apiVersion"], obj["kind"], "")
    return workload_name(resource, obj["metadata"]["name"], obj["metadata"]["uid"])


def refusal(action, *args, **options):
    """The API server's message."""
    with pytest.raises(ApiError) as raised:
        action(*args, **options)
    return str(raised.value)
