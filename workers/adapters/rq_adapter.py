"""The process that enqueues admitted work on RQ and reports what becomes of it."""

import logging

from tidegate.adapters.rq.adapter import RQAdapter
from tidegate.engine.store.store import Store
from tidegate.workers.adapters.runner import run_adapter
from tidegate.workers.signals import stop_on_signal

log = logging.getLogger(__name__)


def run_rq_adapter(redis_url: str, instance: str) -> None:
    stop = stop_on_signal()
    store = Store.open(redis_url, instance)
    store.refuse_cluster("the RQ adapter")
    log.info("RQ adapter started")
    run_adapter(store, RQAdapter(store), stop)
