"""One Tidegate instance on one Redis."""

import re

from tidegate.engine.store.inbox import Inboxes
from tidegate.engine.store.log import Log
from tidegate.engine.store.logins import Logins
from tidegate.engine.store.redis.connection import DEFAULT_URL, Connection, StoreError, connect, refuse_newer_format
from tidegate.engine.store.redis.keys import DEFAULT_INSTANCE, FORMAT, Keys
from tidegate.engine.store.redis.lease import TERM_MS, Lease
from tidegate.engine.store.redis.replicas import Replicas
from tidegate.engine.store.snapshots import Snapshots
from tidegate.engine.store.views import Views

ADMITTER = "admitter"


class Store:
    """Safe to share between threads. Any call may raise `RedisError`."""

    def __init__(self, connection: Connection, instance: str = DEFAULT_INSTANCE, url: str = "") -> None:
        if not re.fullmatch(r"[\w.-]{1,63}", instance, re.ASCII):
            raise StoreError(f"instance {instance!r}: use 1 to 63 letters, digits, dots, dashes and underscores")
        self.connection = connection
        self.instance = instance
        self.keys = Keys(instance)
        scheme = url.partition("://")[0]
        self._is_clustered = scheme.endswith("+cluster")
        redis_user = connection.connection_pool.connection_kwargs.get("username") if url else None
        self.login = self.keys.login_of(redis_user or "")
        """The person whom Redis knows this connection as, if it is one of the instance's logins."""
        self.logins = Logins(connection, self.keys)
        self.replicas = Replicas(connection, self.keys.mark(self.login), has_sentinel=scheme.endswith("+sentinel"))
        self.log = Log(connection, self.keys)
        self.inboxes = Inboxes(connection, self.keys, self.log, self.login)
        self.views = Views(connection, self.keys)
        self.snapshots = Snapshots(connection, self.keys)
        self.reconnections = 0

    @classmethod
    def open(cls, url: str = DEFAULT_URL, instance: str = DEFAULT_INSTANCE) -> "Store":
        """Connects at the first call, not here."""
        return cls(connect(url, instance), instance, url)

    def close(self) -> None:
        self.connection.close()

    def reconnect(self) -> None:
        """After a failure: the name in the URL may stand for another server by now."""
        self.reconnections += 1
        self.connection.connection_pool.disconnect(inuse_connections=False)

    def lease(self, role: str, term_ms: int = TERM_MS) -> Lease:
        return Lease(self.connection, self.keys.lease(role), term_ms)

    def leader(self) -> str | None:
        """The admitter that leads, if one does."""
        return self.lease(ADMITTER).holder()

    def now_ms(self) -> int:
        """The time to compare with those of events and records."""
        return self.clock_offset_ms() + self.redis_ms()

    def clock_offset_ms(self) -> int:
        """How far the log's time is ahead of Redis's clock, whose steps it does not follow."""
        return int(self.connection.hget(self.keys.head, "clock_offset") or 0)

    def redis_ms(self) -> int:
        """The time to compare with those of inbox entries and of scripts."""
        seconds, microseconds = self.connection.time()
        return int(seconds * 1000 + microseconds // 1000)

    def refuse_cluster(self, what: str) -> None:
        """For a part that uses keys outside the instance's slot."""
        if self._is_clustered:
            raise StoreError(f"{what} cannot run on a Redis Cluster; use one server, or Sentinel")

    def check_format(self) -> None:
        stored, restoring = self.connection.hmget(self.keys.head, ["format", "restoring"])
        refuse_newer_format(int(stored or FORMAT), "this Redis")
        if restoring:
            raise StoreError("a restore into this instance has not finished; if it failed, run it again")
