"""Follows the log for the dashboard, which also keeps trends and shows how fresh its picture is."""

from tidegate.engine.fold.objects import refresh_trees
from tidegate.engine.protocol.events import Deactivated, Event, Submitted
from tidegate.engine.state.state import State
from tidegate.engine.store.store import Store
from tidegate.workers.dashboard.output import OutputPolicy
from tidegate.workers.dashboard.paging import Json
from tidegate.workers.dashboard.trends import SAMPLE_MS, Trends
from tidegate.workers.following.follower import LogFollower


class Follower(LogFollower):
    def __init__(self, store: Store, output_policy: OutputPolicy = "none") -> None:
        super().__init__(store)
        self.output_policy = output_policy
        self.trends = Trends()
        """Guarded by `lock`."""
        self._leader: str | None = None

    def status(self) -> Json:
        """It takes no lock, so it answers even while a snapshot loads."""
        return {
            "instance": self.store.instance,
            "now": self.now(),
            "syncedAt": self.synced_at,
            "behindMs": self.behind_ms,
            "hasLeader": self._leader is not None,
            "isSyncing": not all(list(self.state.base.clusters.values())),
            "problem": self.problem or ("The dashboard is busy reading the log." if self.is_stuck else ""),
        }

    def step(self) -> bool:
        self._leader = self.store.leader()
        return super().step()

    def _caught_up(self) -> None:
        self.trends.sample(self.state)

    def _observe(self, state: State, event: Event) -> None:
        super()._observe(state, event)
        if event.at // SAMPLE_MS != state.base.at // SAMPLE_MS:
            refresh_trees(state)
            self.trends.sample(state)
        if isinstance(event.fact, Deactivated) or (isinstance(event.fact, Submitted) and not event.fact.active):
            self.trends.watch(event.workload)

    def _adopt(self, state: State) -> None:
        if state.base.seq < self.state.base.seq or state.base.at < self.state.base.at:
            self.trends = Trends()
        super()._adopt(state)
