"""KubeRay copies a service's switch, labels and annotations into each cluster that it makes, and into no other."""

from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, ray_cluster
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS

SERVICES, CLUSTERS = CUSTOM["RayService"], CUSTOM["RayCluster"]
SWITCH = "spec.rayClusterConfig.suspend"
SPEC = {"rayClusterConfig": ray_cluster(small=1)}


def make_cluster(tenant, name):
    service = tenant.get(SERVICES, "serve")
    metadata = {"annotations": service["metadata"].get("annotations", {}), "ownerReferences": controlled_by(service)}
    return tenant.add(CLUSTERS, name, service["spec"]["rayClusterConfig"], **metadata)


def wait_clusters(tenant, *expected):
    eventually_equal(lambda: [each["metadata"]["name"] for each in tenant.list(CLUSTERS)], list(expected))


def test_its_cluster_is_replaced_when_it_starts_and_removed_when_it_stops(tenant):
    tenant.queue(cpu=1, flavor_spec={"nodeLabels": {"pool": "spot"}})
    created = tenant.add(SERVICES, "serve", SPEC)
    assert make_cluster(tenant, "waiting")["spec"]["suspend"]
    assert tenant.wait_pod_sets(workload_of(created)) == [("head", 1), ("small", 1)]
    tenant.set_quota(2)
    tenant.wait_field(SERVICES, "serve", SWITCH, False)
    wait_clusters(tenant)
    running = make_cluster(tenant, "running")
    assert running["spec"]["headGroupSpec"]["template"]["spec"]["nodeSelector"] == {"pool": "spot"}
    copied = {"metadata": {"annotations": tenant.get(SERVICES, "serve")["metadata"]["annotations"]}}
    assert names.ADMISSION not in tenant.patch(CLUSTERS, "running", copied)["metadata"].get("annotations", {})
    tenant.wait_counts(pending=0, admitted=1)

    tenant.set_active(workload_of(created), False)
    tenant.wait_used(0)
    assert all(each["spec"]["suspend"] for each in tenant.list(CLUSTERS))
    assert tenant.get(SERVICES, "serve")["spec"] == created["spec"]


def test_only_an_edit_that_needs_a_second_cluster_restarts_it(tenant):
    tenant.queue(cpu=2, flavor_spec={"nodeLabels": {"pool": "spot"}})
    tenant.add(SERVICES, "serve", SPEC)
    tenant.wait_field(SERVICES, "serve", SWITCH, False)
    started = make_cluster(tenant, "old")["spec"]
    applied_again = tenant.patch(SERVICES, "serve", {"spec": SPEC | {"serveConfigV2": "applications: []"}})
    assert applied_again["spec"]["rayClusterConfig"] == started

    upgraded = tenant.patch(SERVICES, "serve", {"spec": {"rayClusterConfig": {"rayVersion": "3"}}})
    assert upgraded["spec"]["rayClusterConfig"]["suspend"]
    tenant.wait_field(SERVICES, "serve", SWITCH, False)
    assert all(each["spec"]["suspend"] for each in tenant.list(CLUSTERS))
    eventually(lambda: not tenant.list(CLUSTERS))
    assert tenant.get(SERVICES, "serve")["spec"]["rayClusterConfig"] == started | {"rayVersion": "3"}


def test_one_that_is_never_upgraded_runs_on_until_its_strategy_lets_an_edit_take_effect(tenant):
    tenant.queue(cpu=2).add(SERVICES, "serve", SPEC | {"upgradeStrategy": {"type": "None"}})
    tenant.wait_field(SERVICES, "serve", SWITCH, False)
    make_cluster(tenant, "old")
    labelled = {"rayClusterConfig": {"headGroupSpec": {"template": {"metadata": {"labels": {"team": "a"}}}}}}
    edited = tenant.patch(SERVICES, "serve", {"spec": labelled})
    assert not edited["spec"]["rayClusterConfig"]["suspend"]
    tenant.job("later")
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.get(SERVICES, "serve")["spec"] == edited["spec"]

    upgraded = tenant.patch(SERVICES, "serve", {"spec": {"upgradeStrategy": None}})
    assert upgraded["spec"]["rayClusterConfig"]["suspend"]


def test_an_operator_that_spells_its_requests_anew_does_not_restart_it(tenant):
    tenant.queue(cpu=2).add(SERVICES, "serve", SPEC)
    tenant.wait_field(SERVICES, "serve", SWITCH, False)
    started = tenant.get(SERVICES, "serve")
    path = "/spec/rayClusterConfig/headGroupSpec/template/spec/containers/0/resources/requests/cpu"
    assert tenant.patch(SERVICES, "serve", [{"op": "add", "path": path, "value": "1000m"}])["spec"] == started["spec"]


def test_a_fault_tolerant_head_is_shown_with_the_requests_of_its_clean_up(tenant):
    spec = {"rayClusterConfig": ray_cluster() | {"gcsFaultToleranceOptions": {"redisAddress": "redis"}}}
    created = tenant.queue(cpu=0).add(SERVICES, "serve", spec)
    [head] = eventually(lambda: tenant.get(WORKLOADS, workload_of(created)))["spec"]["podSets"]
    assert head["template"]["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "1", "memory": "256Mi"}
