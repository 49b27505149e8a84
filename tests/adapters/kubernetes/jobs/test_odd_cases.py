"""Jobs and Workloads that the API server accepts, and that must not be lost, misjudged or left without a reason."""

import json

from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS, WORKLOADS
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples

ALLOWED = {"tidegate/allow-submit": "true"}


def submit(cli, manifest):
    return cli.run("submit", "-f", "-", "--executor", "kubernetes", stdin=json.dumps(manifest))


def test_a_job_that_is_deleted_as_it_completes_has_succeeded(new_tenant, installed, cli):
    tenant = new_tenant(ALLOWED).queue()
    tenant.wait_counts(pending=0, admitted=0)
    submit(cli, tenant.job_manifest("brief"))
    tenant.wait_pods("brief")
    installed.redis.client.save()
    installed.redis.kill()  # So that the adapter cannot look in between, as it may not with a TTL of 0.
    try:
        tenant.finish("brief")
        eventually(lambda: true_condition(tenant.get(JOBS, "brief"), "Complete"))
        tenant.delete(JOBS, "brief")
    finally:
        installed.redis.start()
    tenant.wait_counts(pending=0, admitted=0)
    assert cli.run("wait", "brief", "-n", tenant.name, check=False).returncode == 0


def test_a_multikueue_job_kept_in_redis_waits_and_says_so(new_tenant, cli):
    tenant = new_tenant(ALLOWED).queue()
    tenant.wait_counts(pending=0, admitted=0)
    assert "needs MultiKueue" in submit(cli, tenant.job_manifest("a", managedBy=labels.MULTIKUEUE)).stdout
    assert tenant.list(JOBS) == []


def test_a_priority_class_that_could_never_exist_is_named_on_the_workload(tenant):
    tenant.queue().job("a", labels={labels.PRIORITY_CLASS: "High_Priority"})
    eventually(
        lambda: "High_Priority does not exist" in tenant.wait_condition("a", "QuotaReserved", "False")["message"]
    )
    tenant.patch(JOBS, "a", {"metadata": {"labels": tenant.priority_label(1)}})
    tenant.wait_running("a")


def test_a_job_says_that_its_prebuilt_workload_is_missing(tenant):
    tenant.queue().job("a", labels={labels.PREBUILT_WORKLOAD_NAME: "absent"})
    message = f"Its prebuilt Workload {tenant.name}/absent does not exist"
    eventually_equal(lambda: tenant.events("a").get("Suspended"), message)


def test_a_workload_admitted_by_no_queue_does_not_keep_the_adapter_from_starting(tenant, installed):
    tenant.queue()
    spec = {"queueName": QUEUE, "podSets": [{"template": samples.pod_template({"cpu": "2"})}]}
    tenant.create(samples.kueue_object("Workload", "odd", tenant.name, spec=spec))
    assert installed.adapter.stop() == 0
    try:
        admission = {"podSetAssignments": [{"name": "main"}]}
        status = {"admission": admission, "conditions": [condition("Admitted", True, "Admitted", "", 0)]}
        tenant.patch(WORKLOADS, "odd", {"status": status}, "status")
    finally:
        installed.adapter.start()
        installed.wait_until_attached()
    tenant.job("a")
    tenant.wait_running("a")
    tenant.wait_workload_condition("odd", "QuotaReserved", "False")
