"""What readers are told about queues and waiting: the entries of the `statuses` and `waiting` hashes."""

import msgspec


class _View(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class ActiveCondition(_View):
    type: str
    status: str
    reason: str
    message: str


class ResourceUsage(_View):
    name: str
    total: str
    borrowed: str | None = None


class FlavorUsage(_View):
    name: str
    resources: tuple[ResourceUsage, ...]


class ConsumedResources(_View):
    consumed_resources: dict[str, str]
    last_update: str


class FairSharingStatus(_View):
    weighted_share: int
    admission_fair_sharing_status: ConsumedResources | None = None


class QueueStatus(_View):
    """The `status` of a ClusterQueue, LocalQueue or Cohort as Kueue writes it, less the conditions' times.

    A Cohort has only `fairSharing`.
    """

    conditions: tuple[ActiveCondition, ...] = ()
    pending_workloads: int | None = None
    reserving_workloads: int | None = None
    admitted_workloads: int | None = None
    flavors_reservation: tuple[FlavorUsage, ...] = ()
    flavors_usage: tuple[FlavorUsage, ...] = ()
    fair_sharing: FairSharingStatus | None = None


class Waiting(_View):
    """Why a workload has no quota. The message holds no figure that moves with usage, so it seldom changes."""

    reason: str
    """Pending, Inadmissible, Waiting or AdmissionGated, as in Kueue's QuotaReserved condition."""
    message: str
