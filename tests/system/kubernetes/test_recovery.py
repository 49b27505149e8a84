"""Staying right when a process, Redis or the API server goes away, and taking over from Kueue."""

import contextlib

from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.names import workload_name
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.resources import (
    CLUSTER_QUEUES,
    JOBS,
    LOCAL_QUEUES,
    RESOURCE_FLAVORS,
    WORKLOADS,
    dig,
)
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples


@contextlib.contextmanager
def adapter_away(installed):
    assert installed.adapter.stop() == 0
    try:
        yield
    finally:
        installed.adapter.start()
        installed.wait_until_attached()


def job_writes(tenant):
    subjects = [each["objectRef"] for each in tenant.plane.audited_writes()]
    return [each.get("name") for each in subjects if (each["resource"], each.get("namespace")) == ("jobs", tenant.name)]


def logged(tenant, type_):
    entries = tenant.installed.redis.client.xrange("{tidegate}:admissions")
    workloads = [fields.get(b"workload", b"").decode() for _, fields in entries if fields[b"type"] == type_.encode()]
    return [key.split("-")[2] for key in workloads if key.startswith(tenant.name)]


def test_a_restart_finds_what_changed_meanwhile_and_rewrites_no_running_job(tenant, installed):
    tenant.queue(cpu=3)
    tenant.create(samples.local_queue("doomed", tenant.name, tenant.name))
    for name in ("stays", "ends", "goes", "next", "last", "never"):
        tenant.job(name)
    tenant.wait_counts(pending=3, admitted=3)
    tenant.wait_running("stays", "ends", "goes")
    with adapter_away(installed):
        tenant.finish("ends")
        tenant.delete(JOBS, "goes")
        tenant.delete(LOCAL_QUEUES, "doomed")
        tenant.job("unmanaged", queue=None)
        tenant.wait_running("stays", "unmanaged")
    tenant.wait_running("stays", "unmanaged", "next", "last")
    tenant.wait_counts(pending=1, admitted=3)
    assert not installed.redis.client.hexists("{tidegate}:objects", f"LocalQueue/{tenant.name}/doomed")
    assert job_writes(tenant).count("stays") == 1


def test_a_stop_is_completed_wherever_it_was_cut_short(tenant, installed, cli):
    names = ["untouched", "suspended", "cleared"]
    tenant.queue(cpu=3, flavor_spec={"nodeLabels": {"pool": "spot"}})
    as_created = {name: tenant.job(name)["spec"] for name in names}
    for name in names:
        tenant.wait_pods(name)
    with adapter_away(installed):
        cli.run("stop", "workload", *names, "-n", tenant.name)
        for name in names[1:]:
            tenant.unreviewed("PATCH", JOBS.path(tenant.name, name), {"spec": {"suspend": True}})
        tenant.wait_pods("cleared", 0)
        tenant.patch(JOBS, "cleared", {"status": {"startTime": None}}, "status")
        assert [tenant.record(name)["state"] for name in names] == ["Evicting"] * 3
    eventually_equal(lambda: {name: tenant.get(JOBS, name)["spec"] for name in names}, as_created)
    eventually_equal(tenant.used_cpu, "0")


def test_a_job_that_slipped_past_the_webhook_is_stopped_until_admitted(tenant):
    tenant.queue(cpu=0)
    tenant.unreviewed("POST", JOBS.path(tenant.name), tenant.job_manifest("a"))
    tenant.wait_counts(pending=1, admitted=0)
    tenant.wait_running()
    tenant.set_quota(1)
    eventually(lambda: [pod for pod in tenant.pods("a") if labels.LOCAL_QUEUE_NAME in pod["metadata"]["labels"]])


def test_an_emptied_redis_is_rebuilt_from_the_cluster(tenant, installed):
    tenant.queue(cpu=2)
    for name in ("r1", "r2", "z", "y", "x", "urgent", "paused"):
        tenant.job(name)
    eventually_equal(lambda: len(tenant.list(WORKLOADS)), 7)
    tenant.wait_running("r1", "r2")
    for name, edit in (("urgent", {"priority": 9}), ("paused", {"priority": 99, "active": False})):
        tenant.patch(WORKLOADS, tenant.workload(name)["metadata"]["name"], {"spec": edit})
    tenant.wait_counts(pending=4, admitted=2)
    installed.redis.client.flushall()
    installed.wait_until_attached()
    assert sorted(logged(tenant, "Adopted")) == ["r1", "r2"]
    assert logged(tenant, "Admitted") == []
    tenant.set_quota(5)
    tenant.wait_running("r1", "r2", "urgent", "z", "y")
    assert job_writes(tenant).count("r1") == 1


def test_while_redis_is_down_jobs_run_on_and_new_ones_wait(tenant, installed):
    tenant.queue(cpu=2)
    tenant.job("a")
    tenant.wait_running("a")
    installed.redis.client.save()
    tenant.job("forgotten")  # Redis comes back without this admission, as after a failover.
    tenant.wait_running("a", "forgotten")
    installed.redis.kill()
    try:
        tenant.job("b", cpu=2)
        assert tenant.running() == {"a", "forgotten"}
    finally:
        installed.redis.start()
    tenant.wait_state("b", "Pending")
    tenant.wait_state("forgotten", "Admitted")
    tenant.finish("a")
    tenant.finish("forgotten")
    tenant.wait_running("b")
    assert job_writes(tenant).count("forgotten") == 1


def left_by_kueue(tenant, name, flavor=None, workload=None):
    """A Job and its Workload as Kueue has them: running on `flavor`, or else waiting."""
    manifest = tenant.job_manifest(name, suspend=flavor is None)
    pod_set = {"name": "main", "count": 1, "template": samples.pod_template({"cpu": "1"})}
    if flavor:
        manifest["spec"]["template"]["spec"]["nodeSelector"] = {"pool": flavor}
        manifest["spec"]["template"]["metadata"] = {"labels": {labels.POD_SET: "main"}}
    job = tenant.unreviewed("POST", JOBS.path(tenant.name), manifest)
    uid = job["metadata"]["uid"]
    spec = {"queueName": QUEUE, "priority": 0, "podSets": [pod_set]}
    stored = samples.kueue_object("Workload", workload or workload_name(JOBS, name, uid), tenant.name, spec=spec)
    stored["metadata"] |= {
        "finalizers": [labels.RESOURCE_IN_USE],
        "labels": {labels.JOB_UID: uid},
        "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid, "controller": True}],
    }
    created = tenant.unreviewed("POST", WORKLOADS.path(tenant.name), stored)
    if flavor:
        assignment = {"name": "main", "count": 1, "flavors": {"cpu": flavor}, "resourceUsage": {"cpu": "1"}}
        status = {
            "admission": {"clusterQueue": tenant.name, "podSetAssignments": [assignment]},
            "conditions": [condition(type_, True, type_, "", now_ms()) for type_ in ("QuotaReserved", "Admitted")],
        }
        tenant.unreviewed("PATCH", WORKLOADS.path_of(created, "status"), {"status": status})


def test_what_kueue_left_is_adopted_on_its_flavors_before_anything_is_admitted(tenant, installed):
    first, second = f"{tenant.name}-1", f"{tenant.name}-2"
    for flavor in (first, second):
        tenant.create(samples.kueue_object("ResourceFlavor", flavor, spec={"nodeLabels": {"pool": flavor}}))
    tenant.create(samples.cluster_queue(tenant.name, {first: {"cpu": 1}, second: {"cpu": 1}}))
    tenant.create(samples.local_queue(QUEUE, tenant.name, tenant.name))
    with adapter_away(installed):
        installed.redis.client.flushall()
        for name in ("z", "y", "x"):
            left_by_kueue(tenant, name)
        left_by_kueue(tenant, "running", second)
        left_by_kueue(tenant, "older", second, workload="job-older-00000")
        left_by_kueue(tenant, "deleted", second)
        tenant.delete(JOBS, "deleted")
        pods = {name: tenant.wait_pods(name)[0]["metadata"]["uid"] for name in ("running", "older")}
    tenant.wait_running("running", "older", "z")
    tenant.wait_counts(pending=2, admitted=3)
    assert tenant.get(JOBS, "z")["spec"]["template"]["spec"]["nodeSelector"] == {"pool": first}
    assert tenant.record("older")["admission"]["podSets"][0]["flavors"] == {"cpu": second}

    def workloads():
        return {each["metadata"]["name"]: each["metadata"].get("finalizers") for each in tenant.list(WORKLOADS)}

    eventually_equal(workloads, {tenant.workload_name(name): None for name in ("running", "older", "z", "y", "x")})
    assert {name: tenant.pods(name)[0]["metadata"]["uid"] for name in pods} == pods
    assert {tenant.get(JOBS, name)["metadata"]["generation"] for name in pods} == {1}

    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"stopPolicy": "HoldAndDrain"}})
    tenant.wait_counts(pending=5, admitted=0)
    template = tenant.get(JOBS, "running")["spec"]["template"]
    assert "nodeSelector" not in template["spec"]
    assert labels.POD_SET not in template["metadata"]["labels"]
    assert dig(tenant.get(RESOURCE_FLAVORS, first), "metadata", "finalizers") == [labels.RESOURCE_IN_USE]


def test_a_second_replica_does_not_fight_and_takes_over(tenant, installed):
    tenant.queue(cpu=2)
    first, second = installed.adapter, installed.start_adapter()
    for name in "abc":
        tenant.job(name)
    tenant.wait_running("a", "b")
    first.kill()
    installed.adapter = second
    tenant.finish("a")
    tenant.wait_running("b", "c")
    installed.wait_until_attached()
    tenant.job("d")
    tenant.wait_counts(pending=1, admitted=2)
    assert logged(tenant, "Submitted") == list("abcd")
    assert sorted(job_writes(tenant)) == list("abc")


def test_the_adapter_carries_on_after_the_api_server_restarts(tenant, installed):
    tenant.queue()
    tenant.job("a")
    tenant.job("b")
    tenant.wait_counts(pending=1, admitted=1)
    installed.plane.restart_api_server()
    tenant.delete(JOBS, "a")
    tenant.wait_running("b")
    tenant.wait_pods("b")  # The controller manager is back too, for the tests that follow.
    installed.wait_until_attached()
    tenant.wait_counts(pending=0, admitted=1)
