"""What the descriptions read from an object, and which descriptions a configuration may give."""

from types import SimpleNamespace

import pytest

from tests.support.kubernetes.job_kinds import conditions, ray_cluster, ray_job, replica_specs, replicated_job, template
from tidegate.adapters.kubernetes.jobs.request import Request
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.job import DescribedJob
from tidegate.adapters.kubernetes.kinds.registry import (
    INTEGRATIONS,
    check_frameworks,
    enabled_integrations,
)
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.model.config.job_kinds import check_job_kinds
from tidegate.engine.model.files import FileError

KINDS = {each.kind: each for each in BUILT_IN.values()}
RENDER = {
    "apiVersion": "example.com/v1",
    "kind": "Render",
    "plural": "renders",
    "podSets": [{"template": "spec.template"}],
    "active": "status.active",
    "ready": "status.ready",
}


def job(kind, spec, status=None):
    cluster = SimpleNamespace(signer=Signer(), config=parse_configuration({}))
    return DescribedJob(KINDS[kind], cluster, None, {"metadata": {}, "spec": spec, "status": status}, "")


def configured(*descriptions, **settings):
    return parse_configuration({"tidegate": {"kubernetes": {"jobKinds": list(descriptions)}}, **settings})


def test_a_registration_is_all_that_makes_a_framework_known(monkeypatch):
    config = configured(integrations={"frameworks": ["trainer.kubeflow.org/trainjob", "example.com/render"]})
    with pytest.raises(FileError, match=r"config.yaml.*integrations.frameworks\[1\].*not one of batch/job"):
        check_frameworks(config, "config.yaml")
    monkeypatch.setitem(INTEGRATIONS, "example.com/render", INTEGRATIONS["batch/job"])
    check_frameworks(config, "config.yaml")


def test_the_built_in_descriptions_are_valid():
    check_job_kinds(tuple(BUILT_IN.values()), "built in")


JOB_SET = {
    "replicatedJobs": [
        replicated_job("Wide", 2, parallelism=4, completions=3),
        replicated_job("endless", None, parallelism=2),
        replicated_job("serial", 3, completions=5),
        replicated_job("none", 0),
    ]
}
MULTI_HOST = ray_cluster(tpu=3, plain=None)
MULTI_HOST["workerGroupSpecs"][0]["numOfHosts"] = 4
BOUNDED = ray_cluster(least=0, most=9, off=2)
for group, bound in zip(
    BOUNDED["workerGroupSpecs"], ({"minReplicas": 5}, {"maxReplicas": 3}, {"suspend": True}), strict=True
):
    group |= bound
HEAD_AND_WORKERS = [("head", 1, 1000), ("small", 2, 1000)]


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("JobSet", JOB_SET, [("wide", 6, 1000), ("endless", 2, 1000), ("serial", 3, 1000), ("none", 0, 1000)]),
        ("TFJob", replica_specs("tf", Worker=2, PS=None), [("ps", 1, 1000), ("worker", 2, 1000)]),
        ("RayCluster", MULTI_HOST, [("head", 1, 1000), ("tpu", 12, 1000), ("plain", 0, 1000)]),
        ("RayCluster", BOUNDED, [("head", 1, 1000), ("least", 5, 1000), ("most", 3, 1000), ("off", 0, 1000)]),
        ("RayJob", ray_job(), [*HEAD_AND_WORKERS, ("submitter", 1, 500)]),
        ("RayJob", ray_job(submitterPodTemplate=template(2)), [*HEAD_AND_WORKERS, ("submitter", 1, 2000)]),
        ("RayJob", ray_job(submissionMode="HTTPMode"), HEAD_AND_WORKERS),
        ("RayJob", ray_job(submissionMode="SidecarMode"), [("head", 1, 1500), ("small", 2, 1000)]),
    ],
)
def test_pod_sets(kind, spec, expected):
    size = Request.of(job(kind, spec)).size()
    assert [(name, count, requests["cpu"]) for name, count, requests in size] == expected


def test_the_run_policy_names_the_priority_class():
    spec = replica_specs("mpi", Launcher=1) | {"runPolicy": {"schedulingPolicy": {"priorityClass": "urgent"}}}
    assert job("MPIJob", spec).pod_sets()[0]["template"]["spec"]["priorityClassName"] == "urgent"


def replicated_status(**counts):
    return {"replicatedJobsStatus": [{"name": "Wide", **counts}, {"name": "serial", "active": 0}]}


@pytest.mark.parametrize(
    ("kind", "status", "active", "ready", "outcome"),
    [
        *((kind, None, False, False, None) for kind in KINDS),
        ("JobSet", replicated_status(active=0), False, False, None),
        ("JobSet", replicated_status(active=1, ready=5), True, False, None),
        ("JobSet", replicated_status(active=4, ready=4, succeeded=2), True, True, None),
        ("JobSet", conditions("Failed"), False, False, "Failed"),
        ("TFJob", {"replicaStatuses": {"PS": {}, "Worker": {"active": 1}}, **conditions("Running")}, True, True, None),
        ("TFJob", {"conditions": [{"type": "Succeeded", "status": "False"}]}, False, False, None),
        ("RayCluster", {"state": "ready"}, True, True, None),
        ("RayJob", {"jobDeploymentStatus": "Suspending"}, True, False, None),
        ("RayJob", {"jobDeploymentStatus": "Suspended"}, False, False, None),
        ("RayJob", {"jobDeploymentStatus": "Running", "jobStatus": "SUCCEEDED"}, True, False, None),
        ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}, True, False, "Succeeded"),
        ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "FAILED"}, True, False, "Failed"),
    ],
)
def test_progress(kind, status, active, ready, outcome):
    found = job(kind, JOB_SET, status)
    assert (found.active, found.ready, found.ending() and found.ending().outcome) == (active, ready, outcome)


def test_an_mpi_job_whose_worker_was_evicted_runs_until_its_launcher_ends():
    spec = replica_specs("mpi", Launcher=None, Worker=2)
    evicted = {"conditions": [{"type": "Failed", "status": "True", "reason": "MPIJobEvicted"}]}
    for workers in (1, 2):
        counts = {"replicaStatuses": {"Launcher": {"active": 1}, "Worker": {"active": workers}}}
        found = job("MPIJob", spec, evicted | counts)
        assert (found.ending(), found.ready) == (None, workers == 2)
    for ended in (evicted | {"completionTime": "2026-01-01T00:00:00Z"}, conditions("Failed")):
        assert job("MPIJob", spec, ended).ending().outcome == "Failed"


def test_succeeded_replicas_are_reclaimable():
    assert job("JobSet", JOB_SET, replicated_status(succeeded=1)).reclaimable() == {"wide": 3}
    assert job("JobSet", JOB_SET, replicated_status(succeeded=9)).reclaimable() == {"wide": 6}
    assert job("JobSet", JOB_SET, replicated_status(succeeded=0)).reclaimable() == {}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"maxRestarts": 0, "rules": [{"action": "FailJobSet"}]}, {"wide": 3}),
        ({"maxRestarts": 1}, {}),
        ({"rules": [{"action": "RestartJobSetAndIgnoreMaxRestarts"}]}, {}),
    ],
)
def test_replicas_that_a_restart_would_run_again_are_not_reclaimable(policy, expected):
    assert job("JobSet", JOB_SET | {"failurePolicy": policy}, replicated_status(succeeded=1)).reclaimable() == expected


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("JobSet", {}, "spec: has 0 kinds of pod"),
        ("JobSet", {"replicatedJobs": [{"name": "a"}]}, "spec.replicatedJobs[0].template.spec.template.spec: required"),
        ("JobSet", {"replicatedJobs": [replicated_job("a", "two")]}, "replicas is 'two', which is not a number"),
        ("JobSet", {"replicatedJobs": [replicated_job("a", -1)]}, "replicas is -1, which is not a number"),
        ("JobSet", {"replicatedJobs": [replicated_job("a", parallelism="x", completions=1)]}, "of the wrong type"),
        ("JobSet", {"replicatedJobs": [replicated_job("a", 2**20, parallelism=2**20)]}, "has more than"),
        ("JobSet", {"replicatedJobs": [replicated_job("a_b")]}, "spec.replicatedJobs[0]: 'a_b'"),
        ("PyTorchJob", replica_specs("pytorch", Master=1, worker=9), "only the roles Master, Worker"),
        ("RayCluster", ray_cluster(head=1), "spec.workerGroupSpecs[0]: the name 'head' is taken"),
        ("RayCluster", ray_cluster(**{f"g{n}": 1 for n in range(18)}), "has 19 kinds of pod"),
        (
            "RayCluster",
            {"headGroupSpec": {"template": template("lots")}},
            "spec.headGroupSpec.template.spec.containers",
        ),
        (
            "RayCluster",
            ray_cluster() | {"enableInTreeAutoscaling": True},
            "spec.enableInTreeAutoscaling: must be false",
        ),
        ("RayJob", ray_job(shutdownAfterJobFinishes=False), "spec.shutdownAfterJobFinishes: must be true"),
    ],
)
def test_a_job_that_cannot_be_counted_names_the_field(kind, spec, message):
    with pytest.raises(InvalidError) as raised:
        job(kind, spec).pod_sets()
    assert message in str(raised.value)


def test_a_users_description_replaces_the_built_in_one():
    newer = RENDER | {"apiVersion": "ray.io/v2", "kind": "RayJob", "plural": "rayjobs"}
    config = configured(newer, integrations={"frameworks": ["ray.io/rayjob", "ray.io/raycluster"]})
    enabled = sorted(each.resource[:2] for each in enabled_integrations(config))
    assert enabled == [("ray.io/v1", "RayCluster"), ("ray.io/v2", "RayJob")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"active": "status.["}, "[1].active: 'status.[' is not a JMESPath expression"),
        ({"active": "(" * 1000}, "is not a JMESPath expression"),
        ({"failed": "summ(status.x)"}, "[1].failed: 'summ(status.x)' calls the unknown function summ"),
        ({"ready": "min(a, b)"}, "gives min the wrong number of arguments"),
        ({"podSets": [{"template": "spec.t", "replicas": "a b"}]}, "[1].podSets[0].replicas"),
        ({"podSets": [{"replicas": "spec.size"}]}, "[1].podSets[0].template: required"),
        ({"suspend": "status.paused"}, "[1].suspend: must be a path such as spec.suspend"),
        ({"apiVersion": "batch/v1"}, "[1].apiVersion: must be a CRD's group/version"),
        ({"apiVersion": "kueue.x-k8s.io/v1beta2"}, "are not jobs"),
        ({"suceeded": "a"}, "did you mean succeeded?"),
        ({"kind": "Other"}, "[1].kind: 'Other.example.com' is given twice"),
    ],
)
def test_a_bad_description_names_the_field(change, message):
    with pytest.raises(InvalidError, match=r"^tidegate\.kubernetes\.jobKinds") as raised:
        configured(RENDER | {"kind": "Other", "plural": "others"}, RENDER | change)
    assert message in str(raised.value)
