"""The little of a pod that admission reads. The rest of a template travels as opaque bytes and is never parsed."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from tidegate.engine.model.basics.base import Lenient, Strict
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.basics.names import check_annotations, check_label_key, check_label_value, check_labels
from tidegate.engine.model.basics.node_terms import NodeTerms, Requirement, is_integer
from tidegate.engine.model.basics.quantity import Quantity, check_resources


def _compares(value: str, operator: str, bound: str) -> bool:
    if not is_integer(value) or not is_integer(bound):
        return False
    return int(value) > int(bound) if operator == "Gt" else int(value) < int(bound)


class Taint(Strict, frozen=True, kw_only=True):
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    time_added: str | None = None


class Toleration(Lenient, frozen=True, kw_only=True):
    key: str = ""
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] = ""
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return _compares(taint.value, self.operator, self.value)
        return self.operator == "Exists" or self.value == taint.value

    def validate(self, field: str) -> None:
        if self.key:
            check_label_key(self.key, f"{field}.key")
        elif self.operator != "Exists":
            raise InvalidError(f"{field}.operator", "must be Exists when there is no key")
        if self.operator == "Exists" and self.value:
            raise InvalidError(f"{field}.value", "must be empty when the operator is Exists")
        if self.operator in ("", "Equal"):
            check_label_value(self.value, f"{field}.value")
        if self.toleration_seconds is not None and self.effect != "NoExecute":
            raise InvalidError(f"{field}.effect", "must be NoExecute when tolerationSeconds is set")


class Tolerance:
    """Tolerations, filed so that a taint is compared with only a few of them."""

    def __init__(self, tolerations: Iterable[Toleration]) -> None:
        self._filed: dict[tuple[str, str | None], dict[tuple[str, str], Toleration]] = {}
        for each in tolerations:
            alike = self._filed.setdefault((each.key, each.value if each.operator in ("", "Equal") else None), {})
            kept = alike.setdefault((each.operator, each.effect), each)
            if not is_integer(kept.value) or _compares(kept.value, each.operator, each.value):
                alike[each.operator, each.effect] = each  # Of two bounds, the looser does for both.

    def covers(self, taint: Taint) -> bool:
        places = ((key, value) for key in (taint.key, "") for value in (taint.value, None))
        return any(each.tolerates(taint) for place in places for each in self._filed.get(place, {}).values())


class NodeSelectorRequirement(Lenient, frozen=True, kw_only=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()


class NodeSelectorTerm(Lenient, frozen=True, kw_only=True):
    match_expressions: tuple[NodeSelectorRequirement, ...] = ()
    match_fields: tuple[NodeSelectorRequirement, ...] = ()

    @property
    def requirements(self) -> list[Requirement]:
        parts = (self.match_expressions, False), (self.match_fields, True)
        return [
            Requirement(each.key, each.operator, each.values, of_field) for part, of_field in parts for each in part
        ]


class NodeSelector(Lenient, frozen=True, kw_only=True, dict=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()

    @cached_property
    def terms(self) -> NodeTerms:
        return NodeTerms(term.requirements for term in self.node_selector_terms)


class NodeAffinity(Lenient, frozen=True, kw_only=True):
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None


class Affinity(Lenient, frozen=True, kw_only=True):
    node_affinity: NodeAffinity | None = None


class ResourceRequirements(Lenient, frozen=True, kw_only=True):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Container(Lenient, frozen=True, kw_only=True):
    resources: ResourceRequirements = ResourceRequirements()
    restart_policy: str = ""


class ResourceClaim(Lenient, frozen=True, kw_only=True):
    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(Lenient, frozen=True, kw_only=True, dict=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    overhead: dict[str, Quantity] = {}
    resources: ResourceRequirements | None = None
    runtime_class_name: str = ""
    priority_class_name: str = ""
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity | None = None
    resource_claims: tuple[ResourceClaim, ...] = ()

    @property
    def claim_sources(self) -> list[str]:
        """What each of its claims is made from. Pods with the same list get the same devices."""
        return sorted(
            f"claim {each.resource_claim_name}" if each.resource_claim_name else each.resource_claim_template_name
            for each in self.resource_claims
        )

    @property
    def required_nodes(self) -> NodeSelector | None:
        """Its required node affinity, if that has any terms."""
        node_affinity = self.affinity.node_affinity if self.affinity else None
        required = node_affinity.required_during_scheduling_ignored_during_execution if node_affinity else None
        return required if required and required.node_selector_terms else None

    @property
    def required_node_terms(self) -> tuple[NodeSelectorTerm, ...]:
        return self.required_nodes.node_selector_terms if self.required_nodes else ()

    @cached_property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.tolerations)


class PodTemplate(Lenient, frozen=True, kw_only=True):
    metadata: ObjectMeta = ObjectMeta()
    spec: PodSpec = PodSpec()

    def validate(self, field: str) -> None:
        check_labels(self.metadata.labels, f"{field}.metadata.labels")
        check_annotations(self.metadata.annotations, f"{field}.metadata.annotations")
        validate_pod(self.spec, f"{field}.spec")


def validate_pod(pod: PodSpec, field: str) -> None:
    """Refuse what could not be counted or placed. Every pod that the API server takes passes."""
    for group, containers in (("containers", pod.containers), ("initContainers", pod.init_containers)):
        for index, container in enumerate(containers):
            _check_requirements(container.resources, f"{field}.{group}[{index}].resources")
    if pod.resources is not None:
        _check_requirements(pod.resources, f"{field}.resources")
    if pod.overhead:
        check_resources(pod.overhead, f"{field}.overhead")
    if pod.node_selector:
        check_labels(pod.node_selector, f"{field}.nodeSelector")
    for index, toleration in enumerate(pod.tolerations):
        toleration.validate(f"{field}.tolerations[{index}]")


def _check_requirements(resources: ResourceRequirements, field: str) -> None:
    for part, quantities in (("requests", resources.requests), ("limits", resources.limits)):
        if quantities:
            check_resources(quantities, f"{field}.{part}")
            if "pods" in quantities:
                raise InvalidError(f"{field}.{part}", f"{shown('pods')} cannot be requested: pods are counted for you")
