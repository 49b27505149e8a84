"""What an executor implements. A new one is a new folder beside `kubernetes` and `rq`."""

from collections.abc import Collection
from typing import Protocol

from tidegate.engine.protocol.executors import Executor


class Adapter(Protocol):
    """An adapter is told which workloads have changed. It reads their records and makes the executor match them.

    It reports with commands on the `control` inbox, giving `uid` and `attempt`.
    """

    executor: Executor
    resync_interval_s: float

    def reconcile(self, workloads: Collection[str]) -> None:
        """These workloads, by `namespace/name`, have changed or gone. Some may be another executor's."""

    def resync(self) -> None:
        """Anything may have changed. Called at the start, after Redis was away, and every `resync_interval_s`."""
