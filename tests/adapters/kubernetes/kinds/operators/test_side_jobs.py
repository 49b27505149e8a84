"""The Jobs that KubeRay makes beside a cluster run only on quota, and on its flavor."""

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import SPOT, component
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, assert_holds_quota
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes import kuberay
from tests.support.kubernetes.job_kinds import CUSTOM, ray_job, template
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.kubernetes.kuberay import FAULT_TOLERANT
from tests.support.kubernetes.tenant import QUEUE, deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods.pod import gate_names
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.commands import Delete
from tidegate.engine.store.store import Store
from tools.kubernetes import sample_manifests as samples

CLUSTERS, RAY_JOBS = CUSTOM["RayCluster"], CUSTOM["RayJob"]
FLAVOR = {"nodeLabels": {"pool": "spot"}, "tolerations": [SPOT]}
RAY_JOB = ray_job(submissionMode="HTTPMode", rayClusterSpec=FAULT_TOLERANT)
SPECS = {
    "RayCluster": FAULT_TOLERANT,
    "RayJob": RAY_JOB,
    "RayService": {"rayClusterConfig": FAULT_TOLERANT},
    "AppWrapper": {"components": [component(RAY_JOBS, RAY_JOB)]},
}


def started(tenant, kind, spec=None, **metadata):
    created = tenant.add(CUSTOM[kind], "job", spec or SPECS[kind], **metadata)
    tenant.wait_workload_condition(workload_of(created), "Admitted")
    return wait_started(tenant, kind)


def wait_started(tenant, kind):
    eventually(lambda: dig(tenant.get(CUSTOM[kind], "job"), "metadata", "annotations", names.ADMISSION))
    return tenant.get(CUSTOM[kind], "job")


def delete(tenant, cluster):
    tenant.delete(CLUSTERS, cluster["metadata"]["name"])


def assert_runs_for(tenant, job, workload, pod_set):
    def marks():
        return [
            (
                dig(pod, "metadata", "annotations", labels.WORKLOAD),
                dig(pod, "metadata", "labels", labels.POD_SET),
                pod["spec"].get("nodeSelector"),
                SPOT in pod["spec"].get("tolerations", ()),
                gate_names(pod),
            )
            for pod in tenant.pods(job)
        ]

    eventually_equal(marks, [(workload, pod_set, {"pool": "spot"}, True, [])])


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("RayCluster", "deleted"),
        ("RayJob", "deleted"),
        ("RayJob", "finished"),
        ("RayJob", "preempted"),
        ("RayService", "preempted"),
        ("AppWrapper", "preempted"),
    ],
)
def test_the_heads_quota_is_held_until_its_redis_has_been_emptied(tenant, kind, cause):
    tenant.queue(cpu=1, flavor_spec=FLAVOR, preemption=PREEMPTING)
    job = started(tenant, kind)
    cluster = kuberay.make_cluster(tenant, job)
    delete(tenant, cluster)
    tenant.job("next")
    assert_holds_quota(tenant, workload_of(job))
    if cause == "finished":
        tenant.patch(RAY_JOBS, "job", {"status": {"jobDeploymentStatus": "Complete"}}, "status")
    elif cause == "deleted":
        tenant.delete(CUSTOM[kind], "job")
    elif kind == "AppWrapper":
        tenant.delete(RAY_JOBS, "inner")
    if cause == "preempted" or kind == "RayCluster":
        tenant.patch(JOBS, "next", {"metadata": {"labels": tenant.priority_label(9)}})
        tenant.wait_workload_condition(workload_of(job), "Evicted")
    assert_holds_quota(tenant, workload_of(job))

    created = kuberay.create_as_reviewed(tenant, kuberay.cleanup_job(cluster))
    assert created["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "200m"}
    assert_runs_for(tenant, "cleanup", workload_of(job), "job-0" if kind == "AppWrapper" else "head")
    assert_holds_quota(tenant, workload_of(job))
    tenant.finish("cleanup")
    tenant.wait_field(JOBS, "cleanup", "status.succeeded", 1)
    kuberay.let_go(tenant, cluster)
    tenant.wait_running("next")


def test_a_clean_up_with_its_heads_queue_label_runs_on_the_heads_quota(tenant):
    tenant.queue(cpu=1, flavor_spec=FLAVOR)
    cluster = kuberay.make_cluster(tenant, started(tenant, "RayCluster"))
    delete(tenant, cluster)
    job = kuberay.cleanup_job(cluster)
    job["metadata"]["labels"][labels.QUEUE_NAME] = QUEUE
    kuberay.create_as_reviewed(tenant, job)
    assert_runs_for(tenant, "cleanup", workload_of(cluster), "head")
    kuberay.let_go(tenant, cluster)


def test_an_elastic_clusters_clean_up_is_not_gated_even_after_redis_is_emptied(tenant):
    tenant.queue(cpu=1, flavor_spec=FLAVOR)
    cluster = kuberay.make_cluster(tenant, started(tenant, "RayCluster", annotations={labels.ELASTIC_JOB: "true"}))
    tenant.job("next")
    with down_and_emptied(tenant.installed):
        delete(tenant, cluster)
        tenant.unreviewed("POST", JOBS.path(tenant.name), kuberay.cleanup_job(cluster))
    assert_runs_for(tenant, "cleanup", workload_of(cluster), "head")
    assert_holds_quota(tenant, workload_of(cluster))
    kuberay.let_go(tenant, cluster)
    tenant.wait_running("next")


def test_a_clean_up_does_not_queue_by_itself_while_its_clusters_adoption_is_on_its_way(tenant):
    cluster = kuberay.make_cluster(tenant, started(tenant.queue(cpu=1, flavor_spec=FLAVOR), "RayCluster"))
    installed, workload = tenant.installed, workload_of(cluster)
    installed.adapter.stop()
    try:
        loss = Delete(kind="Workload", name=workload, namespace=tenant.name, uid=cluster["metadata"]["uid"])
        Store.open(installed.redis.url).inboxes.send([loss], "control")
        eventually(lambda: not tenant.record_named(workload))
        installed.admitter.stop()
        delete(tenant, cluster)
        job = kuberay.cleanup_job(cluster)
        tenant.unreviewed("POST", JOBS.path(tenant.name), job | {"spec": job["spec"] | {"suspend": True}})
        installed.adapter.start()
        for name in ("first", "second"):  # By the second's stop, the cluster has had its steps.
            tenant.unreviewed("POST", JOBS.path(tenant.name), samples.job(name, tenant.name, "nowhere", {}))
            tenant.wait_field(JOBS, name, "spec.suspend", True)
    finally:
        for process in (installed.admitter, installed.adapter):
            if not process.running:
                process.start()
        installed.wait_until_attached()
    assert_runs_for(tenant, "cleanup", workload, "head")
    kuberay.let_go(tenant, cluster)


@pytest.mark.parametrize(("kind", "reviewed"), [("RayCluster", False), ("RayService", True)])
def test_a_clean_up_for_which_no_quota_is_held_queues_by_itself(tenant, kind, reviewed):
    tenant.queue(cpu=0, flavor_spec=FLAVOR)
    cluster = kuberay.make_cluster(tenant, tenant.add(CUSTOM[kind], "job", SPECS[kind]))
    delete(tenant, cluster)
    job = kuberay.cleanup_job(cluster)
    if reviewed:
        kuberay.create_as_reviewed(tenant, job)
    else:
        job["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "200m"}}
        tenant.unreviewed("POST", JOBS.path(tenant.name), job)
    tenant.wait_condition("cleanup", "QuotaReserved", "False")
    assert (tenant.running(), tenant.workload("cleanup")["spec"]["queueName"]) == (set(), QUEUE)
    tenant.set_quota("200m")
    assert_runs_for(tenant, "cleanup", tenant.workload_name("cleanup"), "main")
    tenant.wait_used("200m")
    tenant.finish("cleanup")
    tenant.wait_used(0)
    kuberay.let_go(tenant, cluster)


def test_a_cluster_goes_although_its_clean_up_is_never_admitted(tenant):
    created = tenant.queue(cpu=0).add(CLUSTERS, "job", FAULT_TOLERANT)
    cluster = kuberay.make_cluster(tenant, created, annotations={"ray.io/gcs-ft-deletion-timeout": "1"})
    delete(tenant, cluster)
    kuberay.create_as_reviewed(tenant, kuberay.cleanup_job(cluster))
    eventually(lambda: tenant.get(CLUSTERS, "job") is None)
    tenant.wait_event("CleanupAbandoned", "may leave keys in Redis")


def test_a_clean_up_that_never_comes_holds_quota_no_longer_than_kuberay_waits(tenant):
    job = started(tenant.queue(cpu=1), "RayCluster")
    cluster = kuberay.make_cluster(tenant, job, annotations={"ray.io/gcs-ft-deletion-timeout": "2"})
    delete(tenant, cluster)
    tenant.job("next")
    tenant.wait_running("next")
    kuberay.let_go(tenant, cluster)


def test_the_clean_up_of_a_services_last_cluster_has_the_heads_quota_only_until_the_next_needs_it(tenant):
    tenant.queue(cpu=0, flavor_spec=FLAVOR)
    old = kuberay.make_cluster(tenant, tenant.add(CUSTOM["RayService"], "job", SPECS["RayService"]), "old")
    tenant.set_quota(1)
    service = wait_started(tenant, "RayService")
    eventually(lambda: deleting(tenant.get(CLUSTERS, "old")))
    kuberay.create_as_reviewed(tenant, kuberay.cleanup_job(old))
    assert_runs_for(tenant, "cleanup", workload_of(service), "head")
    new = kuberay.make_cluster(tenant, service, "new")
    tenant.wait_condition("cleanup", "QuotaReserved", "False")
    assert tenant.running() == set()
    for cluster in (old, new):
        kuberay.let_go(tenant, cluster)


@pytest.mark.parametrize("reviewed", [True, False])
def test_a_wrapped_ray_jobs_submitter_goes_to_its_flavor(tenant, reviewed):
    tenant.queue(cpu=8, flavor_spec=FLAVOR)
    components = [component(RAY_JOBS, ray_job(submitterPodTemplate=template())) for _ in range(2)]
    components[0]["template"]["metadata"]["name"] = "other"
    wrapper = started(tenant, "AppWrapper", {"components": components})
    job = kuberay.submitter_job(kuberay.unwrap(tenant, wrapper, 1))
    if reviewed:
        kuberay.create_as_reviewed(tenant, job)
    else:
        tenant.unreviewed("POST", JOBS.path(tenant.name), job)
    assert_runs_for(tenant, "inner", workload_of(wrapper), "job-5")
    tenant.wait_counts(pending=0, admitted=1)
    tenant.set_active(workload_of(wrapper), False)
    tenant.wait_running()
