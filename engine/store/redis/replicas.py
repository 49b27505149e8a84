"""Waiting for Redis's replicas, so that a failover loses nothing that was confirmed or acted on."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import redis

from tidegate.engine.store.redis.connection import Connection

NO_REPLICA = "no replica of Redis answers, so a failover now would lose the latest submissions and admissions"
PATIENCE_S = 10
"""A replica that has been silent for this long is not waited for."""

_FOR_ALL_S = 1
_WAIT_MS = 250
_POLL_S = 0.05
_KNOWN_FOR_S = 1

log = logging.getLogger(__name__)


class Replica(NamedTuple):
    offset: int
    silent_s: int


class Replication(NamedTuple):
    history: str = ""
    """Changes when the server restarts, or another takes its place."""
    offset: int = 0
    replicas: tuple[Replica, ...] = ()
    is_expected: bool = False
    """Whether the server has replicas, or should have."""
    is_required: bool = False
    """Whether it is set to take no writes without one."""

    def heard_within(self, seconds: int) -> list[Replica]:
        return [each for each in self.replicas if each.silent_s <= seconds]


class Replicas:
    def __init__(self, connection: Connection, mark_key: str, *, has_sentinel: bool = False) -> None:
        self._redis = connection
        self._mark_key = mark_key
        self._has_sentinel = has_sentinel
        self._known, self._ask_at = Replication(), -math.inf
        self._has_warned = False

    @contextlib.contextmanager
    def confirming(self) -> Iterator[None]:
        """Ends once the replicas have all that the block wrote or read, or with a warning that none answers.

        Raises `ConnectionError` if another server has taken over meanwhile, so the block must be safe to repeat. It
        does that instead of warning, too, where the server requires a replica.
        """
        before = self._known if time.monotonic() < self._ask_at else self.replication()
        yield
        if before.is_expected:
            is_safe = self._wait(before.history)
            if not is_safe and before.is_required:
                raise redis.ConnectionError("no replica of Redis answers, and its min-replicas-to-write requires one")
            if not (is_safe or self._has_warned):
                log.warning(NO_REPLICA)
            self._has_warned = not is_safe

    def replication(self) -> Replication:
        try:
            info = self._redis.info("replication")
        except redis.ResponseError:  # The embedded server does not tell.
            info = {}
        listed = [
            info[f"slave{number}"] for number in range(info.get("connected_slaves", 0)) if f"slave{number}" in info
        ]
        replicas = tuple(Replica(each["offset"], each["lag"]) for each in listed if each["state"] == "online")
        # A server keeps a backlog for an hour after its last replica has gone.
        is_expected = self._has_sentinel or bool(listed or info.get("repl_backlog_active"))
        history, offset = str(info.get("master_replid")), info.get("master_repl_offset", 0)
        known = Replication(history, offset, replicas, is_expected, is_required="min_slaves_good_slaves" in info)
        self._known, self._ask_at = known, time.monotonic() + _KNOWN_FOR_S
        return known

    def _wait(self, history: str) -> bool:
        """For every replica that is in touch, since any may be promoted. One that stalls is soon left behind."""
        started, now = time.monotonic(), self.replication()
        target = now.offset
        while now.history == history:
            waited_s = time.monotonic() - started
            wanted = max(1, len(now.heard_within(_FOR_ALL_S))) if waited_s < _FOR_ALL_S else 1
            if sum(each.offset >= target for each in now.replicas) >= wanted:
                return True
            if waited_s > PATIENCE_S or not now.heard_within(PATIENCE_S):
                return False
            self._ask_for_offsets(wanted)
            now = self.replication()
        raise redis.ConnectionError("Redis has restarted or failed over, and may have lost the latest writes")

    def _ask_for_offsets(self, wanted: int) -> None:
        """WAIT covers only its own connection's writes, so one goes before it."""
        try:
            self._redis.pipeline(transaction=False).set(self._mark_key, 1, px=_WAIT_MS).wait(wanted, _WAIT_MS).execute()
        except redis.ResponseError:  # Redis is full, or this user only reads. Replicas also report each second.
            time.sleep(_POLL_S)
