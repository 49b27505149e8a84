"""A TrainJob's pods come from its runtime, until its JobSet exists."""

import pytest

from tests.support.kubernetes.job_kinds import CUSTOM, conditions, controlled_by, manifest, replicated_job
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kinds.rendered.runtimes import job_set_spec
from tidegate.adapters.kubernetes.kinds.rendered.train_job import CLUSTER_RUNTIMES, JOB_SETS, RUNTIMES, TRAIN_JOBS
from tidegate.adapters.kubernetes.kube.resources import dig
from tidegate.adapters.kubernetes.webhook.registrar import CRDS
from tidegate.engine.model.basics import labels

OWN, SPOT = ({"key": key, "operator": "Exists"} for key in ("own", "spot"))


def stage(name, step=None, replicas=1):
    made = replicated_job(name, replicas)
    made["template"]["metadata"] = {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": step} if step else {}}
    pod = made["template"]["spec"]["template"]["spec"]
    pod["containers"][0]["name"], pod["tolerations"] = "node", [OWN]
    return made


def runtime(*stages, **policy):
    return {"mlPolicy": policy or None, "template": {"spec": {"replicatedJobs": list(stages)}}}


MPI = stage("launcher", "trainer"), stage("node")
BIG = {"numNodes": 4, "resourcesPerNode": {"requests": {"cpu": 0.5}}}


@pytest.mark.parametrize(
    ("spec", "trainer", "expected"),
    [
        (runtime(stage("node", "trainer", replicas=5), numNodes=3), {}, [(3, "1")]),
        (runtime(stage("data", "dataset-initializer", 2), stage("node", "trainer")), BIG, [(1, "1"), (4, "500m")]),
        (runtime(stage("other", replicas=2), numNodes=3), BIG, [(2, "1")]),
        (runtime(*MPI, numNodes=1, mpi={}), BIG, [(1, "500m"), (4, "1")]),
        (runtime(*MPI, numNodes=1, mpi={"runLauncherAsNode": True}), BIG, [(1, "500m"), (3, "500m")]),
    ],
)
def test_the_pods_are_those_that_trainer_makes(spec, trainer, expected):
    stages = job_set_spec({"spec": {"trainer": trainer}}, {"spec": spec}, None)["replicatedJobs"]
    jobs = [(each["replicas"], each["template"]["spec"]) for each in stages]
    cpus = [job["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] for _, job in jobs]
    assert [(n * job["parallelism"], cpu) for (n, job), cpu in zip(jobs, cpus, strict=True)] == expected


@pytest.fixture
def strict_trainer(tenant):
    """What Trainer's webhook demands, as a rule of the schema."""
    rule = "!self.suspend ? self.runtimePatches == oldSelf.runtimePatches : true"
    item = {"type": "object", "properties": {"manager": {"type": "string"}}}
    pods = {"type": "array", "maxItems": 9, "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for field in ("replicatedJobs", "spec", "template"):
        pods = {"type": "object", "properties": {field: pods}}
    item["properties"]["trainingRuntimeSpec"] = pods
    fields = {"suspend": {"type": "boolean"}, "runtimePatches": {"type": "array", "maxItems": 16, "items": item}}
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": fields}
    path, name = "/spec/versions/0/schema/openAPIV3Schema/properties", "trainjobs.trainer.kubeflow.org"
    value = {"spec": spec | {"x-kubernetes-validations": [{"rule": rule}]}}
    tenant.patch(CRDS, name, [{"op": "add", "path": path, "value": value}])
    yield
    tenant.patch(CRDS, name, [{"op": "remove", "path": path}])


def test_it_waits_for_its_runtime_and_starts_through_a_patch_that_keeps_the_runtimes_tolerations(
    tenant, strict_trainer
):
    tenant.queue(cpu=2, flavor_spec={"nodeLabels": {"pool": "spot"}, "tolerations": [SPOT]})
    created = tenant.add(TRAIN_JOBS, "train", {"runtimeRef": {"name": tenant.name}, "trainer": {"numNodes": 2}})
    assert [each["manager"] for each in created["spec"]["runtimePatches"]] == ["kueue.x-k8s.io/manager"]
    tenant.wait_event("Invalid", "does not exist")
    tenant.create(manifest(CLUSTER_RUNTIMES, tenant.name, runtime(stage("node", "trainer")), None), CLUSTER_RUNTIMES)
    tenant.wait_field(TRAIN_JOBS, "train", "spec.suspend", False)
    [patch] = tenant.get(TRAIN_JOBS, "train")["spec"]["runtimePatches"]
    pod = patch["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    assert pod["spec"] == {"nodeSelector": {"pool": "spot"}, "tolerations": [OWN, SPOT]}
    assert pod["metadata"]["labels"][labels.POD_SET] == "node"

    def report(**counts):
        tenant.patch(TRAIN_JOBS, "train", {"status": {"jobsStatus": [{"name": "node", **counts}]}}, "status")

    report(active=1, ready=1)
    tenant.wait_workload_condition(workload_of(created), "PodsReady")
    tenant.set_active(workload_of(created), False)
    tenant.wait_field(TRAIN_JOBS, "train", "spec.suspend", True)
    tenant.wait_used(2)
    report(active=0)
    tenant.wait_used(0)
    assert tenant.get(TRAIN_JOBS, "train")["spec"] == created["spec"]
    tenant.patch(TRAIN_JOBS, "train", {"status": conditions("Complete")}, "status")
    tenant.wait_workload_condition(workload_of(created), "Finished", reason="Succeeded")


def test_its_job_set_decides_its_size_whatever_becomes_of_the_runtime(tenant):
    tenant.queue(cpu=0)
    given = tenant.add(RUNTIMES, "own", runtime(stage("node", "trainer"), numNodes=1), queue=None)
    created = tenant.add(TRAIN_JOBS, "train", {"runtimeRef": {"name": "own", "kind": RUNTIMES.kind}})
    assert tenant.wait_pod_sets(workload_of(created)) == [("node", 1)]
    made = job_set_spec({"spec": {"trainer": {"numNodes": 2}}}, given, None) | {"suspend": True}
    tenant.add(JOB_SETS, "train", made, queue=None, ownerReferences=controlled_by(created))
    eventually_equal(lambda: tenant.wait_pod_sets(workload_of(created)), [("node", 2)])
    tenant.set_quota(3)
    tenant.wait_field(TRAIN_JOBS, "train", "spec.suspend", False)
    started = dig(tenant.get(TRAIN_JOBS, "train"), "metadata", "generation")

    tenant.patch(RUNTIMES, "own", {"spec": {"mlPolicy": {"numNodes": 9}}})
    tenant.add(CUSTOM["TrainJob"], "later", created["spec"])
    tenant.wait_counts(pending=1, admitted=1)
    tenant.delete(RUNTIMES, "own")
    tenant.wait_counts(pending=0, admitted=1)
    assert dig(tenant.get(TRAIN_JOBS, "train"), "metadata", "generation") == started


def test_its_immutable_fields_are_stored_as_trainer_will_write_them_at_a_start(tenant):
    def spec(cpu, gpus, memory, disk, **divisor):
        resources = {
            "requests": {"cpu": cpu, "memory": memory},
            "limits": {"a.io/gpu": gpus, "ephemeral-storage": disk},
        }
        env = [{"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", **divisor}}}]
        trainer = {"numNodes": 2, "resourcesPerNode": resources, "env": env}
        return {"trainer": trainer, "initializer": {"model": {"env": env}}}

    written, canonical = spec("0.5", 8, "1.5Gi", "4000M"), spec("500m", "8", "1536Mi", "4G", divisor="0")
    created = tenant.add(TRAIN_JOBS, "train", {"runtimeRef": {"name": "absent"}, **written})
    assert {field: created["spec"][field] for field in written} == canonical
    assert tenant.patch(TRAIN_JOBS, "train", {"spec": written})["spec"] == created["spec"]  # As `kubectl apply` does.
