"""Keeps the record of a pod group whose Pods an eviction has deleted, for the Pods that replace them.

Otherwise the group would lose its place in the queue, and its controller could undo a backoff or a deactivation.
Meanwhile the mirror shows it in a Workload object without owners, which a switch can hand to Kueue.
"""

import contextlib
import time

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.observing.past import past_of
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, naming
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.hand_made import HandMade
from tidegate.adapters.kubernetes.kinds.pods.group import (
    REPLACEMENTS_GATE,
    PodGroup,
    outlives_its_pods,
    shows_an_evicted_group,
)
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, WORKLOADS, dig
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import Release, Submit, Update
from tidegate.engine.protocol.records import Owner, Workload

_KEPT_S = 600


def wait_for_replacements(record: Workload | None, write: Write | None = None) -> Plan | None:
    """For a workload that has no running pods. None if its record is to be dropped."""
    if not (record and outlives_its_pods(record)):
        return None
    is_evicted = record.eviction.reason != "Cancelled" if record.eviction else not record.attempt  # Then by Kueue.
    if not is_evicted or (left_s := record.evicted_at / 1000 + _KEPT_S - time.time()) <= 0:
        return None
    release = Release(**naming(record), attempt=record.attempt) if record.state == "Evicting" else None
    gate = None if REPLACEMENTS_GATE in record.gates else Update(**naming(record), gates=(REPLACEMENTS_GATE,))
    return Plan(write=write, again_in_s=left_s).sending(release, gate)


def is_between_pods(record: Workload | None, job: GenericJob | None) -> bool:
    """Whether it is an evicted group that has none of its old Pods, and not yet all of its new ones."""
    is_kept = record is not None and REPLACEMENTS_GATE in record.gates and outlives_its_pods(record)
    return is_kept and (job is None or (isinstance(job, PodGroup) and (job.deleting or not job.last_note)))


def is_left_by_kueue(observed: Observation) -> bool:
    """Whether it is a group that Kueue has evicted, whose Workload object would go with the last of its old Pods."""
    job, stored = observed.job, observed.stored
    if observed.record or observed.mirrored or observed.hand_made or not (stored and shows_an_evicted_group(stored)):
        return False
    return job is None or (isinstance(job, PodGroup) and not (job.running or job.last_note or job.ending()))


def take_over(cluster: Cluster, observed: Observation) -> Submit | None:
    """The record that such a group would have if the eviction had been ours."""
    stored = observed.stored
    if not (stored and is_left_by_kueue(observed) and cluster.manages_namespace(stored["metadata"]["namespace"])):
        return None
    kept = {
        "owner": Owner(PODS.api_version, PODS.kind, stored["metadata"]["name"], stored["metadata"]["uid"]),
        "gates": (REPLACEMENTS_GATE,),
        "active": dig(stored, "spec", "active", default=True),
        "created_at": observed.place[0],
        "past": past_of(stored, is_adopted=False),
    }
    with contextlib.suppress(InvalidError):
        if request := Request.of(HandMade(cluster, WORKLOADS, stored, observed.key)):
            return Submit(**request.fields() | kept)
    return None
