"""The workload as the engine remembers it. Its JSON is the entry in the `workloads` hash.

Times are milliseconds since the epoch on Redis's clock, and 0 for what has not happened.
"""

from functools import cache
from typing import Annotated, Literal, TypeVar

import msgspec

from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.model.objects.pods import PodSpec, Toleration
from tidegate.engine.model.objects.topology_requests import TopologyRequest
from tidegate.engine.protocol.executors import Executor

Inbox = str
"""`submissions`, `control`, or `user:NAME` for a login's own."""
Phase = Literal["Pending", "Reserved", "Admitted", "Evicting", "Finished"]
Outcome = Literal["Succeeded", "Failed", "Cancelled"]
CheckState = Literal["Pending", "Ready", "Retry", "Rejected"]
PriorityKind = Literal["", "WorkloadPriorityClass", "PriorityClass"]
Measure = Annotated[int, msgspec.Meta(ge=0, le=2**53)]

MAX_PROBLEM = 1024
EXACT_PARENTS = 64
"""`Updated` repeats the whole list of parents, so one for each of 10,000 would fill gigabytes of log. A longer list
than this is written only when an eighth of it has finished."""
HOLDING: frozenset[Phase] = frozenset({"Reserved", "Admitted", "Evicting"})


def workload_key(namespace: str, name: str) -> str:
    return f"{namespace}/{name}"


def user_label(name: str, *, is_proven: bool) -> str:
    """A person as shown. A login's name has no space, so no claimed name can pass for one."""
    return name if is_proven or not name else f"{name} (unproven)"


class Record(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """Stored data. Records hold no reference cycles, so the collector need not walk a million of them.

    All but `Workload` and `Array` are never changed once made, so they can be shared.
    """


R = TypeVar("R", bound=Record)


def recast(record: Record, kind: type[R]) -> R:
    """A copy as a related type, with the fields that both inherit."""
    return kind(*msgspec.structs.astuple(record)[: _shared_fields(type(record), kind)])


@cache
def _shared_fields(one: type[Record], other: type[Record]) -> int:
    common = (each for each in one.__mro__ if issubclass(other, each) and issubclass(each, Record))
    return len(next(common).__struct_fields__)


class DeviceCharge(Record):
    """What one pod's devices come to, under dynamic resource allocation. The Kubernetes adapter works it out."""

    requests: dict[str, str] = {}
    """Added to the pod's own, after exclusions and transformations."""
    replaces: tuple[str, ...] = ()
    """The extended resources that `requests` stands for."""
    on_node: dict[str, str] = {}
    """What its claims take of the node that it is placed on."""
    problem: Annotated[str, msgspec.Meta(max_length=MAX_PROBLEM)] = ""
    """Why they cannot be counted. Such pods are not admitted."""
    counted_as: dict[str, str] = {}
    """The name in `requests` of each class, or `CLASS/COUNTER`. It holds for its pods even if the mappings change."""


PodSizes = dict[str, dict[str, str]]
"""By pod set, its `real_requests`."""


class PodSet(Record):
    name: str
    count: int
    requests: dict[str, str]
    """Per pod, before the namespace's LimitRanges and the configuration's transformations."""
    min_count: int | None = None
    pod: PodSpec | None = None
    """Absent when `requests` says it all."""
    unsupported: str = ""
    """A feature that these pods ask for and Tidegate lacks. They are never admitted."""
    topology_request: TopologyRequest | None = None
    node_pool: str = ""
    """While any node has this as its label `tidegate/pool`, the pods are placed on such nodes, whatever the flavor."""
    one_per_node: bool = False
    devices: DeviceCharge | None = None
    real_requests: dict[str, str] = {}
    """What its pods have turned out to request, as with an injected sidecar. Each is charged at least this."""

    @property
    def device_problem(self) -> str:
        if self.devices:
            return self.devices.problem
        return "only the Kubernetes adapter can count resourceClaims" if self.pod and self.pod.resource_claims else ""


class Owner(Record):
    """The object in a cluster that a workload stands for."""

    api_version: str
    kind: str
    name: str
    uid: str


class Dependency(Record):
    name: str
    any_outcome: bool = False
    array: str = ""
    """The uid of the array that the name meant when the workload was submitted, if it meant one."""

    def is_met_by(self, outcome: Outcome | None) -> bool:
        return outcome == "Succeeded" or (self.any_outcome and outcome is not None)


class Membership(Record):
    """A workload's place in an array."""

    name: str
    uid: str
    index: int
    position: int
    """How many members came before it."""
    max_running: int = 0
    """The array's limit, if it has one."""


class NodeRecord(Record):
    """The entry in the `nodes` hash."""

    node: Node
    unplaced: dict[str, str] = {}
    """What the pods there that Tidegate did not place request together, with their number as `pods`."""


class DomainCount(Record):
    values: tuple[str, ...]
    """One for each level."""
    count: int


class TopologyAssignment(Record):
    """Kueue's v1beta1 form: leaves in the order of their whole paths. Of a host, only the last level is named."""

    levels: tuple[str, ...]
    domains: tuple[DomainCount, ...]


class PodSetAssignment(Record):
    name: str
    count: int
    flavors: dict[str, str]
    """Resource to flavor."""
    usage: dict[str, str]
    """Resource to quantity, for the whole pod set."""
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    topology_assignment: TopologyAssignment | None = None
    node_set: str = ""
    """With a place: the flavor on whose nodes it is, or `pool:` and the name of a pool."""
    pod_requests: dict[str, str] = {}
    """With a place: what each pod takes of its node, beside one `pods`."""
    delayed_placement: Literal["", "Pending", "Ready"] = ""
    """`Pending` while its nodes are being provisioned. It has `node_set` and `pod_requests` then, and no place."""

    @property
    def hosts(self) -> list[str]:
        """Those of its place, if its leaves are hosts."""
        place = self.topology_assignment
        return [domain.values[-1] for domain in place.domains] if place and place.levels[-1] == HOSTNAME else []


class Admission(Record):
    attempt: int
    cluster_queue: str
    pod_sets: tuple[PodSetAssignment, ...]
    uid: str = ""

    @property
    def lacks_a_place(self) -> bool:
        return any(each.delayed_placement == "Pending" for each in self.pod_sets)

    @property
    def counts(self) -> dict[str, int]:
        return {each.name: each.count for each in self.pod_sets}


class Growth(Record):
    """More pods, or larger ones, than a running workload has quota for."""

    counts: dict[str, int]
    """In all, for each pod set that is to grow."""
    asked_at: int
    seq: int
    """With `asked_at`, its place in line."""
    real_requests: PodSizes = {}
    """For each pod set whose pods are larger. They are granted before any `counts`."""


class PodSetUpdate(Record):
    name: str
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class Check(Record):
    name: str
    state: CheckState
    changed_at: int
    message: str = ""
    requeue_after_seconds: int | None = None
    retry_count: int = 0
    pod_set_updates: tuple[PodSetUpdate, ...] = ()
    is_provisioning: bool = False
    """The Kubernetes adapter answers it, from a ProvisioningRequest."""


class Eviction(Record):
    uid: str
    attempt: int
    reason: str
    """Such as Preempted, Deactivated or Cancelled. docs/protocol.md lists them."""
    cause: str = ""
    """The rule of a preemption, the phase that timed out, or why the system deactivated the workload."""
    message: str = ""
    preemptor: str = ""
    preemptor_queue: str = ""
    requeue_at: int = 0
    cancelled_by: str = ""


class EvictionCount(Record):
    reason: str
    cause: str
    count: int


class Past(Record):
    """What a workload had been through under another controller, before it was submitted here."""

    execution_ms: Measure = 0
    evictions: tuple[EvictionCount, ...] = ()
    requeue_count: Measure = 0
    requeue_at: Measure = 0
    deactivation_cause: str = ""


class Used(Record):
    """What an attempt on a worker really took. A lost worker leaves only the time known."""

    run_ms: Measure
    """From its command's start to its end, less any pause."""
    cpu_ms: Measure | None = None
    peak_memory_bytes: Measure | None = None


class WorkloadSpec(Record):
    """What was asked for."""

    name: str
    namespace: str
    uid: str
    executor: Executor
    queue: str
    priority: int | None
    """None while `priority_class` names a class that does not exist."""
    pod_sets: tuple[PodSet, ...]
    created_at: int
    shape: str
    """Equal for workloads that admission cannot tell apart. Keys the `waiting` hash."""
    priority_class: str = ""
    priority_kind: PriorityKind = ""
    class_priority: int | None = None
    """The class's value, where `priority` was set apart from it. A change to the class overrides both."""
    active: bool = True
    gates: tuple[str, ...] = ()
    """The workload is not queued while any is left."""
    after: tuple[Dependency, ...] = ()
    """The workloads and arrays of its namespace that it still waits for."""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner: Owner | None = None
    payload: str = ""
    """Digest of what to run, in the `payloads` hash."""
    max_execution_seconds: int | None = None
    lease_seconds: int | None = None
    retries: int = 0
    inbox: Inbox = "submissions"
    array: Membership | None = None
    payload_bytes: int = 0
    user: str = ""
    """The person who owns it. Empty if its sender did not say, as for a job in a cluster."""
    user_proven: bool = False
    """Whether `user` is a Redis login. If not, it is only the Unix user that the sender claimed to be."""
    past: Past | None = None

    @property
    def login(self) -> str:
        """Its owner, if that is proven."""
        return self.user if self.user_proven else ""

    @property
    def user_label(self) -> str:
        return user_label(self.user, is_proven=self.user_proven)

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def alias(self) -> str:
        """The key that it would have under its owner's name, if it has an owner."""
        return f"{self.namespace}/{self.owner.name}" if self.owner else ""


class Workload(WorkloadSpec, kw_only=True):
    """What was asked for, and how far it has come. The fold changes it by replacing whole fields."""

    state: Phase
    attempt: int
    """The number of times that it has been given quota."""
    seq: int
    """The number of the event that submitted it, which orders workloads of equal age."""
    admission: Admission | None = None
    """Present while it holds quota, and kept if it finishes so."""
    claim: Admission | None = None
    """Quota that is kept for it while the workloads that it preempted stop."""
    reserved_at: int = 0
    reserved_seq: int = 0
    admitted_at: int = 0
    is_throttled: bool = False
    """It is out of line until its array, which limits how many run at once, gives it a turn."""
    checks: tuple[Check, ...] = ()
    reclaimable: dict[str, int] | None = None
    """Per pod set, the pods that are done and need no quota."""
    pods_ready: Literal["", "Started", "WaitForRecovery", "Recovered"] = ""
    pods_ready_changed_at: int = 0
    eviction: Eviction | None = None
    """The last eviction, until it is given quota again."""
    evicted_at: int = 0
    evicted_seq: int = 0
    evictions: tuple[EvictionCount, ...] = ()
    requeue_count: int = 0
    """Evictions for pods that were not ready in time, which set the backoff."""
    requeue_at: int = 0
    """The end of a backoff that has not passed yet."""
    requeued_at: int = 0
    requeued_reason: str = ""
    deactivated_at: int = 0
    deactivation_cause: str = ""
    """Empty when a user deactivated it."""
    past_execution_ms: int = 0
    renewed_at: int = 0
    failures: int = 0
    """Failed attempts that were retried."""
    outcome: Outcome | None = None
    finished_at: int = 0
    retained_at: int = 0
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    cancelled_by: str = ""
    """The `user_label` of whoever cancelled it."""
    earlier_uids: tuple[str, ...] = ()
    """Recent workloads of this name, so that a late copy of their `submit` creates nothing."""
    ungated_pods: int = 0
    """Pods that have lost their scheduling gate in this attempt."""
    started_at: int = 0
    """When a worker started this attempt's command."""
    paused_ms: int = 0
    """For how long that command has been paused, while its worker could not reach Redis."""
    used: Used | None = None
    """By its last attempt, until it is given quota again."""
    unhealthy_nodes: tuple[str, ...] = ()
    """The hosts of its place that have failed, until their pods have moved or it has stopped."""
    growth: Growth | None = None
    """Only while it is admitted. A `claim` is then for the extra pods."""
    revision: int = 0
    """Goes up whenever it asks for another size, or grows."""
    resized_at: int = 0
    held_before_resize: dict[str, float] | None = None
    """By this attempt: amount times milliseconds, by `flavor resource`. A preemption loses that too."""

    @property
    def wanted_counts(self) -> dict[str, int]:
        """The pods that it holds quota for, or will once it has grown."""
        return (self.admission.counts if self.admission else {}) | (self.growth.counts if self.growth else {})

    @property
    def growth_shape(self) -> str:
        """Its growth's line, which it shares with no other, and its key in the `waiting` hash."""
        return f"growth-{self.seq}"

    @property
    def sized_at(self) -> int:
        """Since when it has held quota at its present size."""
        return max(self.reserved_at, self.resized_at)

    @property
    def hosts(self) -> list[str]:
        return [host for pod_set in self.admission.pod_sets for host in pod_set.hosts] if self.admission else []

    @property
    def awaits_pods_since(self) -> int:
        """While its pods are not ready, when their timeout began."""
        return max(self.admitted_at, self.pods_ready_changed_at)

    @property
    def holds_quota(self) -> bool:
        return self.state in HOLDING

    @property
    def awaits_provisioning(self) -> bool:
        return self.state == "Reserved" and any(check.is_provisioning for check in self.checks)

    @property
    def awaits_second_pass(self) -> bool:
        """Whether only a place is still missing."""
        is_unplaced = self.state == "Reserved" and self.admission is not None and self.admission.lacks_a_place
        return is_unplaced and all(check.state == "Ready" for check in self.checks)

    @property
    def kept_since(self) -> int:
        """Once it has finished, the time from which its retention counts."""
        return self.retained_at or self.finished_at

    @property
    def queued_at(self) -> int:
        """When its present wait began."""
        return self.requeued_at or self.created_at
