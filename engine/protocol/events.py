"""Events: facts, in the past tense. A fact's class name is the entry's `type`, and its JSON the entry's `data`.

An event's stream ID is `<time in ms>-<number>`. Numbers count up from 1 without a gap, so a reader can tell that it
has missed some.
"""

import msgspec

from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol.arrays import ArraySpec
from tidegate.engine.protocol.records import (
    Admission,
    Check,
    Eviction,
    Inbox,
    Membership,
    Outcome,
    PodSetAssignment,
    PodSizes,
    Record,
    Used,
    WorkloadSpec,
    recast,
)


class Event(msgspec.Struct, gc=False):
    at: int
    seq: int
    workload: str
    """`namespace/name`, or empty."""
    fact: Record

    @property
    def id(self) -> str:
        return f"{self.at}-{self.seq}"

    @property
    def type(self) -> str:
        return type(self.fact).__name__


class LeaderElected(Record):
    leader: str


class Configured(Record):
    configuration: Configuration


class ClusterAttached(Record):
    cluster: str
    synced: bool


class ClusterDetached(Record):
    cluster: str


class Applied(Record):
    object: QueueObject
    by: str = ""


class Deleted(Record):
    kind: str
    namespace: str
    name: str
    by: str = ""


class NodeApplied(Record):
    node: Node


class NodeDeleted(Record):
    name: str


class NodeOccupied(Record):
    """This is now all that unplaced pods use on the node."""

    name: str
    requests: dict[str, str] = {}


class Rejected(Record):
    submission: str
    inbox: Inbox
    op: str
    message: str


class UsageSampled(Record):
    """The LocalQueues' decaying usage, for admission fair sharing, was brought up to date."""


class Expired(Record):
    """Finished workloads were forgotten."""

    workloads: tuple[str, ...]


class ArraySubmitted(ArraySpec):
    """Its members follow, each `Submitted`. Migrated arrays may have this more than once, as their size grows."""


class ArrayClosed(Record):
    """The members that have not arrived never will."""

    uid: str
    key: str = ""


class ArrayExpired(Record):
    uid: str
    key: str = ""


class ParentBound(Record):
    """To the workloads that now wait for this parent, it means an array, or work that ended so and is about to go.

    With neither, it means work that is being deleted before it has finished.
    """

    parent: str
    """`namespace/name`, or `array:UID`."""
    outcome: Outcome | None = None
    array: str = ""


class Joined(Membership):
    """A workload that was in an array only by its label, as in stored format 1, became a member."""


class Unthrottled(Record):
    """A member has got one of its array's turns, and is in line."""


class Retained(Record):
    """A failed member is kept for another term, so that it can still be run again when its array has ended."""


class Submitted(WorkloadSpec):
    pass


class Updated(WorkloadSpec):
    keeps_claim: bool = False
    """If not, this ends the workload's claim. Keeping it stops the victims from taking back what they free."""

    def whole(self, before: WorkloadSpec) -> "Updated":
        """The workload as it now is, given how it was."""
        return self


class Amended(Updated):
    """`Updated` for a large workload, whose bulk would otherwise be written to the log again with each small change."""

    unchanged: tuple[str, ...] = ()
    """The fields that are left empty here because they are as they were, by their names in JSON."""

    def whole(self, before: WorkloadSpec) -> Updated:
        updated = recast(self, Updated)
        for name in self.unchanged:
            setattr(updated, _BULKY[name], getattr(before, _BULKY[name]))
        return updated


_BULKY = {"podSets": "pod_sets", "labels": "labels", "annotations": "annotations", "gates": "gates", "after": "after"}
_LARGE_BYTES = 64 * 1024
_MANY_LABELS = 1000


def as_logged(before: WorkloadSpec, updated: Updated) -> Updated:
    """The fact that records an update."""
    if len(updated.labels) < _MANY_LABELS and len(msgspec.json.encode(updated)) < _LARGE_BYTES:
        return updated
    amended = recast(updated, Amended)
    for name, field in _BULKY.items():
        value, was = getattr(updated, field), getattr(before, field)
        if value and (value is was or value == was):
            setattr(amended, field, type(value)())
            amended.unchanged += (name,)
    return amended


class Claimed(Admission):
    """This quota is kept for the workload until those that were preempted have stopped."""


class Unclaimed(Record):
    """The claimed quota is no longer there to be had, so the workload is back in line."""


class Reserved(Admission):
    """Quota is held, but admission checks are outstanding."""


class Admitted(Admission):
    """The work may start. This takes the quota too, unless `Reserved` has, and any place that was delayed."""


class Adopted(Admission, kw_only=True):
    admitted_at: int


class Unreserved(Record):
    """A reservation that was never admitted ended, because its queue stopped."""


class ChecksChanged(Record):
    checks: tuple[Check, ...]


class ReadinessChanged(Record):
    ready: bool
    is_next_turn: bool = False
    """It is still not ready, but waits for later pods, which get the whole timeout."""


class Ungated(Record):
    pods: int
    """In this attempt so far."""
    is_group: bool = False


class Reclaimed(Record):
    pods: dict[str, int]
    shape: str
    keeps_claim: bool = False


class ResizeAsked(Record):
    """Counts above those that it holds wait for `Grown`. For those below, `Shrunk` follows at once."""

    attempt: int
    pods: dict[str, int]
    asked_at: int
    keeps_claim: bool = False
    real_requests: PodSizes | None = None
    """If given, it is about larger pods, and `pods` is empty."""


class Grown(Record):
    """The attempt goes on with more quota. `pod_sets` is the whole admission."""

    attempt: int
    pod_sets: tuple[PodSetAssignment, ...]
    shape: str
    is_adopted: bool = False
    """The pods ran already, so it took their quota even if that was not free."""
    real_requests: PodSizes = {}
    """If given, these pod sets have as many pods as before, and larger ones."""


class Shrunk(Record):
    attempt: int
    pod_sets: tuple[PodSetAssignment, ...]
    shape: str


class NodeFailed(Record):
    """A host of the workload's place. `Moved` or `Evicted` follows."""

    attempt: int
    host: str


class Moved(Record):
    """The pods of a failed host have a new place. The attempt goes on, and its other pods stay where they are."""

    attempt: int
    host: str
    pod_sets: tuple[PodSetAssignment, ...]


class Started(Record):
    """A worker started the command, this long before the event."""

    since_ms: int = 0


class Resumed(Record):
    """The command goes on, after its worker could not reach Redis."""

    paused_ms: int
    """In this attempt so far."""


class Renewed(Record):
    pass


class Evicted(Eviction):
    """The work must stop. Its quota is held until `Released`."""


class Released(Record):
    attempt: int
    used: Used | None = None


class Retried(Record):
    """An attempt failed. Its quota is free, and the workload waits again."""

    attempt: int
    message: str = ""
    exit_code: int | None = None
    used: Used | None = None


class BackoffFinished(Record):
    pass


class Deactivated(Record):
    cause: str = ""
    by: str = ""


class Activated(Record):
    by: str = ""


class Finished(Record):
    uid: str
    attempt: int
    outcome: Outcome
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    cancelled_by: str = ""
    used: Used | None = None


class Removed(Record):
    """The workload was deleted."""

    uid: str
    by: str = ""


FACTS: dict[str, type[Record]] = {
    name: fact
    for name, fact in list(globals().items())
    if isinstance(fact, type) and issubclass(fact, Record) and fact.__module__ == __name__
}
