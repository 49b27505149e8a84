"""Gives a queued job's Job templates the policy that its Jobs need, so that those can be made while we are down."""

from collections.abc import Iterator

from tidegate.adapters.kubernetes.kinds.batch.job import replace_only_ended_pods
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import APP_WRAPPERS
from tidegate.adapters.kubernetes.kinds.rendered.train_job import JOB_SETS
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, dig

_TEMPLATE_LISTS = {JOB_SETS.kind: "replicatedJobs", APP_WRAPPERS.kind: "components"}


def set_replacement_policies(review: Review) -> None:
    """Operators let no template change, so an edit only keeps the policy where it was."""
    before = [each["spec"].get("podReplacementPolicy") for each in _job_templates(review.old or {})]
    for index, template in enumerate(_job_templates(review.obj)):
        if review.old is None or before[index : index + 1] == ["Failed"]:
            replace_only_ended_pods(template)


def _job_templates(obj: Json) -> Iterator[Json]:
    kind = str(obj.get("kind"))
    for entry in dig(obj, "spec", _TEMPLATE_LISTS[kind], default=()) if kind in _TEMPLATE_LISTS else ():
        template = dig(entry, "template", default={})
        is_a_job = kind == JOB_SETS.kind or (template.get("apiVersion"), template.get("kind")) == JOBS[:2]
        if is_a_job and isinstance(template.get("spec"), dict):
            yield template
        else:
            yield from _job_templates(template)
