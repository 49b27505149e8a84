"""What would be silently ignored in a submission is refused in the core, with the nearest real name."""

import copy

import pytest

from tests.support.stories.story import Story, manifest, queue
from tidegate.adapters.kubernetes.kube.names import ADAPTER_ANNOTATIONS

OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "x", "uid": "u"}
CONTAINER = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "64"}}}
JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"name": "x", "labels": {"kueue.x-k8s.io/queue-name": "a"}},
    "spec": {"template": {"spec": {"containers": [CONTAINER], "restartPolicy": "Never"}}},
}
POD = "spec.template.spec"


def refusal(data, op="submit", story=None):
    story = story or Story(*queue("a"))
    story.send((op, data), may_fail=True)
    assert story.events[-1].type == "Rejected"
    return story.events[-1].fact.message


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"annotations": {"tidegate/aftr": "y"}}, "annotations[tidegate/aftr]: unknown; did you mean tidegate/after?"),
        ({"annotations": {"tidegate/after_any": "y"}}, "did you mean tidegate/after-any?"),
        ({"annotations": {"tidegate.io/retries": "1"}}, "did you mean tidegate/retries?"),
        ({"annotations": {"Tidegate/after": "y"}}, "did you mean tidegate/after?"),
        ({"annotations": {"tidegate/budget": "cpu=1"}}, "work takes tidegate/after, "),
        ({"labels": {"tidegate/after": "y"}}, "is an annotation, not a label"),
        ({"annotations": {"tidegate/retries": "2"}, "executor": "kubernetes"}, "set spec.backoffLimit"),
    ],
)
def test_an_annotation_that_would_do_nothing(fields, told):
    assert told in refusal({"name": "x", "queue": "a", **fields})


def test_our_own_annotations_and_other_peoples_pass():
    story = Story(*queue("a"))
    story.submit("x", annotations=dict.fromkeys([*ADAPTER_ANNOTATIONS, "tidegate.example.com/cost", "after"], "1"))
    assert story["x"].state == "Admitted"


def test_work_that_exists_keeps_a_misspelt_annotation_and_can_still_be_edited():
    story, old = Story(*queue("a")), {"tidegate/aftr": "y", "tidegate/retries": "2"}
    story.submit("in-cluster", owner=OWNER, executor="kubernetes", annotations=old)
    admission = {"attempt": 1, "clusterQueue": "a", "podSets": []}
    story.send(("adopt", {"name": "x", "queue": "a", "annotations": old, "admission": admission}))
    story.send(("update", {"name": "x", "annotations": old | {"note": "new"}}))
    assert story["x"].annotations["note"] == "new"
    assert "did you mean" in refusal({"name": "x", "annotations": {"tidegate/retry": "1"}}, "update", story)


@pytest.mark.parametrize(
    ("place", "name", "told"),
    [
        ("spec", "paralelism", "spec.paralelism: unknown field; did you mean parallelism?"),
        (f"{POD}.containers.0", "resource", f"{POD}.containers[0].resource: unknown field; did you mean resources?"),
        (f"{POD}.containers.0.resources", "request", "did you mean requests?"),
        (f"{POD}.containers.0.resources", "cpu", "use claims, limits, requests"),
        (f"{POD}.containers.0", "requests", "it belongs in a ResourceRequirements"),
        (POD, "parallelism", "it belongs in a JobSpec"),
        (POD, "nodeSelecter", "did you mean nodeSelector?"),
        ("metadata", "anotations", "did you mean annotations?"),
        ("metadata.labels", "kueue.x-k8s.io/priority-clas", "did you mean priority-class?"),
    ],
)
def test_an_unknown_field_of_a_job(place, name, told):
    job = part = copy.deepcopy(JOB)
    for step in place.split("."):
        part = part[int(step) if step.isdecimal() else step]
    part[name] = "8"
    assert told in refusal(job)


def test_an_unknown_field_in_a_workloads_pod():
    pod_set = {"template": {"spec": {"containers": [{"resource": {}}]}}}
    told = refusal(manifest("Workload", "x", spec={"queueName": "a", "podSets": [pod_set]}))
    assert told == "spec.podSets[0].template.spec.containers[0].resource: unknown field; did you mean resources?"


def test_the_fields_of_later_kubernetes_releases_pass():
    story, job = Story(*queue("a", 64)), copy.deepcopy(JOB)
    job["spec"]["scheduling"] = {}
    job["spec"]["template"]["spec"]["schedulingGroup"] = {"podGroupName": "x"}
    story.send(("submit", job))
    assert [each.state for each in story.state.workloads.values()] == ["Admitted"]
