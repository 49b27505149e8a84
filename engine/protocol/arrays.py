"""An array: workloads that were submitted together under one name. Its JSON is the entry in the `arrays` hash."""

from tidegate.engine.protocol.records import Inbox, Outcome, Record, Workload, user_label, workload_key

MAX_ARRAY_SIZE = 100_000
MAX_ARRAY_INDEX = 999_999_999
ARRAY_LABEL = "tidegate/array"
ARRAY_INDEX_ANNOTATION = "tidegate/array-index"
ARRAY_INDEX_VARIABLE = "TIDEGATE_ARRAY_INDEX"


class ArraySpec(Record):
    name: str
    namespace: str
    uid: str
    """Tells this submission from others of the same name."""
    size: int
    created_at: int
    seq: int
    """The number of the event that submitted it."""
    inbox: Inbox = "submissions"
    max_running: int = 0
    """How many members may hold quota at once. 0 for any number."""
    user: str = ""
    user_proven: bool = False

    @property
    def user_label(self) -> str:
        return user_label(self.user, is_proven=self.user_proven)

    @property
    def key(self) -> str:
        return workload_key(self.namespace, self.name)


class Array(ArraySpec):
    """It has the same size however many members there are, and its counts outlive them."""

    submitted: int = 0
    """The members that have arrived so far."""
    last_index: int = -1
    last_submitted_at: int = 0
    is_closed: bool = False
    """Whether the members that had not arrived were given up. They count as cancelled."""
    running: int = 0
    """The members that hold quota."""
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    first_failure: str = ""
    """The name of the first member to fail. Empty again once that is rerun."""
    exit_code: int | None = None
    """That member's."""
    outcome: Outcome | None = None
    """Set once every member has ended."""
    finished_at: int = 0
    """When a member last ended."""
    is_superseded: bool = False
    """Whether its name now means a later workload or array."""

    @property
    def unfinished(self) -> int:
        return self.size - self.succeeded - self.failed - self.cancelled

    @property
    def waiting(self) -> int:
        return self.unfinished - self.running

    @property
    def is_open(self) -> bool:
        """Whether more members are expected."""
        return self.submitted < self.size and not self.is_closed

    @property
    def message(self) -> str:
        counts = {"succeeded": self.succeeded, "failed": self.failed, "cancelled": self.cancelled}
        return ", ".join(f"{n:,} {what}" for what, n in (counts | {"unfinished": self.unfinished}).items() if n)

    def member_fields(self) -> list[str]:
        return [member_field(self.uid, position) for position in range(self.submitted)]


Work = Workload | Array
"""What a name can mean."""


def newest(workload: Workload | None, array: Array | None) -> Work | None:
    """A name means its newest submission."""
    return array if array and not (workload and workload.seq > array.seq) else workload


def member_field(array_uid: str, position: int) -> str:
    """A member's field in the `members` hash."""
    return f"{array_uid}/{position}"


def member_name(array_name: str, index: int) -> str:
    return f"{array_name}-{index}"
