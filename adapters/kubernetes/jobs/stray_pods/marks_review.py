"""Reviews what comes with a job's marks. A copy loses them, so a pod that has them can be taken for the job's.

The adapter may not read every kind of controller, so it could not tell the two apart afterwards.
"""

from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import descends_from, has_stopped, maker_named
from tidegate.adapters.kubernetes.jobs.stray_pods.unsigned_marks import is_copy, job_named_by
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.started_pods import controller_named_in
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.records import Owner, workload_key


async def review_marks(context: ReviewContext, review: Review) -> None:
    """For a new Pod, or for an object that makes Pods and has no controller."""
    namespace, controller = review.obj["metadata"]["namespace"], controller_named_in(review.obj["metadata"])
    for _, template in pod_templates(review.obj):
        name = dig(template, "metadata", "annotations", labels.WORKLOAD, default="")
        charge = Charge.on(template, workload_key(namespace, name), context.cluster.signer)
        job = charge.owner if charge else await _job_without_charge(context, namespace, template)
        finder = job and context.scope.finder_for(job.api_version, job.kind)
        if not (job and finder):
            continue
        if controller is None:
            if not await _is_by_its_operator(context, review, finder, job):
                _drop_marks(review, template, job)
        elif not descends_from(context.scope, namespace, controller, job):
            continue
        elif not charge and await is_copy(context.cluster.api, review.obj, job):
            _drop_marks(review, template, job)
        elif not await _runs(context, finder, namespace, job):
            problem = f"it would run on the quota of the {job.kind} {job.name}, which has stopped"
            advice = "if it is no part of that, take the annotation out of its template"
            raise InvalidError(f"metadata.annotations[{labels.WORKLOAD}]", f"{problem}: {advice}")


async def _job_without_charge(context: ReviewContext, namespace: str, template: Json) -> Owner | None:
    """Not one that finished under Kueue, which lets its pods run on, nor one whose pods may be orphans."""
    await context.cluster.wait_until_synced()
    job = job_named_by(context.scope, namespace, template["metadata"])
    return job.owner if job and not job.deleting and (job.note or not job.ending()) else None


def _drop_marks(review: Review, template: Json, job: Owner) -> None:
    annotations = template["metadata"]["annotations"]
    dropped = [key for key in (labels.WORKLOAD, names.CHARGE) if annotations.pop(key, None) is not None]
    review.warnings.append(f"dropped from the annotations, as marks of the {job.kind} {job.name}: {', '.join(dropped)}")


async def _is_by_its_operator(context: ReviewContext, review: Review, finder: JobFinder, job: Owner) -> bool:
    """An administrator has an operator's rights, so a person must at least name the job as an owner."""
    is_owned = any(each["uid"] == job.uid for each in review.obj["metadata"].get("ownerReferences", ()))
    if not (is_owned or review.user.get("username", "").startswith("system:")):
        return False
    return await ChildReview(*context, review).may_write_status(finder.resource, job.name, "update")


async def _runs(context: ReviewContext, finder: JobFinder, namespace: str, job: Owner) -> bool:
    """A pod can follow the start so closely that the informer has not seen that."""
    if (cached := maker_named(context.scope, namespace, job)) and not has_stopped(cached):
        return True
    live = await context.cluster.api.get(finder.resource, namespace, job.name)
    return live is not None and live["metadata"]["uid"] == job.uid and not has_stopped(finder.job_of(live))
