"""Keeps the record of a pod group whose Pods an eviction has deleted, for the Pods that replace them.

Otherwise the group would lose its place in the queue, and its controller could undo a backoff or a deactivation.
"""

import time

from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.pods.group import REPLACEMENTS_GATE, outlives_its_pods
from tidegate.engine.protocol.commands import Release, Update
from tidegate.engine.protocol.records import Workload

_KEPT_S = 600


def wait_for_replacements(record: Workload | None, write: Write | None = None) -> Plan | None:
    """For a workload that has no running pods. None if its record is to be dropped."""
    if not (record and record.eviction and record.eviction.reason != "Cancelled" and outlives_its_pods(record)):
        return None
    if (left_s := record.evicted_at / 1000 + _KEPT_S - time.time()) <= 0:
        return None
    release = Release(**naming(record), attempt=record.attempt) if record.state == "Evicting" else None
    gate = None if REPLACEMENTS_GATE in record.gates else Update(**naming(record), gates=(REPLACEMENTS_GATE,))
    return Plan(write=write, again_in_s=left_s).sending(release, gate)
