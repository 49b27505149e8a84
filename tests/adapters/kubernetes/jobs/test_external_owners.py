"""Children of a kind that another controller queues, in a cluster where every job and Pod is managed."""

import pytest

from tests.support.kubernetes.job_kinds import controlled_by, crd, manifest, template
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import PODS, Resource
from tools.kubernetes import sample_manifests as samples

BUNDLES = Resource("example.org/v1", "Bundle", "bundles")
SETTINGS = {
    "manageJobsWithoutQueueName": True,
    "managedJobsNamespaceSelector": {"matchLabels": {"external-owners": "true"}},
    "integrations": {"frameworks": ["batch/job", "pod"], "externalFrameworks": ["Bundle.v1.example.org"]},
}


@pytest.fixture
def tenant(new_tenant, control_plane):
    control_plane.kubectl("apply", "--server-side", "-f", "-", stdin=crd(BUNDLES))
    control_plane.kubectl("wait", "--for=condition=Established", "crd/bundles.example.org")
    made = new_tenant({"external-owners": "true"})
    yield made
    control_plane.request("DELETE", PODS.path(made.name))


def test_a_child_runs_only_while_its_owners_workload_holds_quota(tenant):
    tenant.queue(cpu=1)
    tenant.let_in("alice")
    owners = {
        name: controlled_by(tenant.create(manifest(BUNDLES, name, {}), BUNDLES)) for name in ("in", "out", "none")
    }
    for name, state in (("in", "True"), ("out", "False")):
        spec = {"queueName": "main", "podSets": [{"count": 1, "template": template()}]}
        workload = samples.kueue_object("Workload", name, tenant.name, spec=spec)
        workload["metadata"]["ownerReferences"] = owners[name]
        tenant.create(workload)
        tenant.wait_workload_condition(name, "QuotaReserved", state)

    def child(name, owner, user="admin"):
        job = tenant.job_manifest(name)
        job["metadata"]["ownerReferences"] = owners[owner]
        return tenant.create(job, user=user)

    for name in owners:
        child(name, name)
    assert child("forged", "in", user="alice")["spec"]["suspend"]
    tenant.wait_running("in")
    tenant.wait_counts(pending=3, admitted=1)  # The Workload `out`, and the Jobs `none` and `forged`.
    assert not marks.gate_names(eventually(lambda: tenant.pods("in"))[0])
    forged = manifest(PODS, "forged", template()["spec"], queue=None, ownerReferences=owners["in"])
    assert marks.gate_names(tenant.create(forged, user="alice"))
