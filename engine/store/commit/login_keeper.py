"""Gives the logins back to a Redis that has restarted or taken over."""

import logging

import redis

from tidegate.engine.store.store import Store

log = logging.getLogger(__name__)


class LoginKeeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._enforced: tuple[object, str] | None = None
        """The server's run, and the version of the logins that it was given."""

    def check(self, version: str) -> None:
        if not version:
            return
        present: tuple[object, str] = None, version
        try:
            present = self._store.connection.info("server")["run_id"], version
            if present != self._enforced:
                self._store.logins.enforce(self._store.logins.all())
        except redis.ResponseError as error:
            if present != self._enforced:
                log.error("people may be unable to log in, as Redis does not let the admitter set its users: %s", error)
        self._enforced = present
