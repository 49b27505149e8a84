"""The shape of each kind's status. Nothing decodes these types: they exist to give the CRDs their schemas.

Lists carry their keys so that other controllers can apply their own entries, such as one admission check's state.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from tidegate.engine.model.basics.base import Count, Lenient, filled
from tidegate.engine.model.basics.meta import Condition
from tidegate.engine.model.basics.quantity import Quantity
from tidegate.engine.model.objects.pods import Toleration
from tidegate.engine.model.objects.queues import AdmissionCheckStatus
from tidegate.engine.model.objects.workloads import MAX_POD_SETS

Conditions = Annotated[tuple[Condition, ...], Meta(max_length=16, extra={"keys": ["type"]})]
_BY_NAME = Meta(extra={"keys": ["name"]})
_BY_POD_SET = Meta(max_length=MAX_POD_SETS, extra={"keys": ["name"]})


class NamedSchema(Lenient, frozen=True, kw_only=True):
    name: str


class ResourceTotalSchema(NamedSchema, frozen=True, kw_only=True):
    total: Quantity | None = None


class ResourceUsageSchema(ResourceTotalSchema, frozen=True, kw_only=True):
    borrowed: Quantity | None = None


class FlavorTotalsSchema(NamedSchema, frozen=True, kw_only=True):
    resources: Annotated[tuple[ResourceTotalSchema, ...], _BY_NAME]


class FlavorUsageSchema(NamedSchema, frozen=True, kw_only=True):
    resources: Annotated[tuple[ResourceUsageSchema, ...], _BY_NAME]


class ShareSchema(Lenient, frozen=True, kw_only=True):
    weighted_share: int


class ConsumptionSchema(Lenient, frozen=True, kw_only=True):
    consumed_resources: dict[str, Quantity]
    last_update: datetime


class LocalQueueShareSchema(ShareSchema, frozen=True, kw_only=True):
    admission_fair_sharing_status: ConsumptionSchema | None = None


class QueueStatusSchema(Lenient, frozen=True, kw_only=True):
    conditions: Conditions = ()
    pending_workloads: Count = 0
    reserving_workloads: Count = 0
    admitted_workloads: Count = 0


class ClusterQueueStatusSchema(QueueStatusSchema, frozen=True, kw_only=True):
    flavors_reservation: Annotated[tuple[FlavorUsageSchema, ...], _BY_NAME] = ()
    flavors_usage: Annotated[tuple[FlavorUsageSchema, ...], _BY_NAME] = ()
    fair_sharing: ShareSchema | None = None


class LocalQueueStatusSchema(QueueStatusSchema, frozen=True, kw_only=True):
    flavors_reservation: Annotated[tuple[FlavorTotalsSchema, ...], _BY_NAME] = ()
    flavors_usage: Annotated[tuple[FlavorTotalsSchema, ...], _BY_NAME] = ()
    fair_sharing: LocalQueueShareSchema | None = None


class CohortStatusSchema(Lenient, frozen=True, kw_only=True):
    conditions: Conditions = ()
    fair_sharing: ShareSchema | None = None


class PodSetAssignmentSchema(Lenient, frozen=True, kw_only=True):
    name: str = filled("main")
    flavors: dict[str, str] = {}
    resource_usage: dict[str, Quantity] = {}
    count: Count | None = None
    delayed_topology_request: Literal["Pending", "Ready"] | None = None
    topology_assignment: dict[str, Any] | None = None  # its form differs between the API versions


class AdmissionSchema(Lenient, frozen=True, kw_only=True):
    cluster_queue: str = ""
    pod_set_assignments: Annotated[tuple[PodSetAssignmentSchema, ...], _BY_POD_SET] = ()


class PodSetUpdateSchema(NamedSchema, frozen=True, kw_only=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    node_selector: dict[str, str] = {}
    tolerations: Annotated[tuple[Toleration, ...], Meta(max_length=8)] = ()


class CheckStateSchema(NamedSchema, frozen=True, kw_only=True):
    state: Literal["Pending", "Ready", "Retry", "Rejected"]
    last_transition_time: datetime
    message: Annotated[str, Meta(max_length=32768)]
    requeue_after_seconds: Count | None = None
    retry_count: Count | None = None
    pod_set_updates: Annotated[tuple[PodSetUpdateSchema, ...], Meta(max_length=MAX_POD_SETS)] = ()


class ReclaimablePodsSchema(NamedSchema, frozen=True, kw_only=True):
    count: Count


class PodSetRequestSchema(NamedSchema, frozen=True, kw_only=True):
    resources: dict[str, Quantity] = {}


class RequeueStateSchema(Lenient, frozen=True, kw_only=True):
    count: Count | None = None
    requeue_at: datetime | None = None


class EvictionCountSchema(Lenient, frozen=True, kw_only=True):
    reason: str
    underlying_cause: str
    count: Count


class SchedulingStatsSchema(Lenient, frozen=True, kw_only=True):
    evictions: Annotated[tuple[EvictionCountSchema, ...], Meta(extra={"keys": ["reason", "underlyingCause"]})] = ()


class GateStateSchema(NamedSchema, frozen=True, kw_only=True):
    position: Literal["Closed", "Open"]
    last_transition_time: datetime


class WorkloadStatusSchema(Lenient, frozen=True, kw_only=True):
    conditions: Conditions = ()
    admission: AdmissionSchema | None = None
    admission_checks: Annotated[tuple[CheckStateSchema, ...], _BY_NAME] = ()
    reclaimable_pods: Annotated[tuple[ReclaimablePodsSchema, ...], _BY_POD_SET] = ()
    resource_requests: Annotated[tuple[PodSetRequestSchema, ...], _BY_POD_SET] = ()
    requeue_state: RequeueStateSchema | None = None
    accumulated_past_execution_time_seconds: Count | None = None
    scheduling_stats: SchedulingStatsSchema | None = None
    nominated_cluster_names: tuple[str, ...] = ()
    cluster_name: str = ""
    unhealthy_nodes: Annotated[tuple[NamedSchema, ...], _BY_NAME] = ()
    preemption_gates: Annotated[tuple[GateStateSchema, ...], _BY_NAME] = ()


STATUSES: dict[str, type] = {
    "ClusterQueue": ClusterQueueStatusSchema,
    "LocalQueue": LocalQueueStatusSchema,
    "Cohort": CohortStatusSchema,
    "AdmissionCheck": AdmissionCheckStatus,
    "Workload": WorkloadStatusSchema,
}
