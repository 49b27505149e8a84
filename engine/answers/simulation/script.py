"""What the world outside the engine does for one workload: when its checks pass, its pods are ready, and it ends."""

from typing import NamedTuple

import msgspec

from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Record

SUCCESS = facts.Finished("", 0, "Succeeded")


class Input(NamedTuple):
    """A report, given as the fact that it led to."""

    at: int
    """A time, or within a `ScriptedAttempt` a delay."""
    batch: int
    """Which of the batches that shared this millisecond."""
    seq: int
    fact: Record


class ScriptedAttempt(msgspec.Struct, gc=False):
    """One attempt."""

    end: Input | None = None
    """Timed from its admission. None if it runs for ever."""
    after_reservation: tuple[Input, ...] = ()
    after_admission: tuple[Input, ...] = ()
    stop: Input | None = None
    """Timed from an eviction."""
    was_cut_short: bool = False
    reserved_ms: int = -1
    admitted_ms: int = -1
    """How long it was seen to hold quota, and to run. Checks and pods not heard of by then are ready right after."""


class Script(msgspec.Struct, gc=False):
    key: str
    runs: list[ScriptedAttempt]
    position: int = 0
    ended_by_itself: bool = False

    @classmethod
    def lasting(cls, key: str, length_ms: int | None) -> "Script":
        return cls(key, [ScriptedAttempt(None if length_ms is None else Input(length_ms, 0, 0, SUCCESS))])

    @property
    def run(self) -> ScriptedAttempt:
        return self.runs[min(self.position, len(self.runs) - 1)]

    def interrupt(self) -> None:
        """After an eviction: go on to the next attempt if the recording was interrupted too, else repeat this one."""
        self.position += self.run.was_cut_short

    def retry(self) -> None:
        """Goes on with what followed this failure."""
        while self.run.was_cut_short and self.position < len(self.runs):
            self.position += 1
        self.position += 1
