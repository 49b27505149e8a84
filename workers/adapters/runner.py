"""Feeds an adapter from the log, for as long as the process lives."""

import logging
import threading
import time

from tidegate.adapters.base import Adapter
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.store import Store

_BLOCK_MS = 250
_RETRY_S = 0.5

log = logging.getLogger(__name__)


def run_adapter(store: Store, adapter: Adapter, stop: threading.Event, *, is_alone: bool = False) -> None:
    """Workers of one executor share a consumer group, so each event goes to one of them. A leader `is_alone`."""
    resync_at = 0.0
    failing = False
    while not stop.is_set():
        try:
            changed = store.log.changed_workloads(adapter.executor, _BLOCK_MS, is_alone=is_alone)
            if changed is None or time.monotonic() >= resync_at:
                store.check_format()
                adapter.resync()
                resync_at = time.monotonic() + adapter.resync_interval_s
            if changed:
                adapter.reconcile(changed)
            failing = False
        except RedisError as error:
            if not failing:
                log.warning("Redis failed, and will be tried again: %s", error)
            failing, resync_at = True, 0.0
            store.reconnect()
            stop.wait(_RETRY_S)
