"""The limit on how long a queued job's pods may take to stop, and so on how long a preemptor waits.

It is applied as pods are defined and deleted, because a kubelet may not heed a grace period that is shortened later.
"""

from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.pods.started_pods import max_grace_s
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import key_of
from tidegate.engine.model.basics.errors import InvalidError

_FIELD = "terminationGracePeriodSeconds"


def limit_grace_periods(context: ReviewContext, review: Review) -> None:
    """For a job that is queued. A value that it already had stays, as most kinds cannot change it."""
    limit_s, old = max_grace_s(context.cluster.config), review.old
    before = {path: template["spec"].get(_FIELD) for path, template in pod_templates(old or {})}
    joins_a_queue = old is not None and not (context.scope.asks_to_be_queued(old) or controller_of(old))
    for path, template in pod_templates(review.obj):
        field, seconds = f"{path}spec.{_FIELD}", template["spec"].get(_FIELD)
        if not isinstance(seconds, int) or seconds <= limit_s:
            continue
        if seconds != before.get(path):
            template["spec"][_FIELD] = limit_s
            review.warnings.append(f"{field} was lowered from {seconds} to {limit_s}: {_reason(limit_s)}")
        elif joins_a_queue:
            raise InvalidError(field, _reason(limit_s))


async def refuse_long_deletion(context: ReviewContext, review: Review) -> None:
    """For the deletion or eviction of any pod with a grace period of its own, which is over the limit."""
    if review.obj.get("kind") == "Pod" or context.scope.pods.workload_of(key_of(review.obj)):
        raise InvalidError("gracePeriodSeconds", _reason(max_grace_s(context.cluster.config)))


def _reason(limit_s: int) -> str:
    return f"a queued pod may take at most {limit_s} s to stop (tidegate.kubernetes.maxGracePeriod)"
