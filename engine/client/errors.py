"""What the client raises. All derive from `TidegateError`."""

from tidegate.engine.errors import TidegateError
from tidegate.engine.protocol.records import Workload


class UnavailableError(TidegateError):
    """Redis cannot be used, or no admitter runs."""


class DeniedError(UnavailableError):
    """Redis does not let this user do that."""


class RejectedError(TidegateError):
    """The request is invalid, or the admitter refused it."""


class NotFoundError(TidegateError):
    """No such object exists, or it was deleted."""


class WaitTimeoutError(TidegateError, TimeoutError):
    """What was waited for has not happened yet."""


class BlockedError(TidegateError):
    """What is waited for cannot happen until somebody changes something."""


class DeactivatedError(BlockedError):
    """The system has deactivated a workload, so waiting for it is pointless until someone activates it."""


class WorkloadEndedError(TidegateError):
    """A workload ended otherwise than the caller needs: it failed, or was cancelled."""

    def __init__(self, workload: Workload, last_line: str = "") -> None:
        super().__init__(workload, last_line)
        self.workload = workload
        self._last_line = last_line

    def __str__(self) -> str:
        detail = "".join(f": {text}" for text in (self.workload.message, self._last_line) if text)
        return f"workload {self.workload.key} ended as {self.workload.outcome}{detail}"


def raise_if_deactivated(workload: Workload) -> None:
    if workload.state == "Pending" and not workload.active and workload.deactivation_cause:
        why = workload.eviction.message if workload.eviction else workload.deactivation_cause
        more_time = " --max-time DURATION" if workload.deactivation_cause == "MaximumExecutionTimeExceeded" else ""
        where = f"{workload.name} -n {workload.namespace}"
        raise DeactivatedError(
            f"workload {workload.key} was deactivated: {why}.\n"
            f"Run it again with `tidegate resume workload {where}{more_time}`, "
            f"or end it with `tidegate cancel {where}`."
        )
