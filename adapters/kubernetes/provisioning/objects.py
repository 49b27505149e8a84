"""The ProvisioningRequest and PodTemplates that a workload needs. The names are Kueue's, so a switch reuses them."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.resources import POD_TEMPLATES, PROVISIONING_REQUESTS, Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.basics.quantity import to_amount
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.objects.provisioning import MergePolicy, ProvisioningRequestConfigSpec
from tidegate.engine.model.requests import pod_requests
from tidegate.engine.protocol.records import Admission, PodSetAssignment

MANAGED = f"{labels.GROUP}/managed"
PARAMETER_PREFIX = f"provreq.{labels.GROUP}/"
RESERVATION = "tidegate/reservation"  # On a request: the number of the event that gave its workload quota.
GROWTH_OF = "tidegate/growth-of"  # On a request for the extra pods of an elastic job: the name of its check.

_MAX_WHOLE_NAME = 247
_SCHEDULING_FIELDS = ("resources", "nodeSelector", "tolerations", "affinity", "resourceClaims")


def request_name(workload: str, check: str, number: int) -> str:
    """`number` counts the requests for this check from 1."""
    return _shortened(f"{workload}-{check}-{number}")


def _template_name(request: str, pod_set: str) -> str:
    return _shortened(f"ppt-{request}-{pod_set}")


def _shortened(name: str) -> str:
    if len(name) <= _MAX_WHOLE_NAME:
        return name
    digest = hashlib.sha1(name.encode(), usedforsecurity=False).hexdigest()
    return f"{name[:_MAX_WHOLE_NAME].rstrip('.')}-{digest[:5]}"


@dataclass
class EqualPods:
    """Equal pods, of one pod set or of several that were merged."""

    pod_sets: list[str]
    count: int
    template: Json


def needs_of(pod_sets: Sequence[Json], admission: Admission, config: ProvisioningRequestConfigSpec) -> list[EqualPods]:
    """For pod sets as in a Workload's spec. Those on flavors with different nodes are never alike."""
    templates = {each.get("name", "main"): each["template"] for each in pod_sets}
    needs: list[EqualPods] = []
    for assigned in admission.pod_sets:
        if not assigned.count or not _is_managed(templates[assigned.name], config.managed_resources):
            continue
        template, policy = _as_started(templates[assigned.name], assigned), config.pod_set_merge_policy
        if alike := next((need for need in needs if _are_alike(need.template, template, policy)), None):
            alike.pod_sets.append(assigned.name)
            alike.count += assigned.count
        else:
            needs.append(EqualPods([assigned.name], assigned.count, template))
    return needs


def _containers(template: Json) -> Iterator[Json]:
    for part in ("initContainers", "containers"):
        yield from dig(template, "spec", part, default=())


def _is_managed(template: Json, managed: Sequence[str]) -> bool:
    parts = (
        dig(each, "resources", part, default={}) for each in _containers(template) for part in ("requests", "limits")
    )
    return not managed or any(name in part for part in parts for name in managed)


def _as_started(asked: Json, assigned: PodSetAssignment) -> Json:
    metadata = {part: entries for part in ("labels", "annotations") if (entries := dig(asked, "metadata", part))}
    template = copy_of({"metadata": metadata, "spec": asked["spec"]})
    spec = template["spec"]
    spec.pop("schedulingGates", None)
    if assigned.node_selector:
        child(spec, "nodeSelector").update(assigned.node_selector)
    for toleration in msgspec.to_builtins(assigned.tolerations):
        if toleration not in (present := spec.get("tolerations") or []):
            spec["tolerations"] = [*present, toleration]
    for container in _containers(template):
        _make_valid(container, {each["name"] for each in spec.get("volumes") or ()})
        if limits := dig(container, "resources", "limits"):
            container["resources"]["requests"] = limits | dig(container, "resources", "requests", default={})
    return template


def _make_valid(container: Json, volumes: set[str]) -> None:
    """Its controller may supply the image, or volumes as a StatefulSet's does. Nothing is run from a PodTemplate."""
    container["image"] = container.get("image") or "chosen-by-the-operator"
    for part in container.keys() & {"volumeMounts", "volumeDevices"}:
        container[part] = [each for each in container[part] or () if each["name"] in volumes]


def _are_alike(one: Json, other: Json, policy: MergePolicy | None) -> bool:
    if policy == "IdenticalWorkloadSchedulingRequirements":
        return _requirements(one) == _requirements(other)
    return policy == "IdenticalPodTemplates" and one == other


def _requirements(template: Json) -> object:
    spec = template["spec"]
    requests = [
        [(_amounts({"containers": [each]}), each.get("restartPolicy")) for each in spec.get(part) or ()]
        for part in ("initContainers", "containers")
    ]
    return requests, [spec.get(field) or None for field in _SCHEDULING_FIELDS]


def _amounts(spec: Json) -> dict[str, int]:
    requests = pod_requests(convert_without_nulls(spec, PodSpec))
    return {name: to_amount(name, amount) for name, amount in requests.items() if amount}


def asks_for_the_same_nodes(wanted: Json, found: Json) -> bool:
    """For two pod templates, of which the API server has spelt out and defaulted the second."""
    one, other = (convert_without_nulls(each["spec"], PodSpec) for each in (wanted, found))
    return (
        _amounts(wanted["spec"]) == _amounts(found["spec"])
        and (one.node_selector, one.required_node_terms) == (other.node_selector, other.required_node_terms)
        and one.resource_claims == other.resource_claims
        and {(each.key, each.value) for each in one.tolerations}
        <= {(each.key, each.value) for each in other.tolerations}
    )


def owner_reference(owner: Json) -> Json:
    metadata = owner["metadata"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    return {**reference, "name": metadata["name"], "uid": metadata["uid"]}


@dataclass
class Order:
    """All that is created for one check of one workload."""

    name: str
    workload: Json
    needs: list[EqualPods]
    config: ProvisioningRequestConfigSpec
    annotations: Mapping[str, str]
    """The job's, of which some are parameters."""
    marks: dict[str, str]
    """The request's annotations."""

    @property
    def pod_sets(self) -> list[str]:
        return [name for need in self.needs for name in need.pod_sets]

    def templates(self) -> list[Json]:
        """The Workload owns them until there is a request."""
        return [self._object(POD_TEMPLATES, self._template_name(need), template=need.template) for need in self.needs]

    def request(self) -> Json:
        parameters = self.config.parameters | self._own_parameters()
        spec: Json = {"provisioningClassName": self.config.provisioning_class_name, "podSets": self._pod_sets()}
        spec |= {"parameters": parameters} if parameters else {}
        request = self._object(PROVISIONING_REQUESTS, self.name, spec=spec)
        request["metadata"]["annotations"] = self.marks
        return request

    def is_met_by(self, request: Json, templates: Mapping[str, Json]) -> bool:
        """Whether what the autoscaler says about this request holds for the workload's pods.

        A request cannot be edited, but its templates can. So each must be untouched, and no younger than it.
        """
        spec, own = request["spec"], self._own_parameters()
        fixed = {name: value for name, value in self.config.parameters.items() if name not in own}
        return (
            (spec["provisioningClassName"], spec["podSets"]) == (self.config.provisioning_class_name, self._pod_sets())
            and fixed.items() <= spec.get("parameters", {}).items()
            and all(
                (found := templates.get(self._template_name(need)))
                and is_untouched(found, need.template)
                and found["metadata"]["creationTimestamp"] <= request["metadata"]["creationTimestamp"]
                for need in self.needs
            )
        )

    def _own_parameters(self) -> dict[str, str]:
        given = self.annotations.items()
        return {key.removeprefix(PARAMETER_PREFIX): value for key, value in given if key.startswith(PARAMETER_PREFIX)}

    def _template_name(self, need: EqualPods) -> str:
        return _template_name(self.name, need.pod_sets[0])

    def _pod_sets(self) -> list[Json]:
        return [{"podTemplateRef": {"name": self._template_name(need)}, "count": need.count} for need in self.needs]

    def _object(self, resource: Resource, name: str, **body: Json) -> Json:
        metadata = {
            "name": name,
            "namespace": self.workload["metadata"]["namespace"],
            "labels": {MANAGED: "true"},
            "ownerReferences": [owner_reference(self.workload)],
        }
        return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, **body}


def is_untouched(found: Json, wanted_template: Json) -> bool:
    """For a PodTemplate. One that was edited and put back has a later generation."""
    return found["metadata"].get("generation", 1) == 1 and asks_for_the_same_nodes(wanted_template, found["template"])
