"""Our own labels and annotations, and the name that Kueue gives a job's Workload."""

import hashlib
from functools import lru_cache

from tidegate.adapters.kubernetes.kube.resources import Resource
from tidegate.engine.model.basics.labels import STOPPING
from tidegate.engine.protocol.executors import Executor

EXECUTOR: Executor = "kubernetes"
PREFIX = "tidegate/"

# Annotations on a job.
ADMISSION = "tidegate/admission"  # The admission under which it runs, and how to undo the start.
CHARGE = "tidegate/charge"  # On a job's pods: what each is charged.
CREATED_FOR = "tidegate/created-for"  # The uid of the workload for which the adapter created it.
CREATION_SIGNATURE = "tidegate/creation-signature"
ENDED = "tidegate/ended"  # On a job whose workload ended first, as by a cancel, so that it never queues again.
EVICTED = "tidegate/evicted"  # On a job: its last eviction, so that a late start under that admission fails.
EXCESS = "tidegate/excess"  # On a pod: the devices that it was refused, as they are beyond its quota.
LARGER_PODS = "tidegate/larger-pods"  # On a job: what its pods request, where that is more than their template.
LAST_SIZE = "tidegate/last-size"  # On an elastic job that was stopped while it wanted more: the counts that it had.
MIRRORED = "tidegate/mirrored"  # On a Workload: what the adapter last wrote, to tell an edit from its own lag.
PARENTS_MET = "tidegate/parents-met"  # On a job: those of its parents that have ended as it needs.
PLACE = "tidegate/place"  # On a Workload: its place in the queue, as `tidegate switch` found it.
QUEUED_AS = "tidegate/queued-as"  # On a replica: its workload's uid. On a set that adopted orphans: their first set's.
REMINDED = "tidegate/reminded"  # On a job: when its operator was last woken to replace a child.
WORKERS = "tidegate/workers"  # On a Job without completions: how many of its pods had had a node at its suspension.
ALLOW_SUBMIT = "tidegate/allow-submit"  # A namespace label: Redis clients may have Jobs created there.
QUEUED_CLAIM = "tidegate/queued"  # A label on a ResourceClaim: its pod is queued.
REPLACEMENT_POLICY = "tidegate/replacement-policy"  # A label on a Job: the `podReplacementPolicy` that it came with.
SEAT = "tidegate/seat"  # A label on a Pod, and its scheduling gate until its job's quota has room for it.

OUTCOME_FINALIZER = "tidegate/outcome"  # On a job whose end somebody waits for.

# Annotations on the engine's record. It gets `ENDED` if its job must go before its pods have stopped.
PODS_DIGEST = "tidegate/pods"
JOB_UID = "tidegate/job-uid"

# Only the adapter writes these. The webhook guards them, and none is copied from a job to its record or from a
# submitted manifest to its Job. Those that could take quota or another's name count only if they are signed.
ADAPTER_ANNOTATIONS = (
    ADMISSION,
    CHARGE,
    CREATED_FOR,
    CREATION_SIGNATURE,
    ENDED,
    EVICTED,
    EXCESS,
    STOPPING,
    LARGER_PODS,
    LAST_SIZE,
    MIRRORED,
    PARENTS_MET,
    PLACE,
    QUEUED_AS,
    REMINDED,
    WORKERS,
    PODS_DIGEST,
    JOB_UID,
)


@lru_cache(maxsize=256)  # asked for the old and the new version of each change
def workload_name(resource: Resource, name: str, uid: str) -> str:
    identity = "\n".join((resource.kind, resource.group, name, uid))
    digest = hashlib.sha1(identity.encode(), usedforsecurity=False).hexdigest()
    prefix = f"{resource.kind.lower()}-{name}"[:247].rstrip(".")
    return f"{prefix}-{digest[:5]}"
