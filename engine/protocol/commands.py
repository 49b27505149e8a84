"""Commands: wishes from anyone, so untrusted. Each is the `data` of one `op` in an inbox, and safe to send twice."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import msgspec
from msgspec import Meta

from tidegate.engine.model.basics.quantity import Quantity
from tidegate.engine.model.objects.pods import PodTemplate, Toleration
from tidegate.engine.model.objects.topology_requests import TopologyRequest
from tidegate.engine.model.objects.workloads import MAX_POD_SETS
from tidegate.engine.protocol.arrays import MAX_ARRAY_INDEX, MAX_ARRAY_SIZE
from tidegate.engine.protocol.executors import DEFAULT_EXECUTOR, Executor
from tidegate.engine.protocol.records import (
    Admission,
    CheckState,
    DeviceCharge,
    DomainCount,
    Inbox,
    Measure,
    Owner,
    Past,
    PodSetUpdate,
    Used,
    user_label,
)
from tidegate.engine.protocol.users import Login

MAX_COMMAND_BYTES = 2 * 1024 * 1024
MAX_COMMAND_DEPTH = 100
MAX_RESOURCES = 256
MAX_CONTAINERS = 1000
MAX_TOLERATIONS = 1000
MAX_RANKS = 256
WHOLE_JOB = "Job"
"""The `kind` of a `delete` which says that a workload's owner, of any kind, has gone too."""

_INT32 = 2**31 - 1
Count = Annotated[int, Meta(ge=0, le=_INT32)]
Positive = Annotated[int, Meta(ge=1, le=_INT32)]
Priority = Annotated[int, Meta(ge=-_INT32 - 1, le=_INT32)]
Timestamp = Annotated[int, Meta(ge=0, le=2**48)]
Name = Annotated[str, Meta(max_length=253)]
Message = Annotated[str, Meta(max_length=32768)]
RealRequests = Annotated[dict[str, str], Meta(max_length=MAX_RESOURCES)]
MachineState = Literal["Serving", "Leaving", "Stopped", "Lost"]


class InboxEntry(msgspec.Struct, frozen=True, gc=False):
    """An inbox entry as it arrived."""

    inbox: Inbox
    id: str
    op: str
    data: bytes
    fault: str = ""
    """Why it is rejected unread, if it is."""
    has_room: bool = True
    """False while Redis is too full for new workloads."""
    login: Login | None = None
    """Whose own inbox it came in on."""
    salt: bytes = b""
    """A secret for its payload's digest, which every user can read and could otherwise test guesses against."""

    @property
    def key(self) -> tuple[Inbox, str]:
        return self.inbox, self.id

    def sender(self, claimed_user: str) -> str:
        return self.login.name if self.login else user_label(claimed_user, is_proven=False)


class Command(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    op: ClassVar[str]


class ManifestCommand(NamedTuple):
    """An `apply` of a queue object, or a `submit` of a Job or Workload: the data is the manifest itself.

    A submitted manifest may carry `uid` and `executor` beside its `kind`.
    """

    op: Literal["apply", "submit"]
    manifest: dict[str, Any]


class WorkloadCommand(Command, kw_only=True):
    name: Name
    namespace: Name = "default"
    uid: Name = ""


class Report(WorkloadCommand, kw_only=True):
    """News from whoever runs the work. It is ignored if `uid` or `attempt` is not the current one."""

    attempt: Count | None = None


class PodSetRequest(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    name: Name = "main"
    count: Count = 1
    min_count: Positive | None = None
    template: PodTemplate
    unsupported: Name = ""
    topology_request: TopologyRequest | None = None
    """If it asks for no placement, as with only the labels of ranks, the template's annotations are added to it."""
    node_pool: Name = ""
    one_per_node: bool = False
    devices: DeviceCharge | None = None
    real_requests: RealRequests = {}


PodSetRequests = Annotated[tuple[PodSetRequest, ...], Meta(min_length=1, max_length=MAX_POD_SETS)]


class ArrayMember(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """All but `index` are the same for every member of one submission."""

    name: Name
    uid: Annotated[str, Meta(min_length=1, max_length=200)]
    size: Annotated[int, Meta(ge=1, le=MAX_ARRAY_SIZE)]
    index: Annotated[int, Meta(ge=0, le=MAX_ARRAY_INDEX)]
    max_running: Annotated[int, Meta(ge=0, le=MAX_ARRAY_SIZE)] = 0


class Submit(WorkloadCommand, kw_only=True):
    """The short form gives `requests` and `count`; the long form gives `podSets`."""

    op = "submit"
    queue: Name = ""
    requests: Annotated[dict[str, Quantity], Meta(max_length=MAX_RESOURCES)] = {}
    count: Count = 1
    min_count: Positive | None = None
    nodes: Annotated[int, Meta(ge=1, le=MAX_RANKS)] | None = None
    """In place of `count`: a command runs once on each of this many machines, with `requests` on each."""
    node_selector: dict[str, str] = {}
    tolerations: Annotated[tuple[Toleration, ...], Meta(max_length=MAX_TOLERATIONS)] = ()
    topology_request: TopologyRequest | None = None
    pod_sets: PodSetRequests | None = None
    priority: Priority | None = None
    priority_class: Name = ""
    """A WorkloadPriorityClass. With neither this nor `priority`, the pods' own PriorityClass counts."""
    pod_priority_class: Name = ""
    """A PriorityClass, in place of the one that the pods name."""
    executor: Executor = DEFAULT_EXECUTOR
    active: bool = True
    gates: Annotated[tuple[Name, ...], Meta(max_length=64)] = ()
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    max_execution_seconds: Positive | None = None
    lease_seconds: Positive | None = None
    """Once admitted, the workload fails unless `renew` comes at least this often."""
    payload: dict[str, Any] | None = None
    """What the executor runs. The engine stores it once, unread."""
    owner: Owner | None = None
    created_at: Timestamp | None = None
    past: Past | None = None
    array: ArrayMember | None = None
    user: Name = ""
    """The Unix user that the sender claims to be. A login takes its place."""


class Adopt(Submit, kw_only=True):
    """Takes in work that already runs, even over quota. A known workload that holds no quota takes the admission."""

    op = "adopt"
    admission: Admission
    admitted_at: Timestamp | None = None


class Update(WorkloadCommand, kw_only=True):
    """Changes the fields that it gives. `queue`, `podSets` and `gates` cannot change while quota is held."""

    op = "update"
    active: bool | None = None
    queue: Name | None = None
    pod_sets: PodSetRequests | None = None
    priority: Priority | None = None
    priority_class: Name | None = None
    gates: Annotated[tuple[Name, ...], Meta(max_length=64)] | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    max_execution_seconds: Count | None = None
    """0 removes the limit."""
    user: Name = ""


class Finish(Report, kw_only=True):
    op = "finish"
    outcome: Literal["Succeeded", "Failed"]
    reason: Name = ""
    message: Message = ""
    exit_code: Priority | None = None
    used: Used | None = None


class Release(Report, kw_only=True):
    """An evicted workload has stopped."""

    op = "release"
    attempt: Count
    used: Used | None = None


class Requeue(Report, kw_only=True):
    """Whoever ran it has stopped it, through no fault of the work. It waits again, and uses up no retry."""

    op = "requeue"
    attempt: Count
    reason: Literal["WorkerStopped", "MachineLost"]
    message: Message = ""
    used: Used | None = None


class Start(Report, kw_only=True):
    """A worker has started the command, from when its maximum execution time counts. Sent again after a pause."""

    op = "start"
    attempt: Count
    since_ms: Measure = 0
    paused_ms: Measure = 0


class Postpone(Report, kw_only=True):
    """It cannot be started now, for a reason that may pass. It is evicted, and backs off."""

    op = "postpone"
    attempt: Count
    message: Message = ""


class Cancel(WorkloadCommand, kw_only=True):
    op = "cancel"
    user: Name = ""
    if_waiting: bool = False
    """Work that has been admitted is left alone."""


class Rerun(WorkloadCommand, kw_only=True):
    """Submits a finished workload again. The new one has another `uid`, so a second copy of this does nothing."""

    op = "rerun"
    uid: Annotated[str, Meta(min_length=1, max_length=253)]


class Renew(Report, kw_only=True):
    op = "renew"


class Ready(Report, kw_only=True):
    op = "ready"
    ready: bool = True
    asked_at: Timestamp | None = None
    """For pods that start in turn: when those not ready were asked for. If after the timeout began, it restarts."""


class Ungate(Report, kw_only=True):
    op = "ungate"
    pods: Count
    """How many Pods have lost their scheduling gate in this attempt, in all."""
    is_group: bool = False


class Reclaim(Report, kw_only=True):
    op = "reclaim"
    pods: Annotated[dict[str, Count], Meta(max_length=MAX_POD_SETS)]
    """Per pod set, how many pods are done for good."""


class Resize(Report, kw_only=True):
    """More pods wait for quota while the rest run on. Fewer free theirs at once, so they must have stopped."""

    op = "resize"
    pods: Annotated[dict[str, Count], Meta(max_length=MAX_POD_SETS)] = {}
    """Per pod set, how many it wants in all."""
    real_requests: Annotated[dict[str, RealRequests], Meta(max_length=MAX_POD_SETS)] | None = None
    """In place of `pods`: per pod set, what each pod needs. The difference waits for quota. Empty takes that back."""
    revision: Measure | None = None
    """If given, it is ignored unless this is the workload's."""
    occupied: Annotated[dict[str, tuple[DomainCount, ...]], Meta(max_length=MAX_POD_SETS)] = {}
    """Per placed pod set that shrinks, where the pods that stay are."""
    asked_at: Timestamp | None = None
    """For a growth that has waited elsewhere."""


class Unhealthy(Report, kw_only=True):
    """A node of the workload's place is unready or tainted, and none of its pods is live there any more."""

    op = "unhealthy"
    host: Name


class SetCheck(Report, kw_only=True):
    op = "check"
    check: Name
    state: CheckState
    message: Message = ""
    requeue_after_seconds: Count | None = None
    retry_count: Count | None = None
    """For a controller that knows of retries from before the log began."""
    pod_set_updates: Annotated[tuple[PodSetUpdate, ...], Meta(max_length=MAX_POD_SETS)] = ()
    revision: Count | None = None
    """A `Ready` counts only for the size at which it was given."""


class Delete(Command, kw_only=True):
    """An object that came from a cluster is deleted only by a command that gives its `uid`."""

    op = "delete"
    kind: Name
    name: Name
    namespace: Name = "default"
    uid: Name = ""
    user: Name = ""


class Occupy(Command, kw_only=True):
    """Says what all the unfinished pods on a node that Tidegate did not place request, and as `pods` their number."""

    op = "occupy"
    node: Name
    requests: Annotated[dict[str, Quantity], Meta(max_length=MAX_RESOURCES)] = {}


class ReportMachine(Command, kw_only=True):
    """Makes or changes the Node of a worker's machine. One that is `Leaving` finishes its work, and takes no more."""

    op = "machine"
    name: Name
    pool: Annotated[str, Meta(min_length=1, max_length=63)]
    allocatable: Annotated[dict[str, Quantity], Meta(max_length=MAX_RESOURCES)]
    labels: dict[str, str] = {}
    state: MachineState = "Serving"


class Drain(Command, kw_only=True):
    """Keeps new work off a machine and, with `HoldAndDrain`, evicts what is there. `None` undoes it."""

    op = "drain"
    name: Name
    policy: Literal["None", "Hold", "HoldAndDrain"]


class CloseArray(Command, kw_only=True):
    """The array gets no more members. Those that are missing count as cancelled."""

    op = "close"
    name: Name
    namespace: Name = "default"
    uid: Name = ""


class Stop(Command, kw_only=True):
    """Sets a queue's stop policy; `None` resumes it."""

    op = "stop"
    kind: Literal["ClusterQueue", "LocalQueue"]
    name: Name
    namespace: Name = "default"
    policy: Literal["None", "Hold", "HoldAndDrain"]
    user: Name = ""


NAMING_THEIR_SENDER = Submit, Update, Cancel, Delete, Stop
"""The commands that have a `user`."""


class Attach(Command, kw_only=True):
    """Nothing is admitted between `synced: false` and `synced: true`, while an adapter sends what its cluster has."""

    op = "attach"
    cluster: Name
    synced: bool


class Detach(Command, kw_only=True):
    """Frees the instance for another cluster. It deletes nothing."""

    op = "detach"
    cluster: Name


AnyCommand = Command | ManifestCommand


def too_large(size: int) -> str:
    return f"data: {size} bytes is over the limit of {MAX_COMMAND_BYTES}"


def encode_command(command: AnyCommand) -> bytes:
    return msgspec.json.encode(command.manifest if isinstance(command, ManifestCommand) else command)
