"""An edit that raises the size of a running job is refused, as it would stop the pods that the job has."""

import pytest

from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import started
from tests.adapters.kubernetes.kinds.test_custom_kinds import DESCRIPTIONS
from tests.adapters.kubernetes.kinds.test_shrinking import pod_names, resize, setting
from tests.support.kubernetes import objects
from tests.support.kubernetes.job_kinds import CUSTOM, ray_cluster, replica_specs, replicated_job, template
from tests.support.kubernetes.kinds_tenant import refusal
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.resources import JOBS, Resource
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples

RBAC = "rbac.authorization.k8s.io/v1"
FLOWS = Resource("example.com/v1", "Flow", "flows")


def test_a_job_keeps_its_pods_unless_the_edit_suspends_it(tenant):
    tenant.queue(cpu=4)
    tenant.job("job", parallelism=3, completions=9)
    before = pod_names(tenant, 3)
    message = refusal(resize, tenant, 5)
    assert "set spec.suspend to true in the same edit" in message and labels.ELASTIC_JOB in message
    assert pod_names(tenant, 3) == before
    resize(tenant, 4, suspend=True)
    tenant.wait_used(4)
    assert pod_names(tenant, 4).isdisjoint(before)


@pytest.mark.parametrize(
    ("kind", "spec", "path", "value"),
    [
        ("PyTorchJob", replica_specs("pytorch", Worker=2), "/spec/pytorchReplicaSpecs/Worker/replicas", 3),
        ("JobSet", {"replicatedJobs": [replicated_job("a", 2)]}, "/spec/replicatedJobs/0/replicas", 3),
        ("RayCluster", ray_cluster(small=1), "/spec/workerGroupSpecs/0/minReplicas", 2),
        ("RayCluster", ray_cluster(small=1), "/spec/workerGroupSpecs/0/template", template(2)),
    ],
)
def test_so_does_another_kind(tenant, kind, spec, path, value):
    tenant.queue(cpu=3)
    started(tenant, kind, spec)
    switch = DESCRIPTIONS[kind].suspend
    message = refusal(tenant.patch, CUSTOM[kind], "job", setting(path, value))
    assert f"set {switch} to true in the same edit" in message
    assert (labels.ELASTIC_JOB in message) == (kind == "RayCluster")
    tenant.patch(CUSTOM[kind], "job", setting(path, value) + setting(f"/{switch.replace('.', '/')}", True))
    tenant.wait_used(3)
    tenant.wait_field(CUSTOM[kind], "job", switch, False)


@pytest.mark.parametrize("operated", [JOBS, FLOWS], ids=["its own", "its owner's"])
def test_an_operator_is_not_refused_and_its_edit_suspends_the_job(tenant, operated):
    tenant.queue(cpu=2).let_in("alice")
    job = tenant.job_manifest("job", completions=9)
    owner = {"apiVersion": FLOWS.api_version, "kind": FLOWS.kind, "name": "flow", "uid": "1", "controller": True}
    job["metadata"]["ownerReferences"] = [owner]
    tenant.create(job)
    tenant.wait_pods("job")

    def raise_it(query=""):
        path = JOBS.path(tenant.name, "job") + query
        return tenant.plane.request("PATCH", path, {"spec": {"parallelism": 2}}, user="alice")

    assert "in the same edit" in refusal(raise_it)
    rule = {"apiGroups": [operated.group], "resources": [f"{operated.plural}/status"], "verbs": ["patch"]}
    tenant.create({"metadata": {"name": "operator"}, "rules": [rule]}, Resource(RBAC, "Role", "roles"))
    binding = samples.role_binding("operator", "operator", "alice")
    binding["roleRef"]["kind"] = "Role"
    tenant.create(binding, Resource(RBAC, "RoleBinding", "rolebindings"))
    eventually(lambda: not objects.refusal(raise_it, "?dryRun=All"))
    assert raise_it()["spec"]["suspend"]
    tenant.wait_pods("job", 2)
