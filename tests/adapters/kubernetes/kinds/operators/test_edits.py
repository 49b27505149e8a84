"""What a user changes in a started job outlasts the stop that takes the start back."""

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import SPOT
from tests.support.kubernetes.job_kinds import CUSTOM, ray_cluster, ray_job, template
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, dig
from tools.kubernetes import sample_manifests as samples

CLUSTERS, RAY_JOBS = CUSTOM["RayCluster"], CUSTOM["RayJob"]
FLAVOR = {"nodeLabels": {"pool": "spot"}, "tolerations": [SPOT]}
GPU = {"key": "gpu", "operator": "Exists"}


def start(tenant, resource, spec):
    tenant.add(resource, "job", spec)
    tenant.wait_field(resource, "job", "spec.suspend", False)


def spec_once_stopped(tenant, resource):
    tenant.set_active(workload_of(tenant.get(resource, "job")), False)
    eventually(lambda: names.ADMISSION not in tenant.get(resource, "job")["metadata"]["annotations"])
    return tenant.get(resource, "job")["spec"]


def editable(pod):
    marks, spec = pod.get("metadata", {}), pod["spec"]
    found = marks.get("labels"), marks.get("annotations"), spec.get("nodeSelector"), spec.get("tolerations")
    return [each for each in found if each]


def test_groups_that_are_applied_anew_in_another_order_keep_their_own_fields(tenant):
    tenant.queue(cpu=9, flavor_spec=FLAVOR)
    spec = ray_cluster(plain=1, picky=1)
    spec["workerGroupSpecs"][1]["template"]["spec"] |= {"nodeSelector": {"zone": "a"}, "tolerations": [GPU]}
    start(tenant, CLUSTERS, spec)
    plain, picky = spec["workerGroupSpecs"]
    plain["template"] = {"metadata": {"labels": {"team": "x"}}, **template(nodeSelector={"disk": "ssd"})}
    tenant.patch(CLUSTERS, "job", {"spec": {"workerGroupSpecs": [picky, plain], "suspend": True}})

    stopped = spec_once_stopped(tenant, CLUSTERS)
    assert [editable(each["template"]) for each in (stopped["headGroupSpec"], *stopped["workerGroupSpecs"])] == [
        [],
        [{"zone": "a"}, [GPU]],
        [{"team": "x"}, {"disk": "ssd"}],
    ]


def test_entries_that_are_added_beside_ours_stay(tenant):
    tenant.queue(cpu=9, flavor_spec=FLAVOR)
    start(tenant, CLUSTERS, ray_cluster(small=1))
    head = {"metadata": {"annotations": {"note": "mine"}}, "spec": {"tolerations": [SPOT, GPU]}}
    tenant.patch(CLUSTERS, "job", {"spec": {"headGroupSpec": {"template": head}}})

    stopped = spec_once_stopped(tenant, CLUSTERS)
    assert editable(stopped["headGroupSpec"]["template"]) == [{"note": "mine"}, [GPU]]
    assert editable(stopped["workerGroupSpecs"][0]["template"]) == []


def test_an_amount_that_is_only_spelled_anew_is_no_edit(tenant):
    """KubeRay writes 0.5 back as 500m when it adds its finalizer."""
    tenant.queue(cpu=1)
    start(tenant, CLUSTERS, {"headGroupSpec": {"template": template("0.5")}})
    before = tenant.get(CLUSTERS, "job")
    after = tenant.patch(CLUSTERS, "job", {"spec": {"headGroupSpec": {"template": template("500m")}}})
    assert (after["spec"], after["metadata"]["annotations"]) == (before["spec"], before["metadata"]["annotations"])


def test_a_submitter_that_replaces_the_default_one_stays(tenant):
    tenant.queue(flavor_spec=FLAVOR)
    groups = samples.resource_groups({tenant.name: {"cpu": 9, "memory": "1Gi"}})
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": groups}})
    start(tenant, RAY_JOBS, ray_job())
    edit = {"/spec/submitterPodTemplate": template(2), "/spec/suspend": True}
    tenant.patch(RAY_JOBS, "job", [{"op": "add", "path": path, "value": value} for path, value in edit.items()])
    submitter = spec_once_stopped(tenant, RAY_JOBS)["submitterPodTemplate"]
    assert (submitter["spec"]["containers"], editable(submitter)) == (template(2)["spec"]["containers"], [])


def test_a_job_that_is_edited_while_its_pods_stop_keeps_the_edit(tenant):
    tenant.queue(flavor_spec=FLAVOR)
    tenant.job("job", pod={"terminationGracePeriodSeconds": 3600})
    pod = tenant.wait_pods("job")[0]["metadata"]["name"]
    tenant.schedule(pod)
    tenant.set_active(tenant.workload_name("job"), False)
    tenant.wait_field(JOBS, "job", "spec.suspend", True)
    tenant.wait_pods("job", 0)
    tenant.patch(JOBS, "job", {"status": {"startTime": None}}, "status")
    tenant.patch(JOBS, "job", {"spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}})
    tenant.phase(pod, "Failed")
    assert dig(spec_once_stopped(tenant, JOBS), "template", "spec", "nodeSelector") == {"disk": "ssd"}
