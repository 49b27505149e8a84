"""The next step for one workload."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.engine.protocol.commands import AnyCommand, Command


@dataclass
class Plan:
    commands: list[AnyCommand] = field(default_factory=list)
    write: Write | None = None
    """If it returns a Command, that is sent too."""
    notice: Notice | None = None
    """An Event for the job, once the write has been made."""
    again_in_s: float | None = None

    def look_again_in(self, waits_s: Iterable[float]) -> None:
        """After the shortest that is not over yet, unless it is due sooner anyway."""
        self.again_in_s = min((each for each in (*waits_s, self.again_in_s or 0) if each > 0), default=self.again_in_s)

    def sending(self, *commands: Command | None) -> "Plan":
        self.commands.extend(command for command in commands if command is not None)
        return self
