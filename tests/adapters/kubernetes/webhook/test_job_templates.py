"""Which Job templates get the replacement policy, and that no edit changes one."""

import copy

from tests.support.kubernetes.job_kinds import CUSTOM, manifest, replicated_job, template
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.adapters.kubernetes.webhook.job_templates import set_replacement_policies

PARTS = [
    manifest(PODS, "pod", template()["spec"]),
    manifest(JOBS, "job", {"template": template()}),
    manifest(CUSTOM["JobSet"], "set", {"replicatedJobs": [replicated_job("a")]}),
]
WRAPPER = manifest(CUSTOM["AppWrapper"], "aw", {"components": [{"template": each} for each in PARTS]})


def reviewed(obj, old=None):
    review = Review(copy.deepcopy(obj), old)
    set_replacement_policies(review)
    return review.obj


def test_the_jobs_of_a_wrapper_and_of_its_job_sets_get_it():
    pod, job, job_set = (each["template"] for each in reviewed(WRAPPER)["spec"]["components"])
    assert pod == PARTS[0]
    jobs = job, job_set["spec"]["replicatedJobs"][0]["template"]
    assert [each["spec"]["podReplacementPolicy"] for each in jobs] == ["Failed", "Failed"]


def test_applying_the_manifest_again_changes_nothing():
    created = reviewed(WRAPPER)
    assert reviewed(WRAPPER, created) == reviewed(created, created) == created
    assert reviewed(WRAPPER, WRAPPER) == WRAPPER  # It was created before it was queued.
