"""Described kinds on the real control plane. Each test plays the operator, by writing status and making children."""

import pytest

from tests.support.kubernetes import objects
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    conditions,
    controlled_by,
    crd,
    ray_cluster,
    ray_job,
    replica_specs,
    replicated_job,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.fields import parts_of
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, Resource, dig
from tidegate.adapters.kubernetes.webhook.registrar import CRDS
from tools.kubernetes import sample_manifests as samples

JOB_SETS, RAY_JOBS, RAY_CLUSTERS = CUSTOM["JobSet"], CUSTOM["RayJob"], CUSTOM["RayCluster"]
DESCRIPTIONS = {each.kind: each for each in BUILT_IN.values()}
SUCCEEDED = conditions("Succeeded")

# A spec with 3 CPUs of pods, and the status with which it succeeds.
JOBS_OF_EVERY_KIND = {
    "JobSet": ({"replicatedJobs": [replicated_job("a"), replicated_job("b", 2)]}, conditions("Completed")),
    "PyTorchJob": (replica_specs("pytorch", Master=1, Worker=2), SUCCEEDED),
    "TFJob": (replica_specs("tf", Chief=1, PS=1, Worker=1), SUCCEEDED),
    "XGBoostJob": (replica_specs("xgb", Master=1, Worker=2), SUCCEEDED),
    "PaddleJob": (replica_specs("paddle", Worker=3), SUCCEEDED),
    "JAXJob": (replica_specs("jax", Worker=3), SUCCEEDED),
    "MPIJob": (replica_specs("mpi", Launcher=1, Worker=2), SUCCEEDED),
    "RayJob": (ray_job(submissionMode="HTTPMode"), {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}),
    "RayCluster": (ray_cluster(small=2), None),
}


def test_every_kind_is_suspended_started_on_its_flavor_and_finished_in_turn(tenant):
    tenant.queue(cpu=3, flavor_spec={"nodeLabels": {"pool": "spot"}})
    for kind, (spec, success) in JOBS_OF_EVERY_KIND.items():
        resource, description = CUSTOM[kind], DESCRIPTIONS[kind]
        created = tenant.add(resource, "job", spec)
        assert dig(created, *description.suspend.split(".")) is True
        tenant.wait_field(resource, "job", description.suspend, False)
        parts = parts_of(description, tenant.get(resource, "job"))
        assert all(part.template["spec"]["nodeSelector"] == {"pool": "spot"} for part in parts)
        assert sum(count for _, count in tenant.wait_pod_sets(workload_of(created))) == 3
        if success:
            tenant.patch(resource, "job", {"status": success}, "status")
            tenant.wait_workload_condition(workload_of(created), "Finished", reason="Succeeded")
    tenant.delete(RAY_CLUSTERS, "job")
    tenant.wait_counts(pending=0, admitted=0)


def test_a_job_set_covers_its_children_and_gives_back_quota_only_once_it_has_stopped(tenant):
    tenant.queue(cpu=3, flavor_spec={"nodeLabels": {"pool": "spot"}})
    created = tenant.add(JOB_SETS, "set", {"replicatedJobs": [replicated_job("a", 3)]})
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    child = tenant.job_manifest("set-a-0")
    child["metadata"]["ownerReferences"] = controlled_by(created)
    assert tenant.create(child)["spec"]["suspend"] is False
    assert not marks.gate_names(tenant.wait_pods("set-a-0")[0])

    def report(**counts):
        tenant.patch(JOB_SETS, "set", {"status": {"replicatedJobsStatus": [{"name": "a", **counts}]}}, "status")

    report(active=2, ready=2, succeeded=1)
    tenant.wait_workload_condition(workload_of(created), "PodsReady")
    tenant.wait_used(2)
    tenant.wait_counts(pending=0, admitted=1)

    tenant.set_active(workload_of(created), False)
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", True)
    tenant.wait_workload_condition(workload_of(created), "Evicted")
    assert tenant.used_cpu() == "2"
    report(active=0, succeeded=1)
    tenant.wait_used(0)
    assert tenant.get(JOB_SETS, "set")["spec"] == created["spec"]


def report_replicas(tenant, **statuses):
    listed = [{"name": name, **counts} for name, counts in statuses.items()]
    tenant.patch(JOB_SETS, "set", {"status": {"replicatedJobsStatus": listed}}, "status")


def test_a_job_set_that_may_restart_keeps_the_quota_of_its_succeeded_replicas(tenant):
    tenant.queue(cpu=3)
    spec = {"replicatedJobs": [replicated_job("a", 3)], "failurePolicy": {"maxRestarts": 1}}
    workload = workload_of(tenant.add(JOB_SETS, "set", spec))
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    tenant.job("next", cpu=2)
    report_replicas(tenant, a={"active": 1, "ready": 1, "succeeded": 2})
    tenant.wait_workload_condition(workload, "PodsReady")
    report_replicas(tenant, a={"active": 3})
    tenant.wait_workload_condition(workload, "PodsReady", "False")
    assert (tenant.running(), tenant.get(JOB_SETS, "set")["metadata"]["generation"]) == (set(), 2)


def test_a_job_set_runs_again_on_the_quota_for_what_is_left_and_never_on_less(tenant):
    tenant.queue(cpu=4)
    workload = workload_of(tenant.add(JOB_SETS, "set", {"replicatedJobs": [replicated_job("a", 4)]}))
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    report_replicas(tenant, a={"succeeded": 3})
    tenant.wait_used(1)
    tenant.set_active(workload, False)
    tenant.wait_used(0)
    tenant.job("other", cpu=3)
    tenant.wait_running("other")
    stopped = tenant.get(JOB_SETS, "set")["metadata"]["generation"]
    tenant.set_active(workload, True)
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    report_replicas(tenant, a={"ready": 1, "succeeded": 3})
    tenant.wait_workload_condition(workload, "PodsReady")
    assert tenant.get(JOB_SETS, "set")["metadata"]["generation"] == stopped + 1

    report_replicas(tenant, a={"succeeded": 2})  # Its operator makes a deleted Job again.
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.get(JOB_SETS, "set")["spec"]["suspend"]


def test_a_stage_is_waited_for_only_once_it_is_due(tenant):
    tenant.queue(cpu=3)
    later = replicated_job("train", 2) | {"dependsOn": [{"name": "fetch", "status": "Complete"}]}
    workload = workload_of(tenant.add(JOB_SETS, "set", {"replicatedJobs": [replicated_job("fetch"), later]}))
    tenant.wait_workload_condition(workload, "PodsReady", "False")
    report_replicas(tenant, fetch={"ready": 1}, train={})
    tenant.wait_workload_condition(workload, "PodsReady")
    report_replicas(tenant, fetch={"succeeded": 1}, train={"ready": 1})
    tenant.wait_workload_condition(workload, "PodsReady", "False")
    report_replicas(tenant, fetch={"succeeded": 1}, train={"ready": 2})
    tenant.wait_workload_condition(workload, "PodsReady")


def test_the_default_submitter_of_a_ray_job_is_sent_to_its_flavor(tenant):
    tenant.queue(flavor_spec={"nodeLabels": {"pool": "spot"}})
    groups = samples.resource_groups({tenant.name: {"cpu": 4, "memory": "1Gi"}})
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": groups}})
    created = tenant.add(RAY_JOBS, "job", ray_job())
    tenant.wait_used("3500m")
    tenant.wait_field(RAY_JOBS, "job", "spec.submitterPodTemplate.spec.nodeSelector", {"pool": "spot"})
    pod = tenant.get(RAY_JOBS, "job")["spec"]["submitterPodTemplate"]["spec"]
    assert (pod["containers"][0]["image"], pod["restartPolicy"]) == (
        template()["spec"]["containers"][0]["image"],
        "Never",
    )
    tenant.set_active(workload_of(created), False)
    tenant.wait_field(RAY_JOBS, "job", "spec", created["spec"])


def test_the_children_of_a_waiting_parent_do_not_run(tenant):
    tenant.queue(cpu=1)
    parent = tenant.add(RAY_JOBS, "parent", ray_job())
    cluster = tenant.add(RAY_CLUSTERS, "cluster", ray_cluster(), ownerReferences=controlled_by(parent))
    grandchild = tenant.job_manifest("grandchild")
    grandchild["metadata"]["ownerReferences"] = controlled_by(cluster)
    tenant.create(grandchild)
    tenant.wait_field(RAY_CLUSTERS, "cluster", "spec.suspend", True)
    tenant.wait_field(JOBS, "grandchild", "spec.suspend", True)
    tenant.wait_counts(pending=1, admitted=0)


def test_a_running_job_that_is_scaled_up_unreviewed_queues_again(tenant):
    tenant.queue(cpu=2)
    tenant.add(RAY_CLUSTERS, "ray", ray_cluster(small=1))
    tenant.wait_field(RAY_CLUSTERS, "ray", "spec.suspend", False)
    growth = [{"op": "add", "path": "/spec/workerGroupSpecs/0/minReplicas", "value": 2}]
    tenant.unreviewed("PATCH", RAY_CLUSTERS.path(tenant.name, "ray"), growth)
    tenant.wait_counts(pending=1, admitted=0)
    assert tenant.patch(RAY_CLUSTERS, "ray", {"spec": {"suspend": False}})["spec"]["suspend"] is True
    tenant.set_quota(3)
    tenant.wait_used(3)


def test_a_ray_job_on_an_existing_cluster_is_left_alone(tenant):
    tenant.queue(cpu=9)
    assert "suspend" not in tenant.add(RAY_JOBS, "guest", {"clusterSelector": {"ray.io/cluster": "shared"}})["spec"]
    tenant.add(RAY_JOBS, "own", ray_job(submissionMode="HTTPMode"))
    tenant.wait_used(3)
    assert "suspend" not in tenant.get(RAY_JOBS, "guest")["spec"] and not tenant.events("guest")


@pytest.mark.parametrize(
    ("resource", "spec", "field"),
    [
        (RAY_JOBS, ray_job(shutdownAfterJobFinishes=False), "spec.shutdownAfterJobFinishes"),
        (RAY_CLUSTERS, ray_cluster(head=1), "spec.workerGroupSpecs[0]"),
    ],
)
def test_an_invalid_job_is_refused_only_if_it_is_queued(tenant, resource, spec, field):
    assert field in refusal(tenant.add, resource, "bad", spec)
    assert tenant.add(resource, "unmanaged", spec, queue=None)["spec"] == spec


def test_a_users_kind_is_queued_once_its_crd_is_installed(tenant):
    renders = Resource("example.com/v1", "Render", "renders")
    tenant.queue(cpu=2).create(crd(renders), CRDS)
    tenant.plane.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd/renders.example.com")
    created = tenant.add(renders, "film", {"workers": 2, "worker": template()})
    assert created["spec"]["paused"] is True
    tenant.wait_field(renders, "film", "spec.paused", False)
    assert tenant.wait_pod_sets(workload_of(created)) == [("frames", 2)]
    dry_run = renders.path(tenant.name, "film", "scale") + "?dryRun=All"

    def refusal_of_scaling_down():
        return objects.refusal(tenant.plane.request, "PATCH", dry_run, {"spec": {"replicas": 1}})

    eventually(lambda: "cannot give up some of its pods" in refusal_of_scaling_down())
    tenant.patch(renders, "film", {"status": {"phase": "Error"}}, "status")
    tenant.wait_workload_condition(workload_of(created), "Finished", reason="Failed")

    tenant.add(renders, "sequel", {"workers": 2, "worker": template()})
    tenant.wait_used(2)
    tenant.job("after")
    tenant.delete(CRDS, "renders.example.com")
    eventually(lambda: tenant.get(CRDS, "renders.example.com") is None)
    tenant.wait_running("after")
