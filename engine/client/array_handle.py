"""One submitted array, to follow or to end."""

from typing import Unpack

from tidegate.engine.client.errors import RejectedError
from tidegate.engine.client.handle import WorkloadHandle
from tidegate.engine.client.reading.lookup import current_array, members_of
from tidegate.engine.client.reading.waiting import wait_for
from tidegate.engine.client.session import Session
from tidegate.engine.client.work.cancelling import cancel_work
from tidegate.engine.client.work.rerunning import RerunResult, rerun_work
from tidegate.engine.client.work.updating import UpdateOptions, UpdateResult, update_work
from tidegate.engine.protocol.arrays import Array


class ArrayHandle:
    """It never follows a later array of the same name."""

    def __init__(self, session: Session, array: Array) -> None:
        self._session = session
        self._array = array
        self.namespace = array.namespace
        self.name = array.name
        self.uid = array.uid

    def __repr__(self) -> str:
        return f"<ArrayHandle {self._array.key}>"

    def status(self) -> Array:
        """Its record as it is now: `size`, `running`, `succeeded`, `failed`, `cancelled`, and at its end `outcome`."""
        return current_array(self._session, self._array)

    def members(self) -> list[WorkloadHandle]:
        """Those that have not been deleted or expired, in the order of their indexes."""
        members = members_of(self._session, self.status())
        return [WorkloadHandle(self._session, each.namespace, each.name, each.uid) for each in members]

    def wait(self, timeout_s: float | None = None) -> Array:
        """Wait until every member has finished, however it ends."""
        *_, ended = wait_for(self._session, [self.status()], "finished", timeout_s)
        assert isinstance(ended, Array)
        return ended

    def update(self, **changes: Unpack[UpdateOptions]) -> UpdateResult:
        """Give the members that wait another queue, priority or time limit."""
        return update_work(self._session, self.status(), changes)

    def rerun(self, *, failed: bool = False) -> RerunResult:
        """Run every member again, or only those that failed, were cancelled or ran out of time. It stays one array."""
        return rerun_work(self._session, self.status(), failed=failed)

    def cancel(self) -> None:
        """End every member that has not finished."""
        for member, refusal in cancel_work(self._session, [self.status()]):
            if refusal:
                raise RejectedError(f"workload {member.key}: {refusal}")
