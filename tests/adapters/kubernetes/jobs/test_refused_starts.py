"""A job that cannot be started keeps no quota, and is lost only if it could never start."""

import json
import socket

from tests.adapters.kubernetes.jobs.test_odd_cases import ALLOWED, submit
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import ADMISSION_CHECKS, JOBS, WORKLOADS, Resource, dig
from tidegate.adapters.kubernetes.webhook.configurations import VALIDATING
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ApiError

QUOTAS = Resource("v1", "ResourceQuota", "resourcequotas")
_ADMISSION = "admissionregistration.k8s.io/v1"
POLICIES = Resource(_ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", namespaced=False)
BINDINGS = Resource(_ADMISSION, f"{POLICIES.kind}Binding", "validatingadmissionpolicybindings", namespaced=False)
JOB_WRITES = {"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"], "operations": ["CREATE", "UPDATE"]}


def record(tenant, name):
    return json.loads(tenant.installed.redis.client.hget("{tidegate}:workloads", f"{tenant.name}/{name}") or "{}")


def wait_refusal(tenant, text, **options):
    job = tenant.job_manifest("a", queue=None, **options)

    def is_refused():
        try:
            tenant.plane.request("POST", f"{JOBS.path(tenant.name)}?dryRun=All", job)
        except ApiError as error:
            return text in str(error)

    eventually(is_refused)


def test_a_job_that_a_resource_quota_refuses_is_tried_again_and_holds_no_quota_meanwhile(new_tenant, cli):
    tenant = new_tenant(ALLOWED).queue()
    tenant.job("other", queue="elsewhere")
    full = {"count/jobs.batch": "1"}
    tenant.create({"metadata": {"name": "jobs"}, "spec": {"hard": full}}, QUOTAS)
    tenant.patch(QUOTAS, "jobs", {"status": {"hard": full, "used": full}}, "status")
    wait_refusal(tenant, "exceeded quota")
    tenant.wait_counts(pending=0, admitted=0)
    submit(cli, tenant.job_manifest("a"))
    assert "exceeded quota" in eventually(lambda: dig(record(tenant, "a"), "eviction", "message"))
    tenant.patch(JOBS, "other", {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "main"}}})
    tenant.wait_running("other")
    tenant.delete(QUOTAS, "jobs")
    tenant.finish("other")
    tenant.wait_running("a")


def test_a_job_that_a_policy_keeps_suspended_makes_way_and_starts_later(tenant):
    tenant.queue(cpu=0)
    tenant.job("a")
    tenant.job("b")
    expression = f"object.metadata.namespace != '{tenant.name}' || object.metadata.name != 'a' || object.spec.suspend"
    spec = {
        "matchConstraints": {"resourceRules": [JOB_WRITES]},
        "validations": [{"expression": expression, "message": "no"}],
    }
    named = {"metadata": {"name": tenant.name}}
    tenant.create({**named, "spec": spec}, POLICIES)
    tenant.create({**named, "spec": {"policyName": tenant.name, "validationActions": ["Deny"]}}, BINDINGS)
    wait_refusal(tenant, "denied request")
    tenant.set_quota(1)
    tenant.wait_running("b")
    assert "denied request: no" in tenant.wait_condition("a", "Evicted", reason="StartRefused")["message"]
    tenant.delete(BINDINGS, tenant.name)
    tenant.finish("b")
    tenant.wait_running("a")


def test_jobs_make_way_while_anothers_webhook_is_down_and_start_afterwards(new_tenant, cli):
    tenant, checked = new_tenant(ALLOWED).queue(cpu=0), {"checked": "yes"}
    tenant.job("a", labels=checked)
    tenant.wait_counts(pending=1, admitted=0)
    submit(cli, tenant.job_manifest("in-redis", labels=checked))
    tenant.job("b")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        hook = {
            "name": "policy.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{unanswered.getsockname()[1]}/"},
            "rules": [JOB_WRITES],
            "objectSelector": {"matchLabels": checked},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        tenant.create({"metadata": {"name": tenant.name}, "webhooks": [hook]}, VALIDATING)
        wait_refusal(tenant, "failed calling webhook", labels=checked)
        tenant.set_quota(1)
        tenant.wait_running("b")
        assert "policy.example.com" in tenant.wait_condition("a", "Evicted", reason="StartRefused")["message"]
        tenant.delete(VALIDATING, tenant.name)
    tenant.set_quota(3)
    tenant.wait_running("a", "b", "in-redis")


def test_a_check_that_answers_with_an_invalid_label_frees_the_quota(tenant):
    tenant.create(samples.kueue_object("AdmissionCheck", tenant.name, spec={"controllerName": "example.com/c"}))
    active = {"status": {"conditions": [condition("Active", True, "Active", "", 0)]}}
    tenant.patch(ADMISSION_CHECKS, tenant.name, active, "status")
    tenant.queue(admissionChecksStrategy={"admissionChecks": [{"name": tenant.name}]})
    tenant.job("a")
    tenant.job("b")
    tenant.wait_condition("a", "QuotaReserved")
    [check] = eventually(lambda: tenant.workload("a")["status"].get("admissionChecks"))
    check |= {"state": "Ready", "podSetUpdates": [{"name": "main", "labels": {"zone": "not valid!"}}]}
    tenant.patch(WORKLOADS, tenant.workload_name("a"), {"status": {"admissionChecks": [check]}}, "status")
    tenant.wait_condition("b", "QuotaReserved")
    assert "podSetUpdates[0].labels[zone]" in tenant.wait_condition("a", "Evicted")["message"]


def test_a_job_whose_ttl_passes_while_no_adapter_runs_has_still_succeeded(new_tenant, installed, cli):
    tenant = new_tenant(ALLOWED).queue(cpu=2)
    tenant.wait_counts(pending=0, admitted=0)
    for name in ("brief", "deleted"):
        submit(cli, tenant.job_manifest(name, ttlSecondsAfterFinished=0))
        tenant.wait_pods(name)
    assert installed.adapter.stop() == 0
    try:
        tenant.finish("brief")
        eventually(lambda: true_condition(tenant.get(JOBS, "brief"), "Complete"))
        tenant.delete(JOBS, "brief", "Foreground")  # As the TTL controller does.
        tenant.delete(JOBS, "deleted")
    finally:
        installed.adapter.start()
        installed.wait_until_attached()
    eventually_equal(
        lambda: [record(tenant, each).get("outcome") for each in ("brief", "deleted")], ["Succeeded", "Failed"]
    )
    eventually_equal(lambda: tenant.list(JOBS), [])
