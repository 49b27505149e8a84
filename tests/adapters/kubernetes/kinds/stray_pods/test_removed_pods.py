"""How a pod exits when it is told to stop says nothing about its job. A kubelet's reports are made with its rights."""

import pytest

from tests.adapters.kubernetes.kinds.batch.test_decided_jobs import run_pods, wait_job_condition
from tests.adapters.kubernetes.kinds.batch.test_work_queues import JOB_SETS, PATIENT
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, started, wait_terminating
from tests.support.kubernetes.job_kinds import controlled_by, replica_specs, replicated_job
from tests.support.kubernetes.kinds_tenant import workload_of
from tidegate.adapters.kubernetes.kinds.topology import KUBEFLOW_INDEX
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tools.kubernetes.control_plane import KUBELET_USER, ApiError

FAILS_AT_ONCE = {
    "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}]}
}


def exit_with(tenant, pod, code):
    [container] = tenant.get(PODS, pod)["spec"]["containers"]
    ended = {"name": container["name"], "image": "i", "imageID": "i", "state": {"terminated": {"exitCode": code}}}
    status = {"phase": "Failed" if code else "Succeeded", "containerStatuses": [ended]}
    return tenant.patch(PODS, pod, {"status": status}, "status", user=KUBELET_USER)["status"]["phase"]


def preempt(tenant, pod):
    tenant.job("next", labels=tenant.priority_label(9))
    wait_terminating(tenant, pod)


@pytest.mark.parametrize("own_selector", [False, True])
def test_a_fail_job_rule_spares_a_preempted_job_and_still_applies_to_its_own_failure(tenant, own_selector):
    tenant.queue(cpu=1, preemption=PREEMPTING)
    spec = replicated_job("a", completions=1)["template"]["spec"] | FAILS_AT_ONCE
    spec["template"]["spec"] |= PATIENT
    if own_selector:
        spec |= {"manualSelector": True, "selector": {"matchExpressions": [{"key": "mine", "operator": "Exists"}]}}
        spec["template"]["metadata"] = {"labels": {"mine": "yes", "batch.kubernetes.io/job-name": "job"}}
    tenant.add(JOBS, "job", spec)
    [stopped] = run_pods(tenant, 1)
    preempt(tenant, stopped)
    assert exit_with(tenant, stopped, 143) == "Failed"
    tenant.finish("next")
    [failing] = run_pods(tenant, 1)
    exit_with(tenant, failing, 143)
    wait_job_condition(tenant, "Failed")
    assert failing in tenant.get(JOBS, "job")["status"]["conditions"][-1]["message"]


def test_a_removed_pod_leaves_its_job_only_as_it_ends(tenant):
    """Or its replacement could start beside it. A report that names a version conflicts with our write."""
    tenant.queue(cpu=1)
    tenant.job("job", completions=1, pod=PATIENT, **FAILS_AT_ONCE)
    [pod] = run_pods(tenant, 1)
    tenant.patch(PODS, pod, {"metadata": {"finalizers": None}})
    tenant.delete(PODS, pod)
    before = tenant.get(PODS, pod)["metadata"]
    report = {"metadata": {"resourceVersion": before["resourceVersion"]}, "status": {"phase": "Failed"}}
    with pytest.raises(ApiError, match="modified"):
        tenant.patch(PODS, pod, report, "status", user=KUBELET_USER)
    after = tenant.get(PODS, pod)
    assert (after["status"]["phase"], len(after["metadata"]["labels"])) == ("Failed", len(before["labels"]) - 1)


def test_a_fail_job_rule_spares_a_child_whose_pod_ends_while_the_adapter_is_down(tenant):
    tenant.queue(cpu=2)
    stage = replicated_job("a", completions=1, **FAILS_AT_ONCE)
    stage["template"]["spec"]["template"]["spec"] |= PATIENT
    job_set = started(tenant, "JobSet", {"replicatedJobs": [stage]})
    spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]
    tenant.add(JOBS, "child", spec, queue=None, ownerReferences=controlled_by(job_set))
    tenant.job("plain", pod=PATIENT)
    [stopped], [plain] = run_pods(tenant, 1, "child"), run_pods(tenant, 1, "plain")
    for workload, pod in ((workload_of(job_set), stopped), (tenant.workload_name("plain"), plain)):
        tenant.set_active(workload, False)
        wait_terminating(tenant, pod)
    with tenant.outage():
        assert exit_with(tenant, plain, 143) == "Failed"
        with pytest.raises(ApiError, match="dismissed-pods"):
            exit_with(tenant, stopped, 143)
    exit_with(tenant, stopped, 143)
    tenant.set_active(workload_of(job_set), True)
    tenant.wait_field(JOB_SETS, "job", "spec.suspend", False)
    tenant.patch(JOBS, "child", {"spec": {"suspend": False}})
    tenant.wait_pods("child", 1)


def test_and_a_job_whose_pod_has_no_charge_as_under_kueue(tenant):
    tenant.queue(cpu=1, preemption=PREEMPTING)
    tenant.job("job", completions=1, pod=PATIENT, **FAILS_AT_ONCE)
    [stopped] = run_pods(tenant, 1)
    preempt(tenant, stopped)
    tenant.patch(PODS, stopped, {"metadata": {"annotations": {names.CHARGE: None}}}, "status")
    exit_with(tenant, stopped, 143)
    tenant.finish("next")
    tenant.wait_pods("job", 1)


@pytest.mark.parametrize(
    ("kind", "prefix", "options", "phase"),
    [
        ("PyTorchJob", "pytorch", {"elasticPolicy": {"minReplicas": 1, "maxReplicas": 3}}, "Failed"),
        ("TFJob", "tf", {"enableDynamicWorker": True}, "Failed"),
        ("PyTorchJob", "pytorch", {}, "Succeeded"),
    ],
)
def test_a_removed_worker_of_an_elastic_job_does_not_succeed(tenant, kind, prefix, options, phase):
    tenant.queue(cpu=3)
    job = started(tenant, kind, replica_specs(prefix, Worker=3) | options)
    template = job["spec"][f"{prefix}ReplicaSpecs"]["Worker"]["template"]
    for index in "12":
        labels = template["metadata"]["labels"] | {
            "training.kubeflow.org/replica-type": "worker",
            KUBEFLOW_INDEX: index,
        }
        metadata = template["metadata"] | {"labels": labels, "ownerReferences": controlled_by(job)}
        tenant.add(PODS, f"worker-{index}", template["spec"] | PATIENT, queue=None, **metadata)
        tenant.schedule(f"worker-{index}")
    tenant.delete(PODS, "worker-2")
    assert exit_with(tenant, "worker-2", 0) == phase
    assert exit_with(tenant, "worker-1", 0) == "Succeeded"
