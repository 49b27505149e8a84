"""Reviews what comes with a job's signed charge. A copy loses it, so a pod that has it can be taken for the job's.

The adapter may not read every kind of controller, so it could not tell the two apart afterwards.
"""

from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import descends_from, has_stopped, maker_named
from tidegate.adapters.kubernetes.kinds.base import JobFinder
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.started_pods import controller_named_in
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.records import Owner, workload_key


async def review_marks(context: ReviewContext, review: Review) -> None:
    """For a new Pod, or for an object that makes Pods and has no controller."""
    for _, template in pod_templates(review.obj):
        namespace = review.obj["metadata"]["namespace"]
        name = dig(template, "metadata", "annotations", labels.WORKLOAD, default="")
        charge = Charge.on(template, workload_key(namespace, name), context.cluster.signer)
        finder = charge and context.scope.finder_for(charge.owner.api_version, charge.owner.kind)
        if not (charge and finder):
            continue
        job = f"the {charge.owner.kind} {charge.owner.name}"
        if (controller := controller_named_in(review.obj["metadata"])) is None:
            if not await _is_by_its_operator(context, review, finder, charge.owner):
                for key in (labels.WORKLOAD, names.CHARGE):
                    del template["metadata"]["annotations"][key]
                review.warnings.append(f"the annotations {labels.WORKLOAD} and {names.CHARGE} of {job} were dropped")
        elif descends_from(context.scope, namespace, controller, charge.owner) and not await _runs(
            context, finder, namespace, charge.owner
        ):
            problem = f"it would run on the quota of {job}, which has stopped"
            advice = "if it is no part of that, take the annotation out of its template"
            raise InvalidError(f"metadata.annotations[{names.CHARGE}]", f"{problem}: {advice}")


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
