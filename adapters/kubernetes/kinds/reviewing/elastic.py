"""What the webhook does about the annotation that makes a job elastic."""

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.elasticity import (
    ELASTIC_GATE,
    add_elastic_gate,
    asks_to_be_elastic,
    has_elastic_gate,
)
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError

ELASTIC_FIELD = f"metadata.annotations[{labels.ELASTIC_JOB}]"


def _job_that_can_be_elastic(scope: JobScope, obj: Json) -> GenericJob | None:
    finder = scope.finder_for(obj["apiVersion"], obj["kind"])
    metadata = {"uid": "", **obj["metadata"], "name": obj["metadata"].get("name") or "new"}
    job = finder.job_of({**obj, "metadata": metadata}) if finder else None
    return job if job and job.can_be_elastic else None


def review_elasticity(scope: JobScope, review: Review) -> None:
    """For a job of any kind. An elastic one gets the gate in its pod templates, and keeps it through every edit."""
    obj, old = review.obj, review.old
    if old is not None and asks_to_be_elastic(old) != asks_to_be_elastic(obj):
        raise InvalidError(ELASTIC_FIELD, "cannot be changed")
    if not asks_to_be_elastic(obj):
        return
    if (job := _job_that_can_be_elastic(scope, obj)) is None:
        if old is None:
            raise InvalidError(ELASTIC_FIELD, f"a {obj['kind']} cannot be elastic")
        return
    if any(dig(obj, "metadata", part, labels.PREBUILT_WORKLOAD_NAME) for part in ("labels", "annotations")):
        raise InvalidError(ELASTIC_FIELD, "cannot be used with a prebuilt Workload")
    if old is None or any(map(has_elastic_gate, job.gated_templates(old).values())):
        for template in job.gated_templates(obj).values():
            add_elastic_gate(template)


async def refuse_release_of_pod(review: Review) -> None:
    """The registration sends only the edits that would let an elastic job's pod run without being counted."""
    problem = f"only Tidegate may remove the gate {ELASTIC_GATE}, or change the marks by which it counts the pod"
    raise InvalidError("", f"the pod is part of an elastic job: {problem}")


def runs_elastically(scope: JobScope, obj: Json | None) -> bool:
    """Whether its pods wait for quota by themselves, so that it need not be stopped when their number changes."""
    job = _job_that_can_be_elastic(scope, obj) if obj and asks_to_be_elastic(obj) else None
    return job is not None and job.is_elastic
