"""Quota that is held for work done in this process, on a lease that a thread renews."""

import contextlib
import threading
import time
from typing import Any

from tidegate.engine.client.errors import WorkloadEndedError
from tidegate.engine.client.handle import WorkloadHandle
from tidegate.engine.client.session import Session
from tidegate.engine.errors import TidegateError
from tidegate.engine.protocol.commands import Cancel, Finish, Release, Renew
from tidegate.engine.protocol.records import Admission
from tidegate.engine.store.redis.connection import RedisError

_WATCH_S = 0.5
_RENEWALS_PER_LEASE = 3


class Reservation:
    """What `Client.reserve` gives to its block."""

    admission: Admission
    """The ClusterQueue and flavors that the quota comes from."""

    def __init__(self, session: Session, workload: WorkloadHandle, lease_s: int) -> None:
        self._session = session
        self._lease_s = lease_s
        self._identity: dict[str, Any] = {"name": workload.name, "namespace": workload.namespace, "uid": workload.uid}
        self._lock = threading.Lock()
        self._held_attempt: int | None = None
        self._evicted = False
        self._renewed_at = time.monotonic()
        self._closed = threading.Event()
        self.workload = workload

    @property
    def evicted(self) -> bool:
        """True when the work should stop: it was preempted or cancelled, or its lease could not be renewed."""
        return self._evicted or time.monotonic() - self._renewed_at > self._lease_s

    def requeue(self, timeout_s: float | None = None) -> None:
        """Having stopped for an eviction, give the quota back and wait, in the old place, to be admitted again."""
        with self._lock:
            attempt, self._held_attempt = self._held_attempt, None
        if attempt is not None:
            self._session.ask(Release(**self._identity, attempt=attempt))
        self._await_admission(timeout_s)

    def _open(self, timeout_s: float | None) -> None:
        threading.Thread(target=self._keep, name="tidegate-lease", daemon=True).start()
        self._await_admission(timeout_s)

    def _await_admission(self, timeout_s: float | None) -> None:
        workload = self.workload.wait_admitted(timeout_s)
        if workload.state == "Finished" or not workload.admission:
            raise WorkloadEndedError(workload)
        with self._lock:
            self.admission, self._held_attempt, self._evicted = workload.admission, workload.attempt, False

    def _close(self, error: BaseException | None) -> None:
        self._closed.set()
        attempt = self._held_attempt
        if attempt is None or isinstance(error, KeyboardInterrupt):
            self._session.report(Cancel(**self._identity))
        elif error is None or (isinstance(error, SystemExit) and not error.code):
            self._session.report(Finish(**self._identity, attempt=attempt, outcome="Succeeded"))
        else:
            # Every user can read the message, and an exception's text may hold a command line or a password.
            message = f"its block raised {type(error).__name__}"
            self._session.report(Finish(**self._identity, attempt=attempt, outcome="Failed", message=message))

    def _keep(self) -> None:
        while not self._closed.wait(min(_WATCH_S, self._lease_s / _RENEWALS_PER_LEASE / 2)):
            with contextlib.suppress(RedisError, TidegateError):
                self._watch_and_renew()

    def _watch_and_renew(self) -> None:
        store, now, attempt = self._session.store, time.monotonic(), self._held_attempt
        found = store.views.workload(f"{self.workload.namespace}/{self.workload.name}")
        ours = found if found and found.uid == self.workload.uid else None
        with self._lock:
            if attempt is not None and attempt == self._held_attempt:
                self._evicted = not (ours and (ours.state, ours.attempt) == ("Admitted", attempt))
        if not (ours and ours.holds_quota):
            self._renewed_at = now  # A lease begins with the quota.
        elif now - self._renewed_at >= self._lease_s / _RENEWALS_PER_LEASE:
            store.inboxes.send([Renew(**self._identity, attempt=ours.attempt)])
            self._renewed_at = now
            if attempt != ours.attempt and ours.state == "Evicting":  # Evicted before it was seen to be admitted.
                store.inboxes.send([Release(**self._identity, attempt=ours.attempt)])
