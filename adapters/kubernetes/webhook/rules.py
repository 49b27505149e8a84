"""The kinds of job that the configuration turns on, each with its reviewer. The adapter's RBAC follows this too."""

from functools import partial

from tidegate.adapters.kubernetes.kinds.apps.finders import DEPLOYMENTS, STATEFUL_SETS
from tidegate.adapters.kubernetes.kinds.apps.review import review_deployment, review_stateful_set
from tidegate.adapters.kubernetes.kinds.described.built_in import described_kinds
from tidegate.adapters.kubernetes.kinds.described.fields import check_job, holds
from tidegate.adapters.kubernetes.kinds.pods.review import pod_rule
from tidegate.adapters.kubernetes.kinds.registry import POD_FRAMEWORKS
from tidegate.adapters.kubernetes.kinds.review import JobRule, ReviewContext, review_batch_job, review_suspendable
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.config.job_kinds import JobKind

_CORE_RULES = {
    "batch/job": JobRule(JOBS, review_batch_job),
    "deployment": JobRule(DEPLOYMENTS, review_deployment),
    "statefulset": JobRule(STATEFUL_SETS, review_stateful_set),
}


def job_rules(config: Configuration) -> list[JobRule]:
    frameworks = config.integrations.frameworks
    rules = [rule for name, rule in _CORE_RULES.items() if name in frameworks]
    rules += (JobRule(resource, partial(_review_described, kind)) for resource, kind in described_kinds(config).items())
    if not POD_FRAMEWORKS.isdisjoint(frameworks):
        rules.append(pod_rule(config, [rule.resource for rule in rules]))
    return rules


async def _review_described(kind: JobKind, context: ReviewContext, review: Review) -> None:
    if holds(kind.ignore, review.obj) and (review.old is None or holds(kind.ignore, review.old)):
        return
    is_queued = await review_suspendable(context, review, tuple(kind.suspend.split(".")))
    if is_queued and (review.old is None or review.old.get("spec") != review.obj.get("spec")):
        check_job(kind, review.obj)
