"""Safeguards that can be patched out, to show that the auditor would notice if one were lost."""

import re
from unittest.mock import patch

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.engine.scheduler import backfill
from tidegate.engine.state.nodes import index
from tidegate.engine.store.redis import connection


def _scripts_without(pattern, replacement):
    source = connection._source
    return patch.object(connection, "_source", lambda name: re.sub(pattern, replacement, source(name)))


REMOVALS = {
    # A leader that has been replaced may read and commit as before.
    "fence": lambda: _scripts_without(r"return \{'(deposed|stale)', .*\}", ""),
    # A report about one attempt counts for any other.
    "attempt-check": lambda: patch("tidegate.engine.handlers.reports.is_current", lambda workload, report: True),
    # The adapter gives a silent worker's quota away before that worker's command is paused.
    "lease-wait": lambda: patch.object(WorkerSettings, "silence_s", 60),
    # A Job's quota is given back although a write that starts it may be on its way.
    "eviction-mark": lambda: patch.object(SuspendableJob, "evict", GenericJob.evict),
    # Both the leader and the script take every node for larger than it is.
    "node-capacity": lambda: patch.object(index, "capacity_of", lambda record: {"cpu": 8000, "pods": 8}),
    # Any workload passes a blocked one, however long it may run.
    "backfill-end": lambda: patch.object(backfill, "_ends_in_time", lambda state, workload, starts_by: True),
    # Any workload passes a blocked one, however much of its share it takes.
    "backfill-share": lambda: patch.object(backfill, "_leaves_room", lambda *_: True),
    # A hold ends when its quota comes free, so that another may be served first.
    "backfill-due": lambda: patch.object(backfill.Holds, "_can_start", lambda *_: False),
}
