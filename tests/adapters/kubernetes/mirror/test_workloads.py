"""Workload objects in both directions: edits, hand-made ones and admission checks."""

import json

from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.jobs.observing.observation import mirrored_in
from tidegate.adapters.kubernetes.kube.resources import ADMISSION_CHECKS, JOBS, LOCAL_QUEUES, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples

PREEMPTING = {"withinClusterQueue": "LowerPriority"}


def set_condition(tenant, resource, name, type_, reason):
    condition = {"type": type_, "status": "True", "reason": reason, "message": ""}
    condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    has_list = dig(tenant.get(resource, name), "status", "conditions")
    patch = [{"op": "add", "path": "/status/conditions/-", "value": condition}]
    tenant.patch(resource, name, patch if has_list else {"status": {"conditions": [condition]}}, "status")


def hand_made(tenant, name, **metadata):
    pod_sets = [{"name": "main", "count": 1, "template": samples.pod_template({"cpu": "1000m"})}]
    manifest = samples.kueue_object("Workload", name, tenant.name, spec={"queueName": QUEUE, "podSets": pod_sets})
    manifest["metadata"] |= metadata
    return tenant.create(manifest)


def test_active_and_priority_written_on_a_workload_reach_the_engine(tenant):
    tenant.queue()
    tenant.job("a")
    tenant.wait_pods("a")
    tenant.job("b")
    tenant.job("c")
    a, c = (tenant.workload(job)["metadata"]["name"] for job in "ac")
    tenant.patch(WORKLOADS, c, {"spec": {"priority": 7}})
    tenant.patch(WORKLOADS, a, {"spec": {"active": False}})
    tenant.wait_running("c")
    tenant.patch(WORKLOADS, a, {"spec": {"active": True}})
    tenant.wait_condition("a", "Requeued", reason="Reactivated")
    tenant.finish("c")
    tenant.wait_running("a")


def test_an_edit_that_is_undone_stays_so_although_only_the_edit_got_past_a_dying_adapter(tenant, installed):
    def set_priority(value):
        tenant.patch(WORKLOADS, name, {"spec": {"priority": value}})

    def restart(process):
        process.start()
        installed.wait_until_attached()

    tenant.queue().job("a")
    name, redis = tenant.workload_name("a"), installed.redis.client
    tenant.wait_condition("a", "Admitted")
    installed.admitter.stop()
    set_priority(7)
    eventually(lambda: any(b'"priority":7' in each[b"data"] for _, each in redis.xrange("{tidegate}:control")))
    redis.client_pause(60_000, all=False)
    set_priority(0)
    installed.adapter.kill()
    redis.client_unpause()
    restart(installed.adapter)
    tenant.job("b", queue="nowhere")  # The engine reads this after all that came before.
    eventually(lambda: tenant.workload_name("b") in str(redis.xrange("{tidegate}:control")))
    restart(installed.admitter)
    tenant.wait_condition("b", "QuotaReserved", "False")
    eventually_equal(lambda: mirrored_in(tenant.workload("a")).priority, tenant.record("a")["priority"])
    assert (tenant.workload("a")["spec"]["priority"], tenant.record("a")["priority"]) == (0, 0)


def test_what_the_command_line_does_shows_on_the_job(tenant, cli):
    tenant.queue()
    tenant.job("a")
    tenant.wait_pods("a")
    cli.run("stop", "workload", "a", "-n", tenant.name)
    eventually_equal(lambda: tenant.workload("a")["spec"]["active"], False)
    tenant.wait_running()
    cli.run("resume", "workload", "a", "-n", tenant.name)
    tenant.wait_running("a")
    cli.run("cancel", "a", "-n", tenant.name)
    tenant.wait_condition("a", "Finished", reason="Cancelled")
    eventually(lambda: "tidegate/ended" in tenant.get(JOBS, "a")["metadata"].get("annotations", {}))
    assert tenant.running() == set()


def test_deleting_a_workload_sends_its_job_to_the_back_of_the_queue(tenant):
    tenant.queue()
    tenant.job("a")
    tenant.job("b")
    tenant.wait_condition("a", "Admitted")
    tenant.wait_counts(pending=1, admitted=1)
    tenant.delete(WORKLOADS, tenant.workload_name("a"))
    tenant.wait_running("b")
    tenant.wait_condition("a", "QuotaReserved", "False")


def test_a_hand_made_workload_queues_and_its_controller_reports_on_it(tenant):
    tenant.queue(preemption=PREEMPTING)
    owner = tenant.get(LOCAL_QUEUES, QUEUE)
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": QUEUE,
        "uid": owner["metadata"]["uid"],
    }
    hand_made(tenant, "owned", ownerReferences=[reference])
    tenant.wait_workload_condition("owned", "Admitted")
    hand_made(tenant, "bare")
    tenant.job("high", labels=tenant.priority_label(100))
    tenant.wait_workload_condition("owned", "Evicted", reason="Preempted")
    assert tenant.running() == set()
    conditions = tenant.get(WORKLOADS, "owned")["status"]["conditions"]
    given_back = [
        {**each, "status": "False"} if each["type"] in ("QuotaReserved", "Admitted") else each for each in conditions
    ]
    tenant.patch(WORKLOADS, "owned", {"status": {"admission": None, "conditions": given_back}}, "status")
    tenant.wait_running("high")
    set_condition(tenant, WORKLOADS, "owned", "Finished", "Succeeded")
    tenant.finish("high")
    tenant.wait_workload_condition("bare", "Admitted")
    tenant.delete(WORKLOADS, "bare")
    tenant.wait_counts(pending=0, admitted=0)


def test_one_job_runs_under_a_prebuilt_workload_that_it_matches(tenant):
    tenant.queue(cpu=5)
    tenant.job("a", labels={labels.PREBUILT_WORKLOAD_NAME: "built"})
    tenant.job("greedy", cpu=3, labels={labels.PREBUILT_WORKLOAD_NAME: "small"})
    hand_made(tenant, "built")
    hand_made(tenant, "small")
    tenant.wait_running("a")
    tenant.job("second", labels={labels.PREBUILT_WORKLOAD_NAME: "built"})
    tenant.wait_workload_condition("small", "Finished", reason="OutOfSync")
    tenant.finish("a")
    tenant.wait_workload_condition("built", "Finished", reason="Succeeded")
    assert tenant.running() == set()


def checked_queue(tenant):
    tenant.create(samples.kueue_object("AdmissionCheck", tenant.name, spec={"controllerName": "example.com/check"}))
    set_condition(tenant, ADMISSION_CHECKS, tenant.name, "Active", "Active")
    tenant.queue(admissionChecksStrategy={"admissionChecks": [{"name": tenant.name}]})


def test_a_check_that_contradicts_the_pods_fails_the_start(tenant):
    checked_queue(tenant)
    tenant.job("a", pod={"nodeSelector": {"node": "mine"}})
    tenant.wait_state("a", "Reserved")
    answer = {"name": tenant.workload_name("a"), "namespace": tenant.name, "check": tenant.name, "state": "Ready"}
    answer["podSetUpdates"] = [{"name": "main", "nodeSelector": {"node": "other"}}]
    tenant.installed.redis.client.xadd("{tidegate}:control", {"op": "check", "data": json.dumps(answer)})
    assert "node=mine" in tenant.wait_condition("a", "Finished", reason="FailedToStart")["message"]
    assert tenant.running() == set()


def test_admission_checks_written_by_a_controller_gate_the_start(tenant):
    checked_queue(tenant)
    tenant.job("a")

    def answer(state, evictions, **fields):
        def is_asked():
            status = tenant.workload("a").get("status", {})
            counts = [each["count"] for each in dig(status, "schedulingStats", "evictions", default=[])]
            return "admission" in status and sum(counts) == evictions and status["admissionChecks"][0]

        entry = {**eventually(is_asked), "state": state, "message": state, **fields}
        tenant.patch(WORKLOADS, tenant.workload_name("a"), {"status": {"admissionChecks": [entry]}}, "status")

    answer("Retry", evictions=0)
    assert tenant.running() == set()
    answer("Ready", evictions=1, podSetUpdates=[{"name": "main", "nodeSelector": {"node": "fresh"}}])
    assert tenant.wait_pods("a")[0]["spec"]["nodeSelector"] == {"node": "fresh"}
    tenant.wait_condition("a", "Admitted")
    answer("Rejected", evictions=1)
    tenant.wait_condition("a", "Evicted", reason="DeactivatedDueToAdmissionCheck")
    eventually(lambda: "nodeSelector" not in tenant.get(JOBS, "a")["spec"]["template"]["spec"])
