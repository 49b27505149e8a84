"""Pods that a running job has let go of and replaced, as a Job does with one that its selector no longer matches.

The webhook refuses the selectors that allow it. This holds the line for those that it has not seen.
"""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import Tie, tie_of
from tidegate.adapters.kubernetes.jobs.stray_pods.overdue_pods import is_going, prompt_deletion
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together


def remove_loose_pods(scope: JobScope, job: GenericJob, held: Mapping[str, int], plan: Plan) -> None:
    """`held` is how many pods each pod set has quota for."""
    if plan.write or not (isinstance(job, SuspendableJob) and job.adoptable and scope.pods.may_have_loose(job.key)):
        return
    if job.deleting or job.ending():
        return
    ties = [(pod, tie_of(scope, pod, job.owner)) for pod in scope.pods.live(job.key) if not is_going(pod)]
    counts, surplus = Counter(pod.pod_set for pod, tie in ties if tie is not Tie.COPY), []
    for pod, tie in ties:
        if tie is Tie.LOOSE and pod.has_generated_name and counts[pod.pod_set] > held.get(pod.pod_set, 0):
            counts[pod.pod_set] -= 1
            surplus.append(pod)
    if removal := together(prompt_deletion(job.cluster.api, pod) for pod in surplus):
        plan.write = partial(_unless_deleted, job, removal)
        listed = ", ".join(pod.name for pod in surplus[:10])
        plan.notice = Notice("ExcessPodDeleted", f"It has let go of these pods, and replaced them: {listed}", "Warning")


async def _unless_deleted(job: GenericJob, removal: Write) -> None:
    """Pods that a deletion has orphaned may be seen before that deletion is."""
    live = await job.cluster.api.get(job.resource, job.metadata.namespace, job.metadata.name)
    if live and "deletionTimestamp" not in live["metadata"]:
        await removal()
