"""The outcome of trying to admit one workload."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

import msgspec

from tidegate.engine.protocol.records import Workload
from tidegate.engine.scheduler.placement.packing import Packing
from tidegate.engine.state.demand import Demand, FlavorOption, Slot
from tidegate.engine.state.queues import Allocation, Holder, Line, QueueState
from tidegate.engine.state.quota import Pair


class Mode(IntEnum):
    """How quota could be had, from worst to best."""

    NO_FIT = 0
    NO_CANDIDATES = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


NO_FIT, NO_CANDIDATES, PREEMPT, RECLAIM, FIT = Mode


class Refusal(msgspec.Struct, frozen=True, gc=False):
    """Why a flavor cannot be had at once."""

    kind: Literal["eligibility", "capacity", "quota", "room"]
    """`capacity` is more than the queue could ever get; `quota` is more than is free; `room` is on nodes."""
    pod_set: str
    flavor: str
    resource: str = ""
    amount: int = 0
    objection: str = ""


class Victim(NamedTuple):
    holder: Holder
    rule: str


class Assignment(Allocation):
    counts: Sequence[int]
    mode: Mode = FIT
    borrow_level: int = 0
    """0 within nominal quota, else the height of the lowest cohort that can lend it all."""
    chosen: dict[Slot, FlavorOption] = {}
    contested: tuple[Pair, ...] = ()
    """The pairs of `usage` that are not free."""
    untried: dict[Slot, int] = {}
    """Where a scan that stopped before the last flavor would go on."""
    refusals: list[Refusal] = []
    victims: list[Victim] | None = None
    """Empty if it is enough to wait for those that are stopping already; None if no eviction would do."""
    packings: Sequence[Packing] = ()
    """Which pods go where in `place`. With victims, it is the place that they leave."""
    steps: int = 0
    """The work that finding it took."""
    is_provisional: bool = False
    """Victims were not sought, but taken to exist. It serves only to put heads in order."""

    @property
    def feasible(self) -> bool:
        return self.mode is FIT or self.victims is not None


class Head(NamedTuple):
    """The workload whose turn it is in its queue."""

    queue: QueueState
    line: Line
    workload: Workload
    demand: Demand
    assignment: Assignment
