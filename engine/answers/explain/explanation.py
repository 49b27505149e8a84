"""What `explain` returns: sentences to show, and the figures behind them for programs."""

from typing import Literal

from tidegate.engine.answers.base import Answer
from tidegate.engine.protocol.records import Eviction, Phase

Verdict = Literal["NotYet", "NeverFits", "Blocked", "Starting", "Running", "Stopping", "Finished"]
"""`NotYet` ends by waiting. `NeverFits` and `Blocked` end only if somebody changes something."""


class Finding(Answer):
    topic: str
    text: str


class Place(Answer):
    position: int
    of: int
    behind: str | None
    """The workload that is first in line, unless this one is."""


class Shortage(Answer):
    """Amounts are Kubernetes quantities."""

    resource: str
    needs: str
    free: str
    short_by: str
    ceiling: str
    """The most that the ClusterQueue could have, with all that it may borrow."""


class FlavorFit(Answer):
    pod_set: str
    flavor: str
    ruled_out: str | None
    shortages: list[Shortage]


class RoomFit(Answer):
    """Why a pod set has no place on the nodes of a flavor or pool. Amounts are Kubernetes quantities."""

    pod_set: str
    node_set: str
    level: str | None
    """The one that it requires."""
    resource: str
    """The scarcest. The next three are amounts of it, on the nodes that the pods may use."""
    needs: str
    free: str
    most_free: str
    """In one domain of that level."""
    pods_that_fit: int
    nearest: tuple[str, ...] | None
    occupants: list[str]
    """The largest in the nearest domain."""
    ruled_out: dict[str, int]
    """Numbers of nodes, by the reason."""


class Holding(Answer):
    workload: str
    cluster_queue: str
    priority: int
    since: int
    usage: dict[str, str]


class Estimate(Answer):
    starts_at: int
    basis: str


class Explanation(Answer):
    namespace: str
    name: str
    state: Phase
    verdict: Verdict = "NotYet"
    summary: str = ""
    findings: list[Finding] = []
    cluster_queue: str | None = None
    place: Place | None = None
    flavors: list[FlavorFit] = []
    room: list[RoomFit] = []
    holders: list[Holding] = []
    """The largest holders of what it lacks."""
    estimate: Estimate | None = None
    eviction: Eviction | None = None
    blocked_by: str | None = None
    """A workload that it comes after, directly or not, and that will not start until somebody acts."""
    growth: Verdict | None = None
    """On the extra pods for which a running workload waits."""

    def conclude(self, verdict: Verdict, predicate: str) -> None:
        self.verdict, self.summary = verdict, f"{self.name} {predicate}."

    def add(self, topic: str, *texts: str) -> None:
        self.findings += [Finding(topic, text) for text in texts if text]
