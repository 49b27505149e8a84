"""A worker's own options. They alone decide what it will run."""

from dataclasses import dataclass

from tidegate.adapters.rq.call import is_within
from tidegate.engine.protocol.workers.task import Task


@dataclass(frozen=True, kw_only=True)
class WorkerSettings:
    allow_commands: bool
    allowed_modules: tuple[str, ...]
    pool: str
    concurrency: int
    shares_files: bool
    """Whether submitters' folders and PATHs mean anything on this machine."""
    lease_s: float
    """A worker that Redis has not heard for this long counts as lost."""
    output_ttl_s: int
    output_budget_bytes: int
    as_owner: bool = False

    @property
    def silence_s(self) -> float:
        """A command is paused this long after its last renewal: well before the adapter may give its quota away."""
        return self.lease_s * 8 / 9

    def refusal(self, task: Task) -> str | None:
        if task.function is None:
            return None if self.allow_commands else "commands are not allowed: the worker needs --allow-commands"
        module, _, name = task.function.partition(":")
        if not is_within(module, self.allowed_modules):
            return f"module {module} is not allowed: the worker needs --allow-module {module}"
        if name.startswith("_") or "__main__" in module.split("."):
            return f"{task.function} is private, and so is not allowed"
        return None
