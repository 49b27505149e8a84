"""One submitted workload, to follow or to end."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, Unpack

import msgspec

from tidegate.engine.client.errors import DeniedError, NotFoundError, WorkloadEndedError, raise_if_deactivated
from tidegate.engine.client.reading.blockage import BlockageWatch
from tidegate.engine.client.session import Session
from tidegate.engine.client.work.guards import require_output, require_run_by_submitter
from tidegate.engine.client.work.rerunning import rerun_work
from tidegate.engine.client.work.updating import UpdateOptions, update_work
from tidegate.engine.protocol.commands import Cancel, Finish, Release, Update
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.protocol.workers.task import run_id
from tidegate.engine.protocol.workers.values import exception_from_json, from_json
from tidegate.engine.store.rq.output import Outputs

T = TypeVar("T")

_LAST_LINE_CHARACTERS = 500


class WorkloadHandle:
    """It stays with its own workload, even if the name is used again."""

    def __init__(self, session: Session, namespace: str, name: str, uid: str) -> None:
        self._session = session
        self._key = workload_key(namespace, name)
        self.namespace = namespace
        self.name = name
        self.uid = uid

    def __repr__(self) -> str:
        return f"<WorkloadHandle {self._key}>"

    def status(self) -> Workload:
        """Its record as it is now: `state`, `admission`, `outcome`, `exit_code` and more."""
        workload = self._session.call(lambda: self._session.store.views.workload(self._key))
        if not workload or workload.uid != self.uid:
            raise NotFoundError(f"workload {self._key} has been deleted")
        return workload

    def wait(self, timeout_s: float | None = None) -> Workload:
        """Wait until it has finished, however it ends."""
        return self._wait_until(lambda workload: workload.state == "Finished", "finish", timeout_s)

    def wait_admitted(self, timeout_s: float | None = None) -> Workload:
        """Wait until it may start, or has already run. Raises `WorkloadEndedError` if it ends without starting."""
        started = ("Admitted", "Finished")
        workload = self._wait_until(lambda found: found.state in started, "be admitted", timeout_s)
        # The caller starts the work now, so a failover must not take its admission back.
        if self._session.confirmed(self.status).attempt < workload.attempt:
            return self.wait_admitted(timeout_s)
        if workload.state == "Finished" and not workload.admitted_at:
            raise WorkloadEndedError(workload)
        return workload

    def result(self, timeout_s: float | None = None) -> Any:
        """Wait, and return what its function returned (None for other work). Raises unless it succeeded."""
        workload = self.wait(timeout_s)
        if workload.outcome != "Succeeded":
            raise WorkloadEndedError(workload, self._last_line(workload))
        if stored := self._from_outputs(workload, lambda outputs: outputs.result(self._run_id(workload.attempt))):
            return from_json(msgspec.json.decode(stored))
        if EXECUTORS[workload.executor].runs_tasks and "function" in (self._payload(workload) or {}):
            raise NotFoundError(f"the result of {self._key} is no longer kept")
        return None

    def exception(self, timeout_s: float | None = None) -> Exception | None:
        """Wait, and return None if it succeeded, else what its function raised, or else a `WorkloadEndedError`."""
        workload = self.wait(timeout_s)
        if workload.outcome == "Succeeded":
            return None
        ended = WorkloadEndedError(workload, self._last_line(workload))
        if workload.outcome == "Failed" and EXECUTORS[workload.executor].runs_tasks:
            stored = self._from_outputs(workload, lambda outputs: outputs.result(self._run_id(workload.attempt)))
            return exception_from_json(msgspec.json.decode(stored), ended) if stored else ended
        return ended

    def logs(self, attempt: int | None = None, *, rank: int = 0) -> bytes:
        """What an attempt on an RQ worker has printed, by default the last. Only the end of long output is kept."""
        workload = self.status()
        require_output(workload, attempt, rank)
        return self._read_output(workload, attempt or workload.attempt, rank, 0)[0]

    def follow_logs(
        self, first_attempt: int | None = None, on_attempt: Callable[[int], object] | None = None, *, rank: int = 0
    ) -> Iterator[bytes]:
        """Yield output as it is printed, until the workload has finished. `on_attempt` hears of each later attempt."""
        require_output(workload := self.status(), None, rank)
        attempt, offset = first_attempt or max(1, workload.attempt), 0
        blockage = BlockageWatch(self._session)
        for _ in self._session.polls("output"):
            workload = self.status()  # Before the output: a worker stores the last of it before it reports.
            while True:
                data, offset = self._read_output(workload, attempt, rank, offset)
                if data:
                    yield data
                if attempt >= workload.attempt:
                    break
                attempt, offset = attempt + 1, 0
                if on_attempt:
                    on_attempt(attempt)
            if workload.state == "Finished":
                return
            raise_if_deactivated(workload)
            blockage.raise_if_blocked([workload])

    def update(self, **changes: Unpack[UpdateOptions]) -> None:
        """Give it another priority or time limit or, while it waits, another queue."""
        update_work(self._session, self.status(), changes)

    def rerun(self) -> "WorkloadHandle":
        """Run it again under the same name. The handle that is returned follows the new run."""
        rerun_work(self._session, self.status())
        found = self._session.call(lambda: self._session.store.views.workload(self._key))
        return WorkloadHandle(self._session, self.namespace, self.name, found.uid if found else self.uid)

    def cancel(self) -> None:
        """End it. Work that runs is stopped first, and holds its quota until then."""
        self._session.ask(Cancel(name=self.name, namespace=self.namespace, uid=self.uid))

    def finish(self, outcome: Literal["Succeeded", "Failed"] = "Succeeded", message: str = "") -> None:
        """Report the end of work that you ran yourself, which frees its quota."""
        identity: dict[str, Any] = {"name": self.name, "namespace": self.namespace, "uid": self.uid}
        # With its attempt, a report that is sent twice cannot fail the retry as well.
        found = self._session.call(lambda: self._session.store.views.workload(self._key))
        if found and found.uid == self.uid:
            require_run_by_submitter(found)
        attempt = found.attempt if found and found.holds_quota else None
        self._session.report(Finish(**identity, attempt=attempt, outcome=outcome, message=message))

    def release(self) -> None:
        """Report that you have stopped evicted work. Its quota is freed, and it waits again."""
        workload = self.status()
        require_run_by_submitter(workload)
        self._session.report(Release(name=self.name, namespace=self.namespace, uid=self.uid, attempt=workload.attempt))

    def set_active(self, active: bool, *, max_execution_seconds: int | None = None) -> None:
        """An inactive workload is stopped if it runs, and is not admitted until it is active again."""
        identity: dict[str, Any] = {"name": self.name, "namespace": self.namespace, "uid": self.uid}
        self._session.ask(Update(**identity, active=active, max_execution_seconds=max_execution_seconds))

    def _wait_until(self, done: Callable[[Workload], bool], what: str, timeout_s: float | None) -> Workload:
        polls = self._session.polls(f"workload {self._key} to {what}", timeout_s)
        blockage = BlockageWatch(self._session, timeout_s)
        next(polls)
        while not done(workload := self.status()):
            raise_if_deactivated(workload)
            blockage.raise_if_blocked([workload])
            next(polls)
        return workload

    def _last_line(self, workload: Workload) -> str:
        """Where a function that failed names its exception, or the result that could not be sent."""
        if not (workload.exit_code and EXECUTORS[workload.executor].runs_tasks):
            return ""
        try:
            return self.logs().decode(errors="replace").strip().rpartition("\n")[2][-_LAST_LINE_CHARACTERS:]
        except DeniedError:
            return ""

    def _payload(self, workload: Workload) -> dict[str, Any] | None:
        return self._session.call(lambda: self._session.store.views.payload(workload.payload))

    def _run_id(self, attempt: int, rank: int = 0) -> str:
        return run_id(self._key, self.uid, attempt, rank)

    def _from_outputs(self, workload: Workload, read: Callable[[Outputs], T]) -> T:
        try:
            return self._session.call(lambda: read(Outputs(self._session.store, workload.login)))
        except DeniedError:
            raise DeniedError(f"only its owner and administrators can read the output of {self._key}") from None

    def _read_output(self, workload: Workload, attempt: int, rank: int, offset: int) -> tuple[bytes, int]:
        piece = self._from_outputs(workload, lambda outputs: outputs.read(self._run_id(attempt, rank), offset))
        notice = f"[tidegate: {piece.dropped_bytes} bytes of output were dropped here]\n" if piece.dropped_bytes else ""
        return notice.encode() + piece.data, piece.end
