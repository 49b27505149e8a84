"""One batch in the making: the events decided so far, each already folded into the state."""

from typing import Literal

from tidegate.engine.fold.evolve import evolve
from tidegate.engine.protocol.events import Adopted, Event
from tidegate.engine.protocol.records import Record
from tidegate.engine.state.quota import Pair
from tidegate.engine.state.state import State

EVENT_BUDGET = 2500
"""Work beyond the commands themselves stops at this many events, so that no commit holds Redis for long."""

QuotaChange = tuple[Literal["reserve", "add"], str, Pair, int]
"""For a ClusterQueue's key and a pair: an amount to take only if it is available, or one to add whatever its sign."""


class Decision:
    def __init__(self, state: State, now: int) -> None:
        self.state = state
        self.now = state.now = max(now, state.base.at)
        """Time in the log never runs backwards, even if Redis's clock does."""
        self.events: list[Event] = []
        self.quota_changes: list[QuotaChange] = []
        self.payloads: dict[str, bytes] = {}
        self.at_rest = False
        """Whether nothing more follows from the commands so far."""

    @property
    def full(self) -> bool:
        return len(self.events) >= EVENT_BUDGET

    def emit(self, fact: Record, workload: str = "") -> None:
        state = self.state
        event = Event(self.now, state.base.seq + 1, workload, fact)
        self.events.append(event)
        before = state.holders.get(workload)
        evolve(state, event)
        after = state.holders.get(workload)
        if before is not None:
            for pair, amount in before.usage.items():
                if change := (after.usage.get(pair, 0) if after else 0) - amount:
                    self.quota_changes.append(("add", before.queue.key, pair, change))
        elif after is not None:
            how: Literal["reserve", "add"] = "add" if type(fact) is Adopted else "reserve"
            for pair, amount in after.usage.items():
                self.quota_changes.append((how, after.queue.key, pair, amount))
