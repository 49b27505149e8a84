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


class Named(Lenient, frozen=True, kw_only=True):
    name: str


class ResourceTotal(Named, frozen=True, kw_only=True):
    total: Quantity | None = None


class ResourceUsage(ResourceTotal, frozen=True, kw_only=True):
    borrowed: Quantity | None = None


class FlavorTotals(Named, frozen=True, kw_only=True):
    resources: Annotated[tuple[ResourceTotal, ...], _BY_NAME]


class FlavorUsage(Named, frozen=True, kw_only=True):
    resources: Annotated[tuple[ResourceUsage, ...], _BY_NAME]


class Share(Lenient, frozen=True, kw_only=True):
    weighted_share: int


class Consumption(Lenient, frozen=True, kw_only=True):
    consumed_resources: dict[str, Quantity]
    last_update: datetime


class LocalQueueShare(Share, frozen=True, kw_only=True):
    admission_fair_sharing_status: Consumption | None = None


class QueueStatus(Lenient, frozen=True, kw_only=True):
    conditions: Conditions = ()
    pending_workloads: Count = 0
    reserving_workloads: Count = 0
    admitted_workloads: Count = 0


class ClusterQueueStatus(QueueStatus, frozen=True, kw_only=True):
    flavors_reservation: Annotated[tuple[FlavorUsage, ...], _BY_NAME] = ()
    flavors_usage: Annotated[tuple[FlavorUsage, ...], _BY_NAME] = ()
    fair_sharing: Share | None = None


class LocalQueueStatus(QueueStatus, frozen=True, kw_only=True):
    flavors_reservation: Annotated[tuple[FlavorTotals, ...], _BY_NAME] = ()
    flavors_usage: Annotated[tuple[FlavorTotals, ...], _BY_NAME] = ()
    fair_sharing: LocalQueueShare | None = None


class CohortStatus(Lenient, frozen=True, kw_only=True):
    conditions: Conditions = ()
    fair_sharing: Share | None = None


class PodSetAssignment(Lenient, frozen=True, kw_only=True):
    name: str = filled("main")
    flavors: dict[str, str] = {}
    resource_usage: dict[str, Quantity] = {}
    count: Count | None = None
    delayed_topology_request: Literal["Pending", "Ready"] | None = None
    topology_assignment: dict[str, Any] | None = None  # never written by us, and kept as Kueue left it


class Admission(Lenient, frozen=True, kw_only=True):
    cluster_queue: str = ""
    pod_set_assignments: Annotated[tuple[PodSetAssignment, ...], _BY_POD_SET] = ()


class PodSetUpdate(Named, frozen=True, kw_only=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    node_selector: dict[str, str] = {}
    tolerations: Annotated[tuple[Toleration, ...], Meta(max_length=8)] = ()


class CheckState(Named, frozen=True, kw_only=True):
    state: Literal["Pending", "Ready", "Retry", "Rejected"]
    last_transition_time: datetime
    message: Annotated[str, Meta(max_length=32768)]
    requeue_after_seconds: Count | None = None
    retry_count: Count | None = None
    pod_set_updates: Annotated[tuple[PodSetUpdate, ...], Meta(max_length=MAX_POD_SETS)] = ()


class ReclaimablePods(Named, frozen=True, kw_only=True):
    count: Count


class PodSetRequest(Named, frozen=True, kw_only=True):
    resources: dict[str, Quantity] = {}


class RequeueState(Lenient, frozen=True, kw_only=True):
    count: Count | None = None
    requeue_at: datetime | None = None


class EvictionCount(Lenient, frozen=True, kw_only=True):
    reason: str
    underlying_cause: str
    count: Count


class SchedulingStats(Lenient, frozen=True, kw_only=True):
    evictions: Annotated[tuple[EvictionCount, ...], Meta(extra={"keys": ["reason", "underlyingCause"]})] = ()


class GateState(Named, frozen=True, kw_only=True):
    position: Literal["Closed", "Open"]
    last_transition_time: datetime


class WorkloadStatus(Lenient, frozen=True, kw_only=True):
    conditions: Conditions = ()
    admission: Admission | None = None
    admission_checks: Annotated[tuple[CheckState, ...], _BY_NAME] = ()
    reclaimable_pods: Annotated[tuple[ReclaimablePods, ...], _BY_POD_SET] = ()
    resource_requests: Annotated[tuple[PodSetRequest, ...], _BY_POD_SET] = ()
    requeue_state: RequeueState | None = None
    accumulated_past_execution_time_seconds: Count | None = None
    scheduling_stats: SchedulingStats | None = None
    nominated_cluster_names: tuple[str, ...] = ()
    cluster_name: str = ""
    unhealthy_nodes: Annotated[tuple[Named, ...], _BY_NAME] = ()
    preemption_gates: Annotated[tuple[GateState, ...], _BY_NAME] = ()


STATUSES: dict[str, type] = {
    "ClusterQueue": ClusterQueueStatus,
    "LocalQueue": LocalQueueStatus,
    "Cohort": CohortStatus,
    "AdmissionCheck": AdmissionCheckStatus,
    "Workload": WorkloadStatus,
}
