"""Quota is held until a job's last pod has stopped, whatever its operator reports. The tests play the operators."""

import contextlib
from functools import partial

import pytest

from tests.adapters.kubernetes.kinds.test_custom_kinds import DESCRIPTIONS, JOBS_OF_EVERY_KIND
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes import objects
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    conditions,
    controlled_by,
    manifest,
    ray_cluster,
    ray_job,
    replica_specs,
    replicated_job,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.described.fields import parts_of
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS
from tidegate.engine.model.basics import labels

RAY_JOBS, RAY_CLUSTERS, MPI_JOBS = CUSTOM["RayJob"], CUSTOM["RayCluster"], CUSTOM["MPIJob"]
PREEMPTING = {"withinClusterQueue": "LowerPriority"}
SLOW = {"terminationGracePeriodSeconds": 3600}
ENDLESS = {"terminationGracePeriodSeconds": 86400}


def started(tenant, kind, spec):
    tenant.add(CUSTOM[kind], "job", spec)
    tenant.wait_field(CUSTOM[kind], "job", DESCRIPTIONS[kind].suspend, False)
    return tenant.get(CUSTOM[kind], "job")


def run_pod(tenant, job, owner=None):
    """A pod from the job's last template, as its operator would make it."""
    template = parts_of(DESCRIPTIONS[job["kind"]], job)[-1].template
    references = controlled_by(owner or job)
    tenant.add(PODS, "worker", template["spec"] | SLOW, queue=None, ownerReferences=references, **template["metadata"])
    tenant.schedule("worker")


def run_job(tenant, name, **pod):
    tenant.job(name, pod=SLOW | pod)
    pod_name = tenant.wait_pods(name)[0]["metadata"]["name"]
    tenant.schedule(pod_name)
    return pod_name


def wait_terminating(tenant, pod):
    eventually(lambda: deleting(tenant.get(PODS, pod)))


def assert_holds_quota(tenant, name):
    """The adapter works in order, so once it has queued a later Job it has seen all that came before."""
    tenant.job("later", queue="nowhere")
    tenant.wait_condition("later", "QuotaReserved", "False")
    tenant.delete(JOBS, "later")
    assert tenant.installed.redis.client.hexists("{tidegate}:workloads", f"{tenant.name}/{name}")
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.get(JOBS, "next")["spec"]["suspend"]


@pytest.mark.parametrize("cause", ["preempted", "Background", "Foreground"])
def test_a_terminating_pod_keeps_its_jobs_quota(tenant, cause):
    tenant.queue(preemption=PREEMPTING)
    pod, workload = run_job(tenant, "first"), tenant.workload_name("first")
    tenant.job("next", labels=tenant.priority_label(9) if cause == "preempted" else {})
    if cause != "preempted":
        tenant.delete(JOBS, "first", cause)
    wait_terminating(tenant, pod)
    if cause == "preempted":
        tenant.wait_pods("first", 0)
    assert_holds_quota(tenant, workload)
    tenant.phase(pod, "Failed")
    tenant.wait_field(JOBS, "next", "spec.suspend", False)


def test_a_deleted_pod_of_a_running_job_is_replaced_once_its_kubelet_has_had_time_to_report(tenant):
    tenant.queue()
    name = run_job(tenant, "first", terminationGracePeriodSeconds=2)
    tenant.delete(PODS, name)
    [replacement] = eventually(lambda: tenant.pods("first"))
    assert replacement["metadata"]["creationTimestamp"] > tenant.get(PODS, name)["metadata"]["deletionTimestamp"]


def test_an_interrupted_pod_that_exits_with_0_counts_as_it_would_without_a_queue(tenant):
    tenant.queue(cpu=2)
    jobs = {"unqueued": {"queue": None}, "queued": {}, "own-policy": {"podReplacementPolicy": "Failed"}}
    for name, options in jobs.items():
        tenant.job(name, pod=SLOW, backoffLimit=0, **options)
        pod = tenant.wait_pods(name)[0]["metadata"]["name"]
        tenant.schedule(pod)
        tenant.delete(PODS, pod)
        tenant.wait_field(JOBS, name, "status.terminating", 1)
        tenant.phase(pod, "Succeeded")
    ends = {name: eventually(lambda n=name: true_condition(tenant.get(JOBS, n), "Complete", "Failed")) for name in jobs}
    assert [end["type"] for end in ends.values()] == ["Failed", "Failed", "Complete"]


def test_while_the_adapter_is_down_only_what_it_queues_waits_for_it(tenant):
    def resize(pod, cpu):
        patch = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": cpu}]
        tenant.patch(PODS, pod, patch, "resize")

    def evict(pod, grace_s, user):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        eviction["deleteOptions"] = {"gracePeriodSeconds": grace_s}
        tenant.plane.request("POST", PODS.path(tenant.name, pod, "eviction") + "?dryRun=All", eviction, user=user)

    tenant.queue(cpu=9)
    tenant.job("unqueued", queue=None, pod=SLOW)
    free, queued = tenant.wait_pods("unqueued")[0]["metadata"]["name"], run_job(tenant, "queued")
    tenant.schedule(free)
    tenant.pod("single")
    eventually_equal(lambda: tenant.pod_states()["single"], "started")
    job_set = started(tenant, "JobSet", JOBS_OF_EVERY_KIND["JobSet"][0])
    of_the_set = {"ownerReferences": controlled_by(job_set)}
    assert "cannot be resized to take more" in refusal(resize, queued, "2")
    resize(queued, "500m")
    unqueued = controlled_by(tenant.add(RAY_JOBS, "unqueued", ray_job(), queue=None))
    tenant.add(RAY_CLUSTERS, "autoscaled", ray_cluster(small=1), queue=None, ownerReferences=unqueued)
    tenant.add(RAY_CLUSTERS, "waiting", ray_cluster(small=1) | {"suspend": True}, queue=None, ownerReferences=unqueued)
    tenant.let_in("alice")
    growth = [{"op": "add", "path": "/spec/workerGroupSpecs/0/replicas", "value": 2}]
    assert tenant.installed.adapter.stop() == 0
    try:
        resize(free, "2")
        for pod in (queued, "single"):
            assert "failed calling webhook" in refusal(resize, pod, "2")
        for pod in (free, queued):
            tenant.delete(PODS, pod)
        tenant.phase(free, "Succeeded")
        assert "failed calling webhook" in refusal(tenant.phase, queued, "Succeeded")
        spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]
        add_child = partial(tenant.add, JOBS, queue=None, **of_the_set)
        assert add_child("child", spec)["spec"]["podReplacementPolicy"] == "Failed"
        overlapping = spec | {"podReplacementPolicy": "TerminatingOrFailed"}
        assert "failed calling webhook" in refusal(add_child, "overlapping", overlapping)
        add_child("of-an-unqueued-job", {"template": template(), "suspend": True}, ownerReferences=unqueued)
        tenant.unreviewed("POST", JOBS.path(tenant.name), manifest(JOBS, "missed", overlapping, None, **of_the_set))
        assert "failed calling webhook" in refusal(evict, queued, 90000, "alice")
        evict(queued, 3600, "alice")
        evict(queued, 90000, "admin")
        delete = partial(tenant.plane.request, "DELETE", user="alice")
        assert "failed calling webhook" in refusal(delete, JOBS.path(tenant.name, "child"))
        assert "failed calling webhook" in refusal(tenant.patch, RAY_CLUSTERS, "waiting", growth, user="alice")
        tenant.patch(RAY_CLUSTERS, "autoscaled", growth, user="alice")
        delete(RAY_CLUSTERS.path(tenant.name, "autoscaled"))
    finally:
        tenant.installed.adapter.start()
        tenant.installed.wait_until_attached()
    tenant.phase(queued, "Succeeded")
    tenant.wait_field(JOBS, "queued", "status.failed", 1)
    tenant.wait_field(JOBS, "missed", "spec.podReplacementPolicy", "Failed")


def test_no_grace_period_keeps_a_preemptor_waiting_beyond_the_limit(tenant):
    def grace_of(job):
        return tenant.get(JOBS, job)["spec"]["template"]["spec"]["terminationGracePeriodSeconds"]

    tenant.queue(preemption=PREEMPTING)
    manifest = tenant.job_manifest("applied", queue="nowhere", pod=ENDLESS)
    for _ in range(2):
        applied = tenant.plane.try_kubectl("apply", "-f", "-", stdin=manifest)
        assert (applied.returncode, "was lowered from 86400 to 3600" in applied.stderr) == (0, True), applied.stderr
    tenant.job("unqueued", queue=None, pod=ENDLESS, suspend=True)
    tenant.job("checkpoints", queue="nowhere", pod=SLOW)
    assert [grace_of(each) for each in ("applied", "unqueued", "checkpoints")] == [3600, 86400, 3600]
    joining = {"metadata": {"labels": {labels.QUEUE_NAME: "main"}}}
    assert "at most 3600 s to stop" in refusal(tenant.patch, JOBS, "unqueued", joining)

    tenant.unreviewed("POST", JOBS.path(tenant.name), tenant.job_manifest("inherited", pod=ENDLESS, suspend=True))
    pod = tenant.wait_pods("inherited")[0]["metadata"]["name"]
    tenant.schedule(pod)
    longer = {"gracePeriodSeconds": 90000}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}, "deleteOptions": longer}
    assert "at most 3600 s" in refusal(tenant.plane.request, "DELETE", PODS.path(tenant.name, pod), longer)
    evict = "POST", PODS.path(tenant.name, pod, "eviction") + "?dryRun=All", eviction
    eventually(lambda: "at most 3600 s" in objects.refusal(tenant.plane.request, *evict))
    tenant.job("next", labels=tenant.priority_label(9))
    tenant.wait_field(PODS, pod, "metadata.deletionGracePeriodSeconds", 3600)
    assert tenant.record("inherited")["state"] == "Evicting"


def test_a_pod_on_a_lost_node_keeps_it_only_for_its_grace_period(tenant):
    tenant.queue(preemption=PREEMPTING)
    pod = run_job(tenant, "first", terminationGracePeriodSeconds=2)
    tenant.job("next", labels=tenant.priority_label(9))
    tenant.wait_running("next")
    assert tenant.record("next")["admittedAt"] > tenant.record("first")["evictedAt"] + 1000
    assert deleting(tenant.get(PODS, pod))


def test_orphaned_pods_run_on_their_quota_until_it_is_needed(tenant):
    tenant.queue(preemption=PREEMPTING)
    pod, workload = run_job(tenant, "first"), tenant.workload_name("first")
    tenant.job("next")
    tenant.delete(JOBS, "first", "Orphan")
    eventually(lambda: tenant.get(JOBS, "first") is None)
    assert_holds_quota(tenant, workload)
    assert not deleting(tenant.get(PODS, pod))
    tenant.patch(JOBS, "next", {"metadata": {"labels": tenant.priority_label(9)}})
    wait_terminating(tenant, pod)
    tenant.kill(pod)
    tenant.wait_running("next")


def test_a_group_named_after_a_deleted_jobs_workload_waits_for_that_jobs_pods(tenant):
    tenant.queue()
    pod, workload = run_job(tenant, "first"), tenant.workload_name("first")
    tenant.job("next")
    tenant.wait_condition("first", "Admitted")
    tenant.delete(JOBS, "first")
    wait_terminating(tenant, pod)
    objects.refusal(tenant.delete, WORKLOADS, workload)  # Unless the garbage collector has been quicker.
    tenant.member("heir", total=1, group=workload)
    assert_holds_quota(tenant, workload)
    tenant.kill(pod)
    tenant.wait_running("next")
    tenant.finish("next")
    eventually_equal(lambda: tenant.pod_states()["heir"], "started")


def test_a_job_that_its_user_suspends_resumes_only_after_its_old_pods(tenant):
    tenant.queue()
    pod = run_job(tenant, "first")
    tenant.job("next")
    tenant.delete(PODS, pod)
    tenant.patch(JOBS, "first", {"spec": {"suspend": True}})
    assert_holds_quota(tenant, tenant.workload_name("first"))
    assert tenant.running() == set()
    tenant.kill(pod)
    tenant.wait_running("first")


def test_a_status_that_counts_a_live_pod_as_done_does_not_free_its_quota(tenant):
    """Kubernetes' Job controller counts a success twice if that pod was orphaned and adopted again."""
    tenant.queue(cpu=3)
    job = started(tenant, "JobSet", {"replicatedJobs": [replicated_job("a", 3)]})
    run_pod(tenant, job)
    tenant.job("later", queue="nowhere")  # By its condition, the adapter has had time to see the pod.
    tenant.wait_condition("later", "QuotaReserved", "False")
    tenant.patch(
        CUSTOM["JobSet"], "job", {"status": {"replicatedJobsStatus": [{"name": "a", "succeeded": 3}]}}, "status"
    )
    tenant.wait_used(1)
    tenant.phase("worker", "Succeeded")
    tenant.wait_used(0)


def test_the_pods_of_an_unmanaged_copy_are_not_the_jobs(tenant):
    tenant.queue()
    tenant.job("first")
    tenant.wait_pods("first")
    template = tenant.get(JOBS, "first")["spec"]["template"]
    template["metadata"]["labels"] = {k: v for k, v in template["metadata"]["labels"].items() if "kueue" in k}
    tenant.job("copy", queue=None, template=template)
    tenant.wait_pods("copy")
    tenant.job("next")
    tenant.finish("first")
    tenant.wait_running("copy", "next")


@pytest.mark.parametrize(
    ("kind", "is_missed"),
    [("JobSet", False), ("PyTorchJob", False), ("MPIJob", False), ("RayCluster", False), ("RayCluster", True)],
)
def test_a_victim_whose_operator_does_nothing_is_stopped_all_the_same(tenant, kind, is_missed):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    job = started(tenant, kind, JOBS_OF_EVERY_KIND[kind][0])
    run_pod(tenant, job)
    active = {"state": "ready", "replicatedJobsStatus": [{"active": 1}], "replicaStatuses": {"Worker": {"active": 1}}}
    tenant.patch(CUSTOM[kind], "job", {"status": active}, "status")
    tenant.job("next", labels=tenant.priority_label(9))
    wait_terminating(tenant, "worker")
    assert_holds_quota(tenant, workload_of(job))
    with tenant.outage() if is_missed else contextlib.nullcontext():
        tenant.kill("worker")
    tenant.wait_running("next")


def test_workers_that_outlive_a_finished_job_are_removed_before_its_quota_is_free(tenant):
    tenant.queue(cpu=3)
    job = started(tenant, "MPIJob", replica_specs("mpi", Launcher=1, Worker=2))
    run_pod(tenant, job)
    tenant.job("next")
    tenant.patch(MPI_JOBS, "job", {"status": conditions("Succeeded")}, "status")
    wait_terminating(tenant, "worker")
    tenant.wait_event("LeftoverPodsDeleted", "worker")
    assert_holds_quota(tenant, workload_of(job))
    tenant.kill("worker")
    tenant.wait_running("next")
    tenant.wait_workload_condition(workload_of(job), "Finished", reason="Succeeded")


def test_a_finished_ray_job_keeps_its_cluster_on_its_quota_until_it_is_preempted(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    job = started(tenant, "RayJob", ray_job(submissionMode="HTTPMode", ttlSecondsAfterFinished=3600))
    cluster = tenant.add(RAY_CLUSTERS, "cluster", ray_cluster(small=2), ownerReferences=controlled_by(job))
    run_pod(tenant, job, cluster)
    tenant.job("next")
    tenant.patch(RAY_JOBS, "job", {"status": {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}}, "status")
    tenant.patch(RAY_CLUSTERS, "cluster", {"status": {"state": "ready"}}, "status")
    assert_holds_quota(tenant, workload_of(job))
    assert not deleting(tenant.get(PODS, "worker"))
    assert not tenant.get(RAY_CLUSTERS, "cluster")["spec"].get("suspend")

    tenant.patch(JOBS, "next", {"metadata": {"labels": tenant.priority_label(9)}})
    eventually(lambda: tenant.get(RAY_CLUSTERS, "cluster") is None)
    tenant.kill("worker")
    tenant.wait_running("next")
    tenant.wait_workload_condition(workload_of(job), "Finished", reason="Succeeded")


def test_an_interactive_ray_job_that_waits_for_its_user_can_be_preempted(tenant):
    tenant.queue(cpu=3, preemption=PREEMPTING)
    job = started(tenant, "RayJob", ray_job(submissionMode="InteractiveMode"))
    tenant.patch(RAY_JOBS, "job", {"status": {"jobDeploymentStatus": "Waiting"}}, "status")
    tenant.wait_workload_condition(workload_of(job), "PodsReady")
    tenant.job("next", labels=tenant.priority_label(9))
    tenant.wait_field(RAY_JOBS, "job", "status.jobDeploymentStatus", "Suspending")
    assert_holds_quota(tenant, workload_of(job))
    tenant.patch(RAY_JOBS, "job", {"status": {"jobDeploymentStatus": "Suspended"}}, "status")
    tenant.wait_running("next")


def test_pods_that_outlast_their_job_are_charged_again_after_redis_is_emptied(tenant):
    tenant.queue(cpu=4)
    job = started(tenant, "MPIJob", replica_specs("mpi", Launcher=1, Worker=2))
    run_pod(tenant, job)
    pod, workload = run_job(tenant, "evicted"), tenant.workload_name("evicted")
    tenant.set_active(workload, False)
    wait_terminating(tenant, pod)
    tenant.wait_workload_condition(workload, "Evicted")  # An edit undone before it is shown lasts only in the log.
    tenant.set_active(workload, True)
    tenant.job("next", cpu=3)
    with down_and_emptied(tenant.installed):
        tenant.patch(MPI_JOBS, "job", {"status": conditions("Succeeded")}, "status")

    wait_terminating(tenant, "worker")
    tenant.wait_state("evicted", "Admitted")
    tenant.wait_counts(pending=1, admitted=2)
    assert tenant.running() == set()
    for name in ("worker", pod):
        tenant.kill(name)
    tenant.wait_running("evicted", "next")
