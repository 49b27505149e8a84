"""The policies that Kueue lacks, and the answers, for Jobs on a real API server."""

import json

from tests.support.stack import run_cli
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, LOCAL_QUEUES

MAX_TIME = "kueue.x-k8s.io/max-exec-time-seconds"


def annotate(tenant, resource, name, annotations):
    """Returns when the engine has them."""
    tenant.patch(resource, name, {"metadata": {"annotations": annotations}})

    def in_engine():
        found = answer(tenant, "get", resource.kind.lower(), name)["metadata"].get("annotations", {})
        return {key: found.get(key) for key in annotations}

    eventually_equal(in_engine, annotations)


def answer(tenant, *args):
    return json.loads(run_cli(tenant.installed.redis.url, *args, "-n", tenant.name, "-o", "json").stdout)


def wait_described(tenant, job, text):
    def check():
        described = tenant.plane.kubectl("describe", "workload", tenant.workload_name(job), "-n", tenant.name)
        assert text in described, described
        return True

    eventually(check)


def test_backfill_lets_a_short_job_pass_and_holds_a_long_one(tenant):
    annotate(tenant.queue(cpu=4), CLUSTER_QUEUES, tenant.name, {"tidegate/backfill-after": "0s"})
    tenant.job("first", cpu=2, labels={MAX_TIME: "3600"})
    tenant.wait_running("first")
    tenant.job("wide", cpu=4)
    wait_described(tenant, "wide", f"insufficient unused quota for cpu in flavor {tenant.name} (needs 4)")
    tenant.job("long", labels={MAX_TIME: "7200"})
    wait_described(tenant, "long", "the free quota is held by backfill")
    assert "backfill holds that quota for job-wide-" in answer(tenant, "explain", "job/long")["summary"]
    tenant.job("brief", labels={MAX_TIME: "600"})
    tenant.wait_running("first", "brief")
    tenant.finish("brief")
    tenant.finish("first")
    tenant.wait_running("wide")


def test_a_job_is_preempted_only_after_its_minimum_run_time_and_is_told_by_whom(tenant):
    tenant.queue(preemption={"withinClusterQueue": "LowerPriority"})
    annotate(tenant, CLUSTER_QUEUES, tenant.name, {"tidegate/min-run-time": "1h"})
    tenant.job("low")
    tenant.wait_running("low")
    tenant.job("high", labels=tenant.priority_label(9))
    wait_described(tenant, "high", "insufficient unused quota")
    assert "the minimum run time" in json.dumps(answer(tenant, "explain", "high")["findings"])
    assert tenant.running() == {"low"}
    annotate(tenant, CLUSTER_QUEUES, tenant.name, {"tidegate/min-run-time": "1s"})
    tenant.wait_running("high")
    wait_described(tenant, "low", f"preempted by {tenant.name}/job-high-")

    tenant.delete(JOBS, "low")
    eventually(lambda: answer(tenant, "history", "job/low")["items"][0]["deletedAt"])
    assert [each["result"] for each in answer(tenant, "history", "low")["items"][0]["attempts"]] == ["Preempted"]


def test_a_spent_budget_holds_a_job_until_it_is_raised(tenant):
    annotate(tenant.queue(), LOCAL_QUEUES, "main", {"tidegate/budget": "cpu=0", "tidegate/budget-period": "month"})
    tenant.job("held")
    wait_described(tenant, "held", "the cpu budget of LocalQueue main is spent")
    annotate(tenant, LOCAL_QUEUES, "main", {"tidegate/budget": "cpu=100"})
    tenant.wait_running("held")


def test_jobs_wait_for_their_parents_in_whatever_order_they_come(tenant):
    tenant.queue(cpu=4)
    tenant.job("child", annotations={"tidegate/after": "parent"})
    tenant.job("cleanup", annotations={"tidegate/after-any": "parent"})
    message = "waiting for parent to finish, but no queued job named parent exists yet in this namespace"
    wait_described(tenant, "child", message)
    eventually_equal(lambda: tenant.events("child").get("Pending"), message)
    explained = answer(tenant, "explain", "child")
    assert explained["verdict"] == "Blocked" and "does not exist yet" in json.dumps(explained)
    tenant.job("parent", backoffLimit=0)
    eventually_equal(lambda: tenant.wait_condition("child", "QuotaReserved", "False")["message"], message.split(",")[0])
    tenant.wait_running("parent")
    tenant.finish("parent", phase="Failed")
    tenant.wait_running("cleanup")
    wait_described(tenant, "child", "parent ended as Failed")
    eventually_equal(
        lambda: tenant.events("child").get("DependencyFailed"), "It will never start: parent ended as Failed"
    )


def test_a_cycle_of_jobs_is_reported(tenant):
    tenant.queue()
    tenant.job("hen", annotations={"tidegate/after": "egg"})
    tenant.wait_state("hen", "Pending")
    tenant.job("egg", annotations={"tidegate/after": "hen"})
    tenant.wait_state("hen", "Finished")
    assert "leads back to this workload" in eventually(lambda: tenant.events("egg").get("DependencyCycle"))
    assert tenant.running() == set()
