"""Leases, by which one of several processes leads."""

import os
import secrets
import socket

from tidegate.engine.store.redis.connection import Connection, load_script

TERM_MS = 3000


class Lease:
    def __init__(self, connection: Connection, key: str, term_ms: int = TERM_MS) -> None:
        self._redis = connection
        self._script = load_script(connection, "lease")
        self.key = key
        self.term_ms = term_ms
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        # Random, not a counter: a failover can lose a counter's last value and hand it out twice.
        self.token = f"{self.name} {secrets.token_hex(8)}"

    def hold(self) -> bool:
        """Takes the lease if it is free, or renews it. False if another process has it."""
        return bool(self._script(keys=[self.key], args=[self.token, self.term_ms]))

    def extend(self) -> None:
        """Renews the lease only if this process has it."""
        self._script(keys=[self.key], args=[self.token, self.term_ms, "held"])

    def release(self) -> None:
        self._script(keys=[self.key], args=[self.token, 0])

    def holder(self) -> str | None:
        """The host and process that lead now."""
        token = self._redis.get(self.key)
        return token.decode().partition(" ")[0] if token else None
