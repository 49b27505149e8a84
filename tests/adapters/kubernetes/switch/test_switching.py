"""One cluster goes there, back, there again and back again, and then loses Tidegate. The tests run in this order."""

from types import SimpleNamespace

import pytest

from tests.adapters.kubernetes.switch import imitation
from tests.adapters.kubernetes.switch.site import Site
from tests.support.kubernetes import kuberay
from tests.support.kubernetes.elastic_jobs import ELASTIC, elastic_job, wait_released
from tests.support.kubernetes.job_kinds import CUSTOM, ray_job, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.placed_tenant import IN_A_RACK, PlacedTenant
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE, SLICE_NAME
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.pods.group import WAITING_FOR_PODS
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import now_ms, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import (
    ADMISSION_CHECKS,
    CLUSTER_QUEUES,
    JOBS,
    LOCAL_QUEUES,
    NAMESPACES,
    PODS,
    WORKLOADS,
    dig,
)
from tidegate.adapters.kubernetes.switch.directions import ToKueue, ToTidegate
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples

pytestmark = pytest.mark.server

IMAGE = "example.com/tidegate:1"
RAY_JOBS, RAY_CLUSTERS = CUSTOM["RayJob"], CUSTOM["RayCluster"]
WAITING = ["w1", "w2", "w3"]


def start_as_kueue(tenant, workload, job, gates=()):
    annotations = {labels.WORKLOAD: workload["metadata"]["name"], **workload["metadata"].get("annotations", {})}
    pods = {"metadata": {"labels": {labels.POD_SET: "main"}, "annotations": annotations}}
    pods["spec"] = {"schedulingGates": [{"name": each} for each in gates]} if gates else {}
    tenant.patch(JOBS, job, {"spec": {"suspend": False, "template": pods}})


def slice_of(site, job, name, count, first=""):
    """Kueue gives an elastic job's Workloads other names than it gives the rest."""
    return site.queue_as_kueue(job, {"main": (count, template())}, name, ELASTIC | {SLICE_NAME: first or name})


def leave_a_growing_job(site):
    """It has quota for two of its three pods."""
    tenant = PlacedTenant(site).queue(cpu=2)
    job = elastic_job(tenant, "growing", 3)
    admitted = slice_of(site, job, "first", 2)
    site.admit_as_kueue(admitted, tenant.name)
    start_as_kueue(tenant, admitted, "growing", [ELASTIC_GATE])
    slice_of(site, job, "growth", 3, first="first")
    for name in wait_released(tenant, "growing", 0, 3)[1][:2]:
        tenant.patch(PODS, name, {"spec": {"schedulingGates": None}})
    return tenant


def leave_evicted_work(site):
    """A deactivated group whose deleted Pod only Kueue's finalizer keeps, and a Job that is backing off."""
    tenant, one_pod = PlacedTenant(site).queue(cpu=1), {"main": (1, template())}
    pod = tenant.member("old", total=1, labels={marks.MANAGED: "true"}, finalizers=[marks.MANAGED])
    group = site.queue_as_kueue(pod, one_pod, "group", {marks.IS_GROUP_WORKLOAD: "true"})
    tenant.patch(WORKLOADS, "group", {"spec": {"active": False}})
    conditions = [condition(each, True, "Deactivated", "", now_ms()) for each in ("Evicted", WAITING_FOR_PODS)]
    site.set_status_as_kueue(group, {"conditions": conditions, **evictions("Deactivated", 1)})
    tenant.delete(PODS, "old")
    site.set_status_as_kueue(site.queue_as_kueue(tenant.job("late"), one_pod), BACKING_OFF)
    tenant.queued_at = group["metadata"]["creationTimestamp"]
    return tenant


def leave_a_group_whose_pod_lingers(site):
    tenant = PlacedTenant(site).queue(cpu=1)
    tenant.member("slow", total=1, finalizers=["example.com/slow"])
    tenant.wait_workload_condition("group", "Admitted")
    tenant.wait_pod_states(started="slow")
    tenant.set_active("group", False)
    tenant.wait_workload_condition("group", WAITING_FOR_PODS)
    return tenant


def start_a_ray_cluster(site):
    tenant = PlacedTenant(site).queue(cpu=9)
    tenant.add(RAY_CLUSTERS, "tolerant", kuberay.FAULT_TOLERANT)
    tenant.wait_field(RAY_CLUSTERS, "tolerant", "spec.suspend", False)
    return tenant


def leave_a_held_clean_up(tenant):
    """As the webhook leaves it, for an adapter that stops before it has started the Job."""
    ray_cluster = kuberay.make_cluster(tenant, tenant.get(RAY_CLUSTERS, "tolerant"))
    tenant.delete(RAY_CLUSTERS, "tolerant")
    job = kuberay.cleanup_job(ray_cluster)
    job["spec"] |= {"suspend": True, "podReplacementPolicy": "Failed"}
    del job["spec"]["template"]["metadata"]["annotations"][names.CHARGE]
    tenant.create(job)
    return ray_cluster


def evictions(reason, count):
    return {"schedulingStats": {"evictions": [{"reason": reason, "underlyingCause": "", "count": count}]}}


BACKING_OFF = {
    "accumulatedPastExecutionTimeSeconds": 500,
    "requeueState": {"count": 2, "requeueAt": "2200-01-01T00:00:00Z"},
    "admissionChecks": [
        {
            "name": "old",
            "state": "Pending",
            "message": "",
            "retryCount": 1,
            "lastTransitionTime": "2020-01-01T00:00:00Z",
        }
    ],
    **evictions("PodsReadyTimeout", 2),
}


def assert_evicted_work_is_kept(tenant):
    eventually_equal(lambda: tenant.record_named("group").get("createdAt"), time_ms(tenant.queued_at))
    assert tenant.record_named("group")["active"] is False
    tenant.wait_state("late", "Pending")
    late = tenant.record("late")
    assert (late["pastExecutionMs"], late["requeueCount"], late["evictions"][0]["count"]) == (500_000, 2, 2)
    assert late["requeueAt"] == time_ms(BACKING_OFF["requeueState"]["requeueAt"])
    tenant.wait_pod_states()


def gates_of(tenant, job):
    return sorted(marks.gate_names(pod) for pod in tenant.pods(job))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("switch")) as site:
        team, racks = PlacedTenant(site).queue(cpu=2), PlacedTenant(site).racks("a0 b0", cpu=4)
        one_pod = {"main": (1, template())}

        running = site.queue_as_kueue(team.job("running"), one_pod)
        site.admit_as_kueue(running, team.name)
        start_as_kueue(team, running, "running")
        pod = team.pod("pod", labels={marks.MANAGED: "true"}, finalizers=[marks.MANAGED])
        site.admit_as_kueue(site.queue_as_kueue(pod, one_pod), team.name)
        timed_out = site.queue_as_kueue(team.job("timed-out"), one_pod)
        gated = template(schedulingGates=[{"name": ELASTIC_GATE}])
        waiting = [slice_of(site, elastic_job(team, "elastic", 1, template=gated), "slice", 1)["metadata"]]
        queued_at = [waiting[0]["creationTimestamp"]]
        waiting += [site.queue_as_kueue(team.job(name), one_pod)["metadata"] for name in WAITING]
        waiting.sort(key=lambda each: (each["creationTimestamp"], each["uid"]))

        asked = {"metadata": {"annotations": IN_A_RACK}, **template()}
        placed = site.queue_as_kueue(racks.gang("placed", 2), {"main": (2, asked)})
        on_b0 = {"domainCount": 1, "podCounts": {"universal": 2}, "valuesPerLevel": [{"universal": racks.host("b0")}]}
        site.admit_as_kueue(placed, racks.name, topologyAssignment={"levels": [labels.HOSTNAME], "slices": [on_b0]})
        start_as_kueue(racks, placed, "placed", [TOPOLOGY_GATE])

        growing, stopped = leave_a_growing_job(site), leave_evicted_work(site)

        pods = {
            name: {each["metadata"]["uid"] for each in tenant.wait_pods(name, count)}
            for tenant, name, count in ((team, "running", 1), (racks, "placed", 2), (growing, "growing", 3))
        }
        evicted = condition("Evicted", True, "PodsReadyTimeout", "", time_ms(waiting[-1]["creationTimestamp"]) + 1000)
        site.set_status_as_kueue(timed_out, {"conditions": [evicted]})
        queued_at.append(evicted["lastTransitionTime"])
        order = [*(each["ownerReferences"][0]["name"] for each in waiting), "timed-out"]
        yield SimpleNamespace(
            site=site,
            team=team,
            racks=racks,
            growing=growing,
            stopped=stopped,
            pods=pods,
            order=order,
            queued_at=queued_at,
            kueues=site.installed_objects(),
        )
        assert "Traceback" not in site.cli.logs()


def switch(cluster, *args, check=True):
    return cluster.site.cli.run("switch", *args, "--yes", check=check, timeout_s=400)


def assert_nothing_restarted(cluster):
    """A Job's generation counts each suspension, even one that was undone before its pods went."""
    for tenant in (cluster.team, cluster.racks, cluster.growing):
        for name in cluster.pods.keys() & {each["metadata"]["name"] for each in tenant.list(JOBS)}:
            assert {each["metadata"]["uid"] for each in tenant.pods(name)} == cluster.pods[name]
            assert tenant.get(JOBS, name)["metadata"]["generation"] == 2, name
    assert cluster.team.pod_states()["pod"] == "started"
    wait_released(cluster.growing, "growing", 2, 1)


def line_of(tenant):
    records = {each["metadata"]["name"]: tenant.record(each["metadata"]["name"]) for each in tenant.list(JOBS)}
    waiting = {name: each for name, each in records.items() if each.get("state", "Pending") == "Pending"}
    return sorted(waiting, key=lambda name: (waiting[name].get("createdAt", 0), waiting[name].get("seq", 0)))


def test_the_check_changes_nothing_and_lists_what_would_be_lost(cluster):
    site, team = cluster.site, cluster.team
    site.plane.kubectl("create", "-f", "-", stdin=imitation.manager(team.name)[0])
    lookalike = imitation.manager(team.name)[1]
    lookalike["spec"]["replicas"] = 0
    site.plane.kubectl("create", "-f", "-", stdin=lookalike)
    team.create(samples.kueue_object("AdmissionCheck", "remote", spec={"controllerName": labels.MULTIKUEUE}))
    team.job("unadmitted")
    team.patch(JOBS, "unadmitted", {"spec": {"suspend": False}})
    wrapper = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet"}
    wrapper["metadata"] = {"name": "set", "namespace": team.name, "uid": "1", "labels": {labels.QUEUE_NAME: "main"}}
    of_wrapper = site.queue_as_kueue(wrapper, {"main": (1, template())})["metadata"]["name"]
    before = site.installed_objects()

    for how in (["--check"], []):
        result = switch(cluster, "to-tidegate", "--image", IMAGE, *how, check=False)
        assert result.returncode == 1
        assert [line for line in result.stdout.splitlines() if line.startswith("loss")] == [
            "loss: AdmissionCheck remote is for MultiKueue, so the ClusterQueues that use it would admit nothing",
            f"loss: Job {team.name}/unadmitted would be stopped: it runs without an admitted Workload",
            f"loss: Workload {team.name}/{of_wrapper} is for a JobSet, a kind that is not in "
            "integrations.frameworks, so nothing would start or end it",
        ]
    assert f"Kueue: the Deployment {imitation.NAMESPACE}/{imitation.MANAGER}" in result.stdout
    assert f"{cluster.stopped.name}/group keeps its place for Pods that come within ten minutes" in result.stdout
    assert f"{cluster.stopped.workload_name('late')} counts the retries of its admission checks afresh" in result.stdout
    assert "do not upgrade or uninstall the Helm release batch" in result.stdout
    assert site.installed_objects() == before

    site.plane.kubectl("delete", "-f", "-", stdin=imitation.manager(team.name))
    team.patch(WORKLOADS, of_wrapper, {"metadata": {"finalizers": None}})
    for resource, name in ((ADMISSION_CHECKS, "remote"), (JOBS, "unadmitted"), (WORKLOADS, of_wrapper)):
        team.delete(resource, name)


def test_kueue_goes_on_if_tidegate_cannot_start(cluster):
    cluster.site.kubelet.unpullable.add("example.com/typo:1")
    result = switch(cluster, "to-tidegate", "--image", "example.com/typo:1", "--timeout", "3s", check=False)
    assert result.returncode == 1
    assert "the Deployment tidegate-system/tidegate-admitter is not ready" in result.stderr
    assert cluster.team.job("later")["spec"]["suspend"]
    cluster.team.delete(JOBS, "later")


def assert_kueues_pods_come(tenant):
    """With no controller running, as the jobs that Kueue started must not wait for the switch."""
    metadata = {"name": "next", "labels": {labels.POD_SET: "main"}, "annotations": {labels.WORKLOAD: "running"}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template()["spec"]}
    assert tenant.plane.request("POST", f"{PODS.path(tenant.name)}?dryRun=All", pod)["kind"] == "Pod"


def test_the_way_there_is_finished_after_interruptions(cluster):
    site, team, racks = cluster.site, cluster.team, cluster.racks
    for step, writes in (("Noting", 2), ("Stopping Kueue", 5), ("Putting", 4)):
        site.interrupt(ToTidegate, step, writes, image=IMAGE)
    assert "tidegate" in refusal(team.job, "refused")
    team.pod("bystander", queue=None)
    assert_kueues_pods_come(team)

    assert "Tidegate is in charge" in switch(cluster, "to-tidegate", "--image", IMAGE).stdout
    team.wait_counts(pending=5, admitted=2)
    assert line_of(team) == cluster.order
    cluster.growing.wait_condition("growing", "GrowthPending")
    assert_evicted_work_is_kept(cluster.stopped)
    eventually_equal(lambda: gates_of(racks, "placed"), [[], []])
    assert {pod["spec"]["nodeSelector"][labels.HOSTNAME] for pod in racks.pods("placed")} == {racks.host("b0")}
    assert_nothing_restarted(cluster)
    workloads = site.installed_objects()["CustomResourceDefinition", f"workloads.{labels.GROUP}"]
    assert not workloads["annotations"], "cert-manager would go on injecting Kueue's authority"
    assert "Kueue is stopped" in site.cli.run("uninstall", "--yes", check=False).stderr


def shrink_a_job_and_hold_the_default_queue(site):
    tenant = PlacedTenant(site).queue(cpu=2)
    tenant.job("job", parallelism=2, completions=9)
    tenant.wait_pods("job", 2)
    tenant.patch(JOBS, "job", {"spec": {"parallelism": 1}})
    tenant.wait_used(1)
    queue = samples.local_queue("default", tenant.name, tenant.name)
    tenant.create(queue | {"spec": queue["spec"] | {"stopPolicy": "Hold"}})
    return tenant


def test_the_way_back_leaves_what_kueue_expects(cluster):
    site, team, racks = cluster.site, cluster.team, cluster.racks
    racks.gang("ours", 1)
    cluster.pods["ours"] = {each["metadata"]["uid"] for each in racks.wait_pods("ours")}
    cluster.order += [team.job(name)["metadata"]["name"] for name in ("z", "y", "x")]
    ray = PlacedTenant(site)
    ray.create(samples.kueue_object("ResourceFlavor", ray.name, spec={}))
    ray.create(samples.cluster_queue(ray.name, {ray.name: {"cpu": 9, "memory": "1Gi"}}))
    ray.create(samples.local_queue("main", ray.name, ray.name))
    ray_workload = workload_of(ray.add(RAY_JOBS, "ray", ray_job()))
    ray.wait_field(RAY_JOBS, "ray", "spec.suspend", False)
    team.workload("x")
    seat = {"labels": {names.SEAT: "true"}, "spec": {"schedulingGates": [{"name": names.SEAT}]}}
    ray.pod("unseated", queue=None, **seat)
    cluster.stopped.wait_without_owners("group")
    lingering, tolerant = leave_a_group_whose_pod_lingers(site), start_a_ray_cluster(site)
    shrunk = shrink_a_job_and_hold_the_default_queue(site)
    refused = switch(cluster, "to-kueue", check=False)
    assert refused.returncode == 1
    assert [line for line in refused.stdout.splitlines() if line.startswith("loss")] == [
        f"loss: Job {shrunk.name}/job has been scaled down, so Kueue would restart it",
        f"loss: LocalQueue {shrunk.name}/default is held, so Kueue would not give it to unlabelled jobs",
        f"loss: Workload {lingering.name}/group loses its place if all its Pods go before new ones come",
        f"loss: Pod {ray.name}/unseated would start without waiting for room in its job's quota",
    ]
    shrunk.delete(JOBS, "job")
    shrunk.wait_used(0)
    shrunk.delete(LOCAL_QUEUES, "default")
    lingering.patch(PODS, "slow", {"metadata": {"finalizers": None}})
    assert ray.pod_states() == {"unseated": "unseated"}

    site.interrupt(ToKueue, "Handing", 6)
    for resource, name in ((RAY_JOBS, "ray"), (WORKLOADS, ray_workload)):  # As if a job came after it.
        finalizers = [*ray.get(resource, name)["metadata"].get("finalizers", ()), names.OUTCOME_FINALIZER]
        ray.patch(resource, name, {"metadata": {"finalizers": finalizers}})
    site.interrupt(ToKueue, "Putting", 3)
    assert_kueues_pods_come(team)
    ray_cluster = leave_a_held_clean_up(tolerant)
    said = switch(cluster, "to-kueue", "--accept-losses").stdout
    assert "Kueue is in charge" in said
    tolerant.wait_pods("cleanup")
    kuberay.let_go(tolerant, ray_cluster)
    assert "/growing runs on, but its growth goes to the back of the line" in said
    assert ray.pod_states() == {"unseated": "started"}
    assert f"{cluster.stopped.name}/group keeps its place until its Pods come" in said
    group = cluster.stopped.get(WORKLOADS, "group")
    assert true_condition(group, WAITING_FOR_PODS), "Kueue would give it quota"
    assert not (group["spec"]["active"] or "ownerReferences" in group["metadata"])
    assert true_condition(group, "Evicted")["lastTransitionTime"] == cluster.stopped.queued_at, (
        "Kueue orders it by this"
    )
    shown = cluster.stopped.workload("late")["status"]
    assert all(shown[field] == value for field, value in BACKING_OFF.items() if field != "admissionChecks")
    now = site.installed_objects()
    assert {key: now.get(key) for key in cluster.kueues} == cluster.kueues
    assert not [key for key in now.keys() - cluster.kueues.keys() if "Webhook" in key[0] or key[0] == "APIService"]
    assert_nothing_restarted(cluster)

    for tenant in (team, racks, cluster.growing, ray):
        for obj in (each for kind in (JOBS, PODS, RAY_JOBS, WORKLOADS) for each in tenant.list(kind)):
            assert not obj["metadata"].get("annotations", {}).keys() & {names.ADMISSION, names.MIRRORED}
            assert names.OUTCOME_FINALIZER not in obj["metadata"].get("finalizers", ())
        assert {tuple(each["metadata"]["finalizers"]) for each in tenant.list(WORKLOADS)} == {(labels.RESOURCE_IN_USE,)}
    shown_times = (true_condition(team.workload(name), "Evicted") for name in ("elastic", "timed-out"))
    assert [each["lastTransitionTime"] for each in shown_times] == cluster.queued_at, "Kueue orders them by these"
    [only_slice] = cluster.growing.list(WORKLOADS)
    assert only_slice["metadata"]["annotations"][SLICE_NAME] == "first", "Kueue finds the pods by it"
    assert [each["count"] for each in only_slice["spec"]["podSets"]] == [2], "Kueue releases that many"
    shown = ray.get(WORKLOADS, ray_workload)
    submitter = ray.get(RAY_JOBS, "ray")["spec"]["submitterPodTemplate"]["spec"]["containers"]
    assert shown["spec"]["podSets"][-1]["template"]["spec"]["containers"] == submitter
    assert true_condition(shown, "Admitted")

    ray.patch(RAY_JOBS, "ray", {"spec": {"suspend": True}})
    evicted = site.set_status_as_kueue(shown, {"conditions": []})
    assert dig(evicted, "status", "admission") is None, "Kueue could never free this quota"


def test_there_again_what_redis_remembers_stops_nothing(cluster):
    site, team = cluster.site, cluster.team
    last = cluster.order.pop()
    team.set_quota(3)
    site.admit_as_kueue(team.workload(last), team.name)
    start_as_kueue(team, team.workload(last), last)
    cluster.pods[last] = {each["metadata"]["uid"] for each in team.wait_pods(last)}
    assert team.record(last)["state"] == "Pending"

    switch(cluster, "to-tidegate")
    team.wait_counts(pending=7, admitted=3)
    assert line_of(team) == cluster.order
    stopped = cluster.stopped
    assert_evicted_work_is_kept(stopped)
    stopped.set_quota(0)
    stopped.member("younger", total=1, group="younger")
    stopped.wait_workload_condition("younger", "QuotaReserved", "False")
    stopped.member("new", total=1)
    stopped.set_active("group", True)
    stopped.wait_workload_condition("group", "QuotaReserved", "False", "Pending")
    stopped.set_quota(1)
    stopped.wait_pod_states(started="new", gated="younger")
    assert_nothing_restarted(cluster)


def test_removal_after_the_way_back_leaves_all_of_kueue(cluster):
    site, team = cluster.site, cluster.team
    switch(cluster, "to-kueue")
    site.plane.kubectl("create", "configmap", "somebodys", "--namespace=tidegate-system")
    assert "the queues are Kueue's" in site.cli.run("uninstall", "--delete-queues", "--yes", check=False).stderr
    assert "which also holds ConfigMap tidegate-system/somebodys\n" in site.cli.run("uninstall", "--yes").stdout
    now = site.installed_objects()
    del now["Namespace", "tidegate-system"]
    assert now == cluster.kueues
    assert team.get(PODS, "pod")["metadata"]["finalizers"] == [marks.MANAGED]
    assert_nothing_restarted(cluster)


def test_removal_without_a_kueue_leaves_no_finalizer(cluster, tmp_path):
    site, team = cluster.site, cluster.team
    kinds = "deployments,apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations"
    site.plane.kubectl("delete", kinds, "--namespace", imitation.NAMESPACE, "--selector=app.kubernetes.io/name=kueue")
    site.plane.kubectl("delete", "configmap", "somebodys", "--namespace=tidegate-system")
    team.add(RAY_JOBS, "awaited", {}, queue=None, finalizers=[names.OUTCOME_FINALIZER])
    site.kubelet.unpullable.add(IMAGE)
    (only_jobs := tmp_path / "only-jobs.yaml").write_text(
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, integrations: {frameworks: [batch/job]}}"
    )
    manifests = site.cli.run("manifests", "--image", IMAGE, "--config", str(only_jobs)).stdout
    site.plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=manifests)

    assert "keep: the CRDs" in site.cli.run("uninstall", "--yes").stdout
    left = [each for kind in (WORKLOADS, CLUSTER_QUEUES, PODS, RAY_JOBS) for each in team.list(kind)]
    assert {name for each in left for name in each["metadata"].get("finalizers", ())} <= {
        "batch.kubernetes.io/job-tracking"
    }
    assert dig(team.get(NAMESPACES, "tidegate-system"), "status", "phase") in (None, "Terminating")
    site.cli.run("uninstall", "--delete-queues", "--yes")
    eventually(lambda: "clusterqueues" not in site.plane.kubectl("get", "crds", "-o", "name"))
    assert_nothing_restarted(cluster)
