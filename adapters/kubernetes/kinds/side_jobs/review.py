"""What the webhook does to a new side Job."""

from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kinds.side_jobs.sponsors import Sponsors
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tidegate.engine.model.basics.quantity import parse_quantity


def hold_side_job(context: ReviewContext, job: Json) -> None:
    """It waits for the reconciler, which alone knows whether quota is held for it."""
    sponsors = Sponsors(*context)
    if sponsors.of_job(job):
        job["spec"]["suspend"] = True
        if ray_cluster := sponsors.cluster_cleaned_by(job):
            # KubeRay copies the head's labels. With this one it would queue behind the quota that is held for it.
            dig(job, "metadata", "labels", default={}).pop(QUEUE_NAME, None)
            head = dig(ray_cluster, "spec", "headGroupSpec", "template", "spec", "containers", default=())
            for container, model in zip(job["spec"]["template"]["spec"]["containers"], head, strict=False):
                _fit(child(container, "resources"), dig(model, "resources", default={}))
    elif queueing := sponsors.labels_to_queue_with(job):
        job["spec"]["suspend"] = True
        child(job, "metadata", "labels").update(queueing)


def _fit(resources: Json, head: Json) -> None:
    """Where the head asked for less, or for nothing, so does the Job that runs on its quota."""
    had = dig(head, "limits", default={}) | dig(head, "requests", default={})
    for name, amount in list(dig(resources, "requests", default={}).items()):
        if parse_quantity(had.get(name, 0)) < parse_quantity(amount):
            for part in ("requests", "limits"):
                child(resources, part).pop(name, None)
                if (own := dig(head, part, name)) is not None:
                    resources[part][name] = own
