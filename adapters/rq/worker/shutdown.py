"""How far a worker has come in stopping."""

from enum import IntEnum


class Stage(IntEnum):
    SERVING = 0
    DRAINING = 1
    """It takes no new work, and lets its commands finish."""
    STOPPING = 2
    """Its commands get SIGTERM and their grace period, and their workloads queue again."""
    KILLED = 3
    """`tidegate worker` was killed, and its commands die with it."""


class Shutdown:
    """Set by signal handlers and read by every thread."""

    def __init__(self) -> None:
        self.stage = Stage.SERVING

    def advance(self, stage: Stage) -> None:
        self.stage = max(self.stage, stage)
