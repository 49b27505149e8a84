"""Sends calls in batches, and settles their futures by following the log. Its threads run only while it has work."""

import concurrent.futures
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import Any

from tidegate.engine.client.errors import RejectedError
from tidegate.engine.client.handle import WorkloadHandle
from tidegate.engine.client.session import Session
from tidegate.engine.protocol.commands import Cancel, Submit
from tidegate.engine.protocol.records import Workload, workload_key

_BATCH = 500
_BLOCK_MS = 1000


class CallFuture(Future[Any]):
    """`workload` is the handle of the call, for its name and its output."""

    def __init__(self, tracker: "Tracker", workload: WorkloadHandle) -> None:
        super().__init__()
        self._tracker = tracker
        self.workload = workload
        self.key = workload_key(workload.namespace, workload.name)

    def cancel(self) -> bool:
        """True if the call will never start. `workload.cancel()` also stops one that runs."""
        self._tracker.cancel([self])
        return self.cancelled()


class Tracker:
    """Whoever takes a future out of `_unsent` or `_accepted` settles it, holding no lock, as that runs callbacks."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock = threading.Condition()
        self._sending = threading.Lock()
        """Held while a batch is on its way, and so in neither of the two below."""
        self._unsent: dict[CallFuture, Submit] = {}
        self._accepted: dict[str, CallFuture] = {}
        self._unsettled: set[CallFuture] = set()
        self._has_sender = self._has_follower = False

    def add(self, submit: Submit) -> CallFuture:
        future = CallFuture(self, WorkloadHandle(self._session, submit.namespace, submit.name, submit.uid))
        with self._lock:
            self._unsent[future] = submit
            self._unsettled.add(future)
            if not self._has_sender:
                self._has_sender = True
                # No daemon, so that a program which ends at once has still submitted its calls.
                threading.Thread(target=self._send_all, name="tidegate-sender", daemon=False).start()
        return future

    def cancel(self, futures: Iterable[CallFuture]) -> None:
        """Those that have not been admitted. The admitter judges that, so none is stopped once it has begun."""
        if not (wanted := [each for each in futures if not (each.done() or each.running())]):
            return
        with self._sending, self._lock:
            unsent = [each for each in wanted if self._unsent.pop(each, None)]
            sent = [each for each in wanted if each.key in self._accepted]
        for future in unsent:
            self._settle_cancelled(future)
        handles = [each.workload for each in sent]
        self._session.send(
            [Cancel(name=it.name, namespace=it.namespace, uid=it.uid, if_waiting=True) for it in handles]
        )
        self._look_at([each.key for each in sent])
        with self._lock:
            settled_elsewhere = [each for each in sent if each.key not in self._accepted and not each.done()]
        concurrent.futures.wait(settled_elsewhere)

    def cancel_all(self) -> None:
        with self._lock:
            futures = list(self._unsettled)
        self.cancel(futures)

    def join(self) -> None:
        """Returns once every future is done, and its callbacks have run."""
        with self._lock:
            self._lock.wait_for(lambda: not self._unsettled)

    def _send_all(self) -> None:
        while True:
            with self._sending:
                with self._lock:
                    batch = {each: self._unsent.pop(each) for each in list(islice(self._unsent, _BATCH))}
                    if not batch:
                        self._has_sender = False
                        return
                errors = self._send(batch)
                self._accept([each for each in batch if each not in errors])
            for future, error in errors.items():
                self._settle_failed(future, error)
            # The follower may have passed their events already.
            keys = [each.key for each in batch]
            try:
                self._look_at(keys)
            except Exception as error:
                self._give_up(keys, error)

    def _send(self, batch: dict[CallFuture, Submit]) -> dict[CallFuture, Exception]:
        futures = list(batch)
        try:
            rejections = self._session.send(list(batch.values()))
        except Exception as error:
            return dict.fromkeys(futures, error)
        return {futures[position]: RejectedError(message) for position, message in rejections.items()}

    def _accept(self, futures: list[CallFuture]) -> None:
        with self._lock:
            self._accepted.update((each.key, each) for each in futures)
            if not self._has_follower:
                self._has_follower = True
                threading.Thread(target=self._follow, name="tidegate-follower", daemon=True).start()

    def _follow(self) -> None:
        tail = None
        while True:
            with self._lock:
                if not self._accepted:
                    self._has_follower = False
                    return
            try:
                tail = self._read_on(tail) if tail else self._look_at_all()
            except Exception as error:
                tail = None
                self._give_up(self._accepted_keys(), error)

    def _look_at_all(self) -> str:
        tail = self._session.call(self._session.store.log.tail)
        self._look_at(self._accepted_keys())
        return tail

    def _read_on(self, tail: str) -> str | None:
        """Returns the new tail, or None if events were missed, as after a trim or a failover."""
        session = self._session
        for _ in session.polls("calls to finish"):
            entries = session.call(partial(session.store.log.continuation, tail, block_ms=_BLOCK_MS))
            if entries is None:
                return None
            if entries:
                self._look_at([fields[b"workload"].decode() for _, fields in entries if b"workload" in fields])
                return entries[-1][0].decode()
            if not self._accepted:
                break
        return tail

    def _accepted_keys(self) -> list[str]:
        with self._lock:
            return list(self._accepted)

    def _look_at(self, keys: Sequence[str]) -> None:
        with self._lock:
            futures = {key: self._accepted[key] for key in keys if key in self._accepted}
        records = self._session.call(partial(self._session.store.views.workloads, list(futures)))
        for key, future in futures.items():
            record = records.get(key)
            if record and record.uid != future.workload.uid:
                record = None
            if not record or record.outcome or (record.state == "Pending" and record.deactivation_cause):
                if self._take(key):
                    self._settle(future, record)
            elif record.admitted_at:
                with self._lock:
                    if key in self._accepted and not future.running():
                        future.set_running_or_notify_cancel()

    def _take(self, key: str) -> CallFuture | None:
        with self._lock:
            return self._accepted.pop(key, None)

    def _give_up(self, keys: Sequence[str], error: Exception) -> None:
        for future in filter(None, map(self._take, keys)):
            self._settle_failed(future, error)

    def _settle(self, future: CallFuture, record: Workload | None) -> None:
        if record and record.outcome == "Cancelled" and not future.running():
            self._settle_cancelled(future)
            return
        try:
            has_succeeded = record and record.outcome == "Succeeded"
            failure = None if has_succeeded else future.workload.exception(0)
            result = None if failure is not None else future.workload.result(0)
        except Exception as error:
            failure = error
        if failure is not None:
            self._settle_failed(future, failure)
        else:
            future.set_result(result)
            self._forget(future)

    def _settle_failed(self, future: CallFuture, error: Exception) -> None:
        future.set_exception(error)
        self._forget(future)

    def _settle_cancelled(self, future: CallFuture) -> None:
        Future.cancel(future)
        future.set_running_or_notify_cancel()  # Only this wakes `wait` and `as_completed`.
        self._forget(future)

    def _forget(self, future: CallFuture) -> None:
        with self._lock:
            self._unsettled.discard(future)
            if not self._unsettled:
                self._lock.notify_all()
