"""The next step for one workload."""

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

    def sending(self, *commands: Command | None) -> "Plan":
        self.commands.extend(command for command in commands if command is not None)
        return self
