"""The adapter under a configuration that is far from the default."""

from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import JOBS, NAMESPACES, WORKLOADS
from tidegate.engine.model.basics import labels

MANAGED = {"batch": "managed"}
SETTINGS = {
    "manageJobsWithoutQueueName": True,
    "managedJobsNamespaceSelector": {"matchLabels": MANAGED},
    "waitForPodsReady": {"timeout": "1h", "recoveryTimeout": "1ms", "requeuingStrategy": {"backoffBaseSeconds": 3600}},
    "objectRetentionPolicies": {"workloads": {"afterFinished": "1s", "afterDeactivatedByKueue": "1s"}},
    "tidegate": {"kubernetes": {"events": False}},
}


def test_only_selected_namespaces_are_managed_but_there_every_job_is(new_tenant):
    inside, outside = new_tenant(MANAGED).queue(), new_tenant().queue()
    outside.job("labelled", cpu=5)
    inside.job("unlabelled", queue=None)
    inside.wait_condition("unlabelled", "QuotaReserved", "False", "Inadmissible")
    assert (inside.running(), outside.running()) == (set(), {"labelled"})
    inside.patch(JOBS, "unlabelled", {"metadata": {"labels": {labels.QUEUE_NAME: "main"}}})
    inside.wait_running("unlabelled")
    assert outside.list(WORKLOADS) == []
    outside.patch(NAMESPACES, outside.name, {"metadata": {"labels": MANAGED}})
    outside.wait_running()
    outside.wait_counts(pending=1, admitted=0)
    assert inside.events("unlabelled") == {}


def test_a_job_whose_pods_stop_being_ready_is_evicted_and_backs_off(new_tenant):
    tenant = new_tenant(MANAGED).queue()
    tenant.job("a")
    [pod] = tenant.wait_pods("a")
    tenant.set_pod(pod, "Running", ready=True)
    tenant.wait_condition("a", "PodsReady")
    tenant.job("b")
    tenant.set_pod(pod, "Running", ready=False)
    tenant.wait_running("b")
    tenant.wait_condition("a", "Requeued", "False", "PodsReadyTimeout")
    assert tenant.workload("a")["status"]["requeueState"]["count"] == 1


def test_retention_deletes_a_finished_workload_and_a_job_that_ran_too_long(new_tenant):
    tenant = new_tenant(MANAGED).queue(cpu=2)
    tenant.job("done")
    tenant.workload("done")
    tenant.job("endless", labels={labels.MAX_EXEC_TIME: "1"})
    tenant.finish("done")
    eventually(lambda: tenant.get(JOBS, "endless") is None)
    eventually_equal(lambda: tenant.list(WORKLOADS), [])
    assert [job["metadata"]["name"] for job in tenant.list(JOBS)] == ["done"]
