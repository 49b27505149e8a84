"""The kinds that administrators write, in Kueue's v1beta2 form. The CRDs are generated from these types."""

from fractions import Fraction
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from tidegate.engine.model.basics.base import Int32, Lenient, Strict, filled
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.labels import API_VERSION
from tidegate.engine.model.basics.meta import Condition, LabelSelector, Object
from tidegate.engine.model.basics.names import (
    Label,
    Name,
    OptionalName,
    check_label_key,
    check_label_value,
    check_labels,
)
from tidegate.engine.model.basics.quantity import Quantity, check_quantity
from tidegate.engine.model.objects.pods import Taint, Toleration
from tidegate.engine.model.objects.queue_options import BACKFILL_AFTER, queue_options
from tidegate.engine.model.objects.resource_groups import ResourceGroups, check_groups, check_queue_groups

StopPolicy = Literal["None", "Hold", "HoldAndDrain"]
_KIND_RULE = {"rule": "a letter, then letters, digits and inner dashes"}


class KueueObject(Object, frozen=True, kw_only=True):
    api_version: str = filled(API_VERSION)


class FairSharing(Strict, frozen=True, kw_only=True):
    weight: Quantity = filled(1)

    def validate(self) -> None:
        if 0 < check_quantity(self.weight, "spec.fairSharing.weight") <= Fraction(1, 10**9):
            raise InvalidError("spec.fairSharing.weight", "must be 0 or greater than 1n")


class ResourceFlavorSpec(Strict, frozen=True, kw_only=True):
    node_labels: Annotated[dict[str, str], Meta(max_length=8)] = {}
    node_taints: Annotated[tuple[Taint, ...], Meta(max_length=8)] = ()
    tolerations: Annotated[tuple[Toleration, ...], Meta(max_length=8)] = ()
    topology_name: OptionalName = ""


class ResourceFlavor(KueueObject, frozen=True, kw_only=True):
    """A kind of hardware or capacity, and the nodes that have it."""

    kind: ClassVar[str] = "ResourceFlavor"
    spec: ResourceFlavorSpec = filled(ResourceFlavorSpec())

    def validate(self) -> None:
        spec = self.spec
        check_labels(spec.node_labels, "spec.nodeLabels")
        for index, taint in enumerate(spec.node_taints):
            check_label_key(taint.key, f"spec.nodeTaints[{index}].key")
            check_label_value(taint.value, f"spec.nodeTaints[{index}].value")
        check_distinct((f"{taint.key}:{taint.effect}" for taint in spec.node_taints), "spec.nodeTaints[{}]")
        for index, toleration in enumerate(spec.tolerations):
            if toleration.operator in ("Gt", "Lt"):
                raise InvalidError(f"spec.tolerations[{index}].operator", "must be Equal or Exists")
            toleration.validate(f"spec.tolerations[{index}]")
        if spec.topology_name and not spec.node_labels:
            raise InvalidError("spec.nodeLabels", "at least one is required when topologyName is set")


class FlavorFungibility(Strict, frozen=True, kw_only=True):
    when_can_borrow: Literal["MayStopSearch", "TryNextFlavor"] = filled("MayStopSearch")
    when_can_preempt: Literal["MayStopSearch", "TryNextFlavor"] = filled("TryNextFlavor")
    preference: Literal["BorrowingOverPreemption", "PreemptionOverBorrowing"] | None = None


class BorrowWithinCohort(Strict, frozen=True, kw_only=True):
    policy: Literal["Never", "LowerPriority"] = filled("Never")
    max_priority_threshold: Int32 | None = None


class Preemption(Strict, frozen=True, kw_only=True):
    within_cluster_queue: Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"] = filled("Never")
    reclaim_within_cohort: Literal["Never", "LowerPriority", "Any"] = filled("Never")
    borrow_within_cohort: BorrowWithinCohort = filled(BorrowWithinCohort())


class AdmissionCheckRule(Strict, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=316)]
    on_flavors: Annotated[tuple[Name, ...], Meta(max_length=64, extra={"set": True})] = ()


class AdmissionChecksStrategy(Strict, frozen=True, kw_only=True):
    admission_checks: Annotated[
        tuple[AdmissionCheckRule, ...], Meta(min_length=1, max_length=64, extra={"keys": ["name"]})
    ]


class AdmissionScope(Strict, frozen=True, kw_only=True):
    admission_mode: Literal["UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"]


class MigrationConstraints(Strict, frozen=True, kw_only=True):
    last_acceptable_flavor_name: OptionalName = ""


class Migration(Strict, frozen=True, kw_only=True):
    mode: Literal["TryPreferredFlavors", "RetainFirstAdmission"]
    constraints: MigrationConstraints | None = None


class ConcurrentAdmissionPolicy(Strict, frozen=True, kw_only=True):
    """Accepted and without effect, as in Kueue with its default feature gates."""

    migration: Migration


class ClusterQueueSpec(Strict, frozen=True, kw_only=True):
    resource_groups: ResourceGroups = ()
    cohort_name: OptionalName = ""
    queueing_strategy: Literal["StrictFIFO", "BestEffortFIFO"] = filled("BestEffortFIFO")
    namespace_selector: LabelSelector | None = None  # None matches no namespace
    flavor_fungibility: FlavorFungibility = filled(FlavorFungibility())
    preemption: Preemption = filled(Preemption())
    admission_checks_strategy: AdmissionChecksStrategy | None = None
    stop_policy: StopPolicy = filled("None")
    fair_sharing: FairSharing = FairSharing()
    admission_scope: AdmissionScope | None = None
    concurrent_admission_policy: ConcurrentAdmissionPolicy | None = None


class ClusterQueue(KueueObject, frozen=True, kw_only=True):
    """A pool of quota, with the rules for ordering, borrowing and preempting in it."""

    kind: ClassVar[str] = "ClusterQueue"
    spec: ClusterQueueSpec = filled(ClusterQueueSpec())

    def validate(self) -> None:
        spec = self.spec
        check_groups(spec.resource_groups, spec.cohort_name, "spec.cohortName")
        check_queue_groups(spec.resource_groups)
        spec.fair_sharing.validate()
        options = queue_options(self.kind, self.metadata.annotations)
        if options.backfill_after_ms is not None and spec.queueing_strategy == "StrictFIFO":
            raise InvalidError(f"metadata.annotations[{BACKFILL_AFTER}]", "needs the BestEffortFIFO strategy")
        if spec.namespace_selector is not None:
            spec.namespace_selector.validate("spec.namespaceSelector")
        fungibility = spec.flavor_fungibility
        if fungibility.preference and "MayStopSearch" in (fungibility.when_can_borrow, fungibility.when_can_preempt):
            problem = "needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor"
            raise InvalidError("spec.flavorFungibility.preference", problem)
        if spec.preemption.reclaim_within_cohort == "Never" and spec.preemption.borrow_within_cohort.policy != "Never":
            problem = "must be Never while reclaimWithinCohort is Never"
            raise InvalidError("spec.preemption.borrowWithinCohort.policy", problem)
        if spec.admission_checks_strategy is not None:
            self._check_rules(spec.admission_checks_strategy.admission_checks)

    def _check_rules(self, rules: tuple[AdmissionCheckRule, ...]) -> None:
        field = "spec.admissionChecksStrategy.admissionChecks"
        flavors = {flavor.name for group in self.spec.resource_groups for flavor in group.flavors}
        check_distinct((rule.name for rule in rules), field + "[{}].name")
        for index, rule in enumerate(rules):
            at = f"{field}[{index}].onFlavors"
            check_distinct(rule.on_flavors, at + "[{}]")
            for position, flavor in enumerate(rule.on_flavors):
                if flavors and flavor not in flavors:  # Kueue's own examples give rules before any quota
                    raise InvalidError(f"{at}[{position}]", f"{shown(flavor)} is not a flavor of this ClusterQueue")


class LocalQueueSpec(Strict, frozen=True, kw_only=True):
    cluster_queue: OptionalName = ""
    stop_policy: StopPolicy = filled("None")
    fair_sharing: FairSharing = FairSharing()


class LocalQueue(KueueObject, frozen=True, kw_only=True):
    """A namespace's way into a ClusterQueue. Jobs name one in their queue label."""

    kind: ClassVar[str] = "LocalQueue"
    spec: LocalQueueSpec = filled(LocalQueueSpec())

    def validate(self) -> None:
        check_quantity(self.spec.fair_sharing.weight, "spec.fairSharing.weight")
        queue_options(self.kind, self.metadata.annotations)


class CohortSpec(Strict, frozen=True, kw_only=True):
    parent_name: OptionalName = ""
    resource_groups: ResourceGroups = ()
    fair_sharing: FairSharing = FairSharing()


class Cohort(KueueObject, frozen=True, kw_only=True):
    """ClusterQueues and other Cohorts that lend each other the quota that they are not using."""

    kind: ClassVar[str] = "Cohort"
    spec: CohortSpec = filled(CohortSpec())

    def validate(self) -> None:
        check_groups(self.spec.resource_groups, self.spec.parent_name, "spec.parentName")
        self.spec.fair_sharing.validate()


class WorkloadPriorityClass(KueueObject, frozen=True, kw_only=True):
    """A priority for queueing and preemption that leaves the pods' own priority alone."""

    kind: ClassVar[str] = "WorkloadPriorityClass"
    value: Int32
    description: Annotated[str, Meta(max_length=2048)] = ""


class AdmissionCheckParameters(Strict, frozen=True, kw_only=True):
    api_group: Name
    kind: Annotated[str, Meta(max_length=63, pattern=r"^[A-Za-z](?:[-A-Za-z0-9]*[A-Za-z0-9])?\Z", extra=_KIND_RULE)]
    name: Label


class AdmissionCheckSpec(Strict, frozen=True, kw_only=True):
    controller_name: Annotated[str, Meta(max_length=253, extra={"required": True})] = ""
    parameters: AdmissionCheckParameters | None = None


class AdmissionCheckStatus(Lenient, frozen=True, kw_only=True):
    conditions: Annotated[tuple[Condition, ...], Meta(max_length=16, extra={"keys": ["type"]})] = ()


class AdmissionCheck(KueueObject, frozen=True, kw_only=True):
    """A controller that must agree before a workload that holds quota may start."""

    kind: ClassVar[str] = "AdmissionCheck"
    spec: AdmissionCheckSpec = filled(AdmissionCheckSpec())
    status: AdmissionCheckStatus = AdmissionCheckStatus()

    @property
    def active(self) -> bool:
        """Its own controller says so; until then the ClusterQueues that use it admit nothing."""
        return any(each.type == "Active" and each.status == "True" for each in self.status.conditions)

    def validate(self) -> None:
        if not self.spec.controller_name:
            raise InvalidError("spec.controllerName", "required")
