"""A batch Job over its whole life, on the real control plane."""

import json

import pytest

from tests.support.kubernetes.tenant import QUEUE, deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import (
    CLUSTER_QUEUES,
    JOBS,
    LIMIT_RANGES,
    NAMESPACES,
    PODS,
    RESOURCE_FLAVORS,
    WORKLOADS,
    Resource,
    dig,
)
from tidegate.engine.model.basics import labels
from tools.demo_kubernetes import CLUSTER_QUEUE, QUEUE_LABELS, TEAMS, Demo
from tools.kubernetes import sample_manifests as samples

SETTINGS = {"integrations": {"frameworks": ["batch/job"], "labelKeysToCopy": ["team"]}}
SPOT = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoSchedule"}]}
PREEMPTING = {"withinClusterQueue": "LowerPriority"}
HOLD = {"metadata": {"finalizers": ["example.com/hold"]}}


def test_the_demo(installed):
    plane, said = installed.plane, []
    demo = Demo(plane, said.append)
    try:
        demo.set_up()
        demo.burst()
        pods = plane.kubectl("get", "pods", "-n", "team-a", "-L", QUEUE_LABELS, "--no-headers").splitlines()
        assert [line.split()[-2:] for line in pods] == [["batch", CLUSTER_QUEUE]] * 10
        totals = [line.split()[1] for line in "\n".join(said).splitlines() if line.split()[:1] == ["Total:"]]
        assert totals == ["10", "2000Mi"]
        demo.share()
        demo.run_one_job()
        assert said[-1].splitlines()[-1].split()[1:5] == ["batch", CLUSTER_QUEUE, "True", "True"]
    finally:
        for team in TEAMS:
            plane.kubectl("delete", "jobs,localqueues", "--all", "--wait=false", "-n", team)
        plane.kubectl("delete", f"clusterqueue/{CLUSTER_QUEUE}", "resourceflavor/spot", "--ignore-not-found")


def test_a_start_is_one_patch_that_places_the_pods(tenant):
    tenant.queue(flavor_spec=SPOT)
    tenant.job("a", labels={"team": "ml", "other": "x"}, pod={"nodeSelector": {"disk": "ssd"}})
    [pod] = tenant.wait_pods("a")
    assert pod["spec"]["nodeSelector"] == {"disk": "ssd", "pool": "spot"}
    assert SPOT["tolerations"][0] in pod["spec"]["tolerations"]
    queue_labels = {labels.POD_SET: "main", labels.LOCAL_QUEUE_NAME: QUEUE, labels.CLUSTER_QUEUE_NAME: tenant.name}
    assert queue_labels.items() <= pod["metadata"]["labels"].items()

    tenant.wait_condition("a", "Admitted")
    workload = tenant.workload("a")
    assert pod["metadata"]["annotations"][labels.WORKLOAD] == workload["metadata"]["name"]
    assert workload["metadata"]["labels"] == {"team": "ml", labels.JOB_UID: tenant.get(JOBS, "a")["metadata"]["uid"]}
    assert workload["spec"]["podSets"][0]["template"]["spec"]["nodeSelector"] == {"disk": "ssd"}
    assignment = {"name": "main", "count": 1, "flavors": {"cpu": tenant.name}, "resourceUsage": {"cpu": "1"}}
    assert workload["status"]["admission"] == {"clusterQueue": tenant.name, "podSetAssignments": [assignment]}
    eventually(lambda: "Started" in tenant.events("a"))

    tenant.set_pod(pod, "Running", ready=True)
    tenant.wait_condition("a", "PodsReady", reason="Started")
    tenant.set_pod(pod, "Succeeded")
    tenant.wait_condition("a", "Finished", reason="Succeeded")
    writes = [each["objectRef"] for each in tenant.plane.audited_writes()]
    assert sum((each["resource"], each.get("namespace")) == ("jobs", tenant.name) for each in writes) == 1


def test_a_failed_job_frees_its_quota_and_a_waiting_one_says_why(tenant):
    tenant.queue()
    tenant.job("a", backoffLimit=0)
    tenant.job("b")
    assert "cpu" in tenant.wait_condition("b", "QuotaReserved", "False", "Pending")["message"]
    eventually(lambda: "cpu" in tenant.events("b").get("Pending", ""))
    tenant.finish("a", phase="Failed")
    tenant.wait_running("b")
    tenant.wait_condition("a", "Finished", reason="Failed")


def test_a_preempted_job_is_stopped_restored_and_started_again(tenant):
    tenant.queue(flavor_spec=SPOT, preemption=PREEMPTING)
    as_created = tenant.job("low", pod={"tolerations": [{"key": "mine", "operator": "Exists"}]})
    tenant.wait_pods("low")
    tenant.job("high", labels=tenant.priority_label(100))
    tenant.wait_running("high")
    low = tenant.get(JOBS, "low")
    assert (low["spec"], low["status"].get("active")) == (as_created["spec"], None)
    assert "tidegate/admission" not in low["metadata"].get("annotations", {})
    tenant.wait_condition("low", "Preempted", reason="InClusterQueue")
    tenant.wait_condition("low", "Requeued", reason="Preempted")
    eventually(lambda: "Stopped" in tenant.events("low"))
    tenant.finish("high")
    tenant.wait_running("low")
    tenant.wait_condition("low", "Evicted", "False")


def test_both_kinds_of_priority_class_order_the_queue(tenant):
    tenant.queue(cpu=0)
    pod_class = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": tenant.name}}
    tenant.create({**pod_class, "value": 50})
    tenant.job("plain")
    tenant.job("by-pod", pod={"priorityClassName": tenant.name})
    tenant.job("misspelt", labels={labels.PRIORITY_CLASS: "no-such-class"})
    assert "no-such-class" in tenant.wait_condition("misspelt", "QuotaReserved", "False")["message"]
    tenant.patch(JOBS, "misspelt", {"metadata": {"labels": tenant.priority_label(100)}})
    eventually_equal(lambda: tenant.workload("misspelt")["spec"].get("priority"), 100)
    eventually_equal(lambda: dig(tenant.workload("by-pod"), "spec", "priorityClassRef", "kind"), "PriorityClass")
    tenant.set_quota(2)
    tenant.wait_running("misspelt", "by-pod")


def test_partial_admission_scales_the_job_down_and_a_stop_scales_it_back(tenant):
    tenant.queue(cpu=3)
    annotations = {labels.MIN_PARALLELISM: "2", labels.COMPLETIONS_EQUAL_PARALLELISM: "true"}
    tenant.job("a", annotations=annotations, parallelism=5, completions=5, completionMode="Indexed")
    tenant.wait_pods("a", 3)

    def size():
        spec = tenant.get(JOBS, "a")["spec"]
        return spec["parallelism"], spec["completions"], spec["suspend"]

    assert size() == (3, 3, False)
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually_equal(size, (5, 5, True))
    tenant.wait_condition("a", "Evicted", reason="ClusterQueueStopped")


@pytest.mark.parametrize(("quota", "parallelism"), [(3, 4), (2, 2)])
def test_no_index_is_dropped_from_a_job_that_has_begun(tenant, quota, parallelism):
    tenant.queue(cpu=4)
    annotations = {labels.MIN_PARALLELISM: "2", labels.COMPLETIONS_EQUAL_PARALLELISM: "true"}
    tenant.job("a", annotations=annotations, parallelism=4, completions=4, completionMode="Indexed")
    tenant.set_pod(tenant.wait_pods("a", 4)[0], "Succeeded")
    eventually_equal(tenant.used_cpu, "3")
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"stopPolicy": "HoldAndDrain"}})
    tenant.wait_state("a", "Pending")
    tenant.set_quota(quota)
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"stopPolicy": "None"}})
    tenant.wait_pods("a", quota)
    spec = tenant.patch(JOBS, "a", {"metadata": {"labels": {"still": "editable"}}})["spec"]
    assert (spec["parallelism"], spec["completions"]) == (parallelism, 4)


def test_a_job_is_ready_without_an_index_that_has_failed_for_good(tenant):
    tenant.queue(cpu=2)
    tenant.job("a", parallelism=2, completions=2, completionMode="Indexed", backoffLimitPerIndex=0)
    failing, running = tenant.wait_pods("a", 2)
    tenant.set_pod(failing, "Failed")
    tenant.set_pod(running, "Running", ready=True)
    tenant.wait_condition("a", "PodsReady")


@pytest.mark.parametrize(
    ("container", "charge"), [({"requests": {"cpu": "1"}}, "1"), ({"limits": {"cpu": "2"}}, "2"), ({}, "8")]
)
def test_a_pod_level_limit_is_charged_as_kubernetes_defaults_it(tenant, container, charge):
    tenant.queue(cpu=8)
    containers = [{"name": "main", "image": "i", "resources": container}]
    tenant.job("a", pod={"containers": containers, "resources": {"limits": {"cpu": "8"}}})
    assert tenant.wait_pods("a")[0]["spec"]["resources"]["requests"]["cpu"] == charge
    eventually_equal(tenant.used_cpu, charge)


def test_the_flavor_agrees_with_the_runtime_class(tenant):
    metal, vm = f"{tenant.name}-metal", f"{tenant.name}-vm"
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": vm}, "handler": "vm"}
    tenant.create({**runtime, "scheduling": {"nodeSelector": {"pool": vm}}})
    eventually(lambda: tenant.installed.redis.client.hexists("{tidegate}:objects", f"RuntimeClass/{vm}"))
    for flavor in (metal, vm):
        tenant.create(samples.kueue_object("ResourceFlavor", flavor, spec={"nodeLabels": {"pool": flavor}}))
    tenant.create(samples.cluster_queue(tenant.name, {metal: {"cpu": 1}, vm: {"cpu": 1}}))
    tenant.create(samples.local_queue(QUEUE, tenant.name, tenant.name))
    tenant.job("a", pod={"runtimeClassName": vm})
    assert tenant.wait_pods("a")[0]["spec"]["nodeSelector"] == {"pool": vm}


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
def test_a_pod_that_is_done_for_good_gives_its_quota_back(tenant, mode):
    tenant.queue(cpu=3)
    tenant.job("a", parallelism=10, completions=3, completionMode=mode)
    tenant.job("b")
    tenant.job("c")
    tenant.set_pod(tenant.wait_pods("a", 3)[0], "Succeeded")
    tenant.wait_running("a", "b")
    eventually_equal(lambda: tenant.workload("a")["status"].get("reclaimablePods"), [{"name": "main", "count": 1}])
    tenant.wait_counts(pending=1, admitted=2)


def test_a_waiting_job_follows_its_edits_and_keeps_its_place(tenant):
    tenant.queue(cpu=0, flavor_spec=SPOT)
    tenant.job("first", queue="elsewhere", parallelism=5, pod={"nodeSelector": {"pool": "other"}})
    tenant.job("second")
    tenant.wait_condition("first", "QuotaReserved", "False", "Inadmissible")
    edit = {"parallelism": 1, "template": {"spec": {"nodeSelector": {"pool": "spot"}}}}
    tenant.patch(JOBS, "first", {"metadata": {"labels": {labels.QUEUE_NAME: QUEUE}}, "spec": edit})

    def shown():
        spec = tenant.workload("first")["spec"]
        return spec["queueName"], spec["podSets"][0]["count"]

    eventually_equal(shown, (QUEUE, 1))
    tenant.wait_counts(pending=2, admitted=0)
    tenant.set_quota(1)
    tenant.wait_running("first")

    tenant.patch(JOBS, "second", {"metadata": {"labels": {labels.QUEUE_NAME: None}}})
    tenant.wait_counts(pending=0, admitted=1)
    eventually_equal(lambda: len(tenant.list(WORKLOADS)), 1)


def test_a_running_job_that_grows_unreviewed_is_stopped_and_queued_again(tenant):
    tenant.queue(cpu=2)
    tenant.job("a", completions=10)
    tenant.wait_pods("a")
    tenant.unreviewed("PATCH", JOBS.path(tenant.name, "a"), {"spec": {"parallelism": 3}})
    tenant.wait_counts(pending=1, admitted=0)
    assert tenant.running() == set()
    tenant.set_quota(3)
    tenant.wait_pods("a", 3)
    eventually_equal(
        lambda: dig(tenant.workload("a"), "status", "admission", "podSetAssignments", default=[{}])[0].get("count"), 3
    )


def test_the_suspend_switch_is_not_the_users(tenant):
    tenant.queue()
    tenant.job("admitted")
    tenant.wait_pods("admitted")
    tenant.job("waiting")
    tenant.patch(JOBS, "admitted", {"spec": {"suspend": True}})
    tenant.patch(JOBS, "waiting", {"spec": {"suspend": False}})
    tenant.wait_running("admitted")
    assert tenant.record("admitted")["attempt"] == 1


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
def test_every_way_of_deleting_a_job_frees_its_quota(tenant, propagation):
    tenant.queue()
    tenant.job("a")
    tenant.job("b")
    [pod] = tenant.wait_pods("a")
    name = tenant.workload("a")["metadata"]["name"]
    tenant.delete(JOBS, "a", propagation)
    if propagation == "Orphan":
        tenant.set_pod(pod, "Succeeded")
    tenant.wait_running("b")
    tenant.wait_counts(pending=0, admitted=1)

    def is_gone_or_finished():
        workload = tenant.get(WORKLOADS, name)
        return workload is None or "OwnerNotFound" in json.dumps(workload["status"])

    eventually(is_gone_or_finished)


def test_a_job_held_by_a_finalizer_keeps_its_quota_until_its_pods_end(tenant):
    tenant.queue()
    tenant.job("a")
    [pod] = tenant.wait_pods("a")
    tenant.patch(JOBS, "a", HOLD)
    tenant.delete(JOBS, "a")
    tenant.job("b")
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.get(JOBS, "b")["spec"]["suspend"]
    tenant.set_pod(pod, "Failed")
    eventually(lambda: "b" in tenant.running())
    tenant.patch(JOBS, "a", {"metadata": {"finalizers": None}})


def test_deleting_a_namespace_frees_its_quota_and_leaves_nothing_stuck(new_tenant):
    doomed, other = new_tenant().queue(), new_tenant()
    other.create(samples.local_queue(QUEUE, other.name, doomed.name))
    doomed.job("running")
    doomed.job("waiting")
    doomed.wait_counts(pending=1, admitted=1)
    other.job("next")
    doomed.delete(NAMESPACES, doomed.name)
    other.wait_running("next")
    eventually(lambda: doomed.get(NAMESPACES, doomed.name) is None, timeout_s=120)


def test_odd_jobs_are_queued_like_any_other(tenant):
    tenant.queue(cpu=10)
    env = [{"name": "TWICE", "value": "1"}, {"name": "TWICE", "value": "2"}]
    containers = [{"name": "a", "image": "i", "env": env, "resources": {"limits": {"cpu": "0.0001"}}}]
    sidecar = {"name": "s", "image": "i", "restartPolicy": "Always", "resources": {"requests": {"cpu": "1e0"}}}
    long_name = "9." + "x" * 61
    tenant.job(long_name, pod={"containers": containers, "initContainers": [sidecar]})
    tenant.job("no-requests", pod={"containers": [{"name": "a", "image": "i"}]})
    tenant.job("no-pods", parallelism=0)
    tenant.job("huge", cpu="9E")
    tenant.wait_running(long_name, "no-requests", "no-pods")
    eventually_equal(tenant.used_cpu, "1001m")
    for name in (long_name, "no-requests", "no-pods"):
        tenant.wait_condition(name, "Admitted")
    tenant.wait_condition("huge", "QuotaReserved", "False")


def test_a_job_that_asks_for_a_topology_that_its_queue_lacks_waits_and_says_so(tenant):
    manifest = tenant.queue().job_manifest("a")
    manifest["spec"]["template"]["metadata"] = {"annotations": {labels.TOPOLOGY_ANNOTATIONS[0]: "rack"}}
    tenant.create(manifest)
    assert "topology" in tenant.wait_condition("a", "QuotaReserved", "False")["message"]
    assert tenant.running() == set()


def test_a_limit_range_counts_and_deleting_it_lets_the_job_in(tenant):
    tenant.queue(cpu=5)
    spec = {"limits": [{"type": "Container", "max": {"cpu": "1"}}]}
    tenant.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "small"}, "spec": spec})
    eventually(lambda: tenant.installed.redis.client.hexists("{tidegate}:objects", f"LimitRange/{tenant.name}/small"))
    tenant.job("a", cpu=2)
    tenant.wait_condition("a", "QuotaReserved", "False")
    tenant.delete(LIMIT_RANGES, "small")
    tenant.wait_running("a")


def test_the_jobs_of_a_cron_job_and_of_a_default_queue_are_queued_but_a_child_job_is_not(tenant):
    tenant.queue(cpu=0)
    template = {"metadata": {"labels": {labels.QUEUE_NAME: QUEUE}}, "spec": tenant.job_manifest("")["spec"]}
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": template}
    cron_jobs = Resource("batch/v1", "CronJob", "cronjobs")
    tenant.create({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}, "spec": spec}, cron_jobs)
    tenant.plane.kubectl("create", "job", "from-cron", "--from=cronjob/c", "-n", tenant.name)
    tenant.job("unmanaged", queue=None)
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    eventually(
        lambda: tenant.plane.request(
            "POST", JOBS.path(tenant.name) + "?dryRun=All", tenant.job_manifest("x", queue=None)
        )["spec"]["suspend"]
    )
    tenant.job("defaulted", queue=None)
    tenant.wait_running("unmanaged")
    assert tenant.workload("defaulted")["spec"]["queueName"] == "default"
    tenant.set_quota(5)
    tenant.wait_running("unmanaged", "from-cron", "defaulted")


def test_a_queue_in_use_is_deleted_only_once_its_work_has_ended(tenant):
    tenant.queue()
    tenant.job("a")
    tenant.wait_pods("a")
    eventually_equal(tenant.used_cpu, "1")
    for resource in (CLUSTER_QUEUES, RESOURCE_FLAVORS):
        eventually(lambda resource=resource: tenant.get(resource, tenant.name)["metadata"].get("finalizers"))
        tenant.delete(resource, tenant.name)
    eventually_equal(
        lambda: tenant.get(CLUSTER_QUEUES, tenant.name)["status"]["conditions"][0]["reason"], "Terminating"
    )
    assert deleting(tenant.get(RESOURCE_FLAVORS, tenant.name))
    tenant.finish("a")
    eventually(lambda: not tenant.get(CLUSTER_QUEUES, tenant.name) and not tenant.get(RESOURCE_FLAVORS, tenant.name))


def test_a_job_kept_in_redis_is_created_once_when_admitted(new_tenant, cli):
    tenant = new_tenant({"tidegate/allow-submit": "true"}).queue()
    tenant.wait_counts(pending=0, admitted=0)
    for name in ("first", "second", "third"):
        cli.run("submit", "-f", "-", "--executor", "kubernetes", stdin=json.dumps(tenant.job_manifest(name)))
    tenant.wait_running("first")
    [pod] = tenant.wait_pods("first")
    assert pod["metadata"]["labels"][labels.CLUSTER_QUEUE_NAME] == tenant.name
    tenant.wait_counts(pending=2, admitted=1)
    assert [job["metadata"]["name"] for job in tenant.list(JOBS)] == ["first"]
    tenant.finish("first")
    tenant.wait_running("second")
    tenant.delete(JOBS, "second")
    tenant.wait_running("third")
    assert cli.run("wait", "first", "-n", tenant.name).returncode == 0
    assert cli.run("wait", "second", "-n", tenant.name, check=False).returncode != 0
    assert [job["metadata"]["name"] for job in tenant.list(JOBS)] == ["first", "third"]

    cli.run(
        "submit", "-f", "-", "--executor", "kubernetes", stdin=json.dumps(tenant.job_manifest("first")), check=False
    )
    eventually(
        lambda: "already has a Job named first" in cli.run("inspect", "workload", "first", "-n", tenant.name).stdout
    )


def test_no_job_is_created_in_a_namespace_that_only_the_log_says_is_labelled(tenant):
    redis = tenant.queue().installed.redis.client
    tenant.wait_counts(pending=0, admitted=0)
    claimed = samples.namespace(tenant.name, {"tidegate/allow-submit": "true"})
    claimed["metadata"]["uid"] = tenant.get(NAMESPACES, tenant.name)["metadata"]["uid"]
    redis.xadd("{tidegate}:control", {"op": "apply", "data": json.dumps(claimed)})
    manifest = {**tenant.job_manifest("a"), "executor": "kubernetes"}
    redis.xadd("{tidegate}:control", {"op": "submit", "data": json.dumps(manifest)})

    def record():
        return json.loads(redis.hget("{tidegate}:workloads", f"{tenant.name}/a") or "{}")

    eventually_equal(lambda: record().get("outcome"), "Failed")
    assert "tidegate/allow-submit=true" in record()["message"]
    assert tenant.list(JOBS) == tenant.list(PODS) == []
