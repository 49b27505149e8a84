"""What an AppWrapper is charged, and how it is started and stopped."""

from types import SimpleNamespace

import pytest

from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    conditions,
    controlled_by,
    leader_worker_set,
    manifest,
    ray_cluster,
    ray_job,
    replica_specs,
    replicated_job,
    replicated_pods,
    stateful_set_of_group,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import FRAMEWORK, LEADER_WORKER_SETS
from tidegate.adapters.kubernetes.kinds.children.owners import REPLICA_SETS
from tidegate.adapters.kubernetes.kinds.pods.pod import SUSPENDING_PARENT
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import APP_WRAPPERS, AppWrapper
from tidegate.adapters.kubernetes.kinds.start import add_to_template
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, Resource, dig
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.config.configuration import Configuration
from tools.kubernetes import sample_manifests as samples

PROBE = manifest(PODS, "probe", template()["spec"], queue=None)
MPI = replica_specs("mpi", Launcher=1, Worker=4)
SPOT = {"key": "spot", "operator": "Exists"}


def component(resource, spec, **declared):
    pod_sets = [
        {"path": f"template.spec.mpiReplicaSpecs.{role}.template", "replicas": n} for role, n in declared.items()
    ]
    return {"template": manifest(resource, "inner", spec, queue=None)} | ({"podSets": pod_sets} if declared else {})


def pod_sets(*components, name="aw"):
    cluster = SimpleNamespace(signer=Signer(), config=Configuration())
    obj = manifest(APP_WRAPPERS, name, {"components": list(components)})
    return AppWrapper(cluster, APP_WRAPPERS, obj, "").pod_sets()


def two_hosts_each():
    spec = ray_cluster(small=0)
    spec["workerGroupSpecs"][0] |= {"minReplicas": 3, "numOfHosts": 2}
    return spec


@pytest.mark.parametrize(
    ("wrapped", "counts"),
    [
        (component(PODS, template()["spec"]), [1]),
        (component(DEPLOYMENTS, replicated_pods(3)), [3]),
        (component(JOBS, {"parallelism": 5, "completions": 2, "template": template()}), [2]),
        (component(CUSTOM["JobSet"], {"replicatedJobs": [replicated_job("a", 2, parallelism=3)]}), [6]),
        (component(CUSTOM["PyTorchJob"], replica_specs("pytorch", Worker=2, Master=1)), [1, 2]),
        (component(CUSTOM["RayCluster"], two_hosts_each()), [1, 6]),
        (component(CUSTOM["RayJob"], ray_job()), [1, 2, 1]),
        (component(CUSTOM["RayJob"], ray_job() | {"shutdownAfterJobFinishes": False}), [1, 2, 1]),
        (component(CUSTOM["MPIJob"], MPI, Launcher=1, Worker=1), [1, 4]),
        (component(Resource("example.com/v1", "Unknown", ""), MPI, Worker=7), [7]),
    ],
)
def test_it_is_charged_for_the_pods_that_will_run(wrapped, counts):
    found = pod_sets(component(Resource("v1", "Service", ""), {}), wrapped)
    assert [(each["name"], each["count"]) for each in found] == [(f"aw-{n}", count) for n, count in enumerate(counts)]


@pytest.mark.parametrize(
    ("wrapped", "problem"),
    [
        (component(CUSTOM["MPIJob"], MPI, Launcher=1), r"components\[0\].podSets.*mpiReplicaSpecs.Worker.template"),
        (component(CUSTOM["MPIJob"], MPI, Boss=1), "is not the path of a pod template"),
        (component(Resource("apps/v1", "ReplicaSet", ""), replicated_pods(9)), "must list the path"),
        (component(CUSTOM["RayJob"]._replace(api_version="ray.io/v1alpha1"), ray_job()), "must list the path"),
        (component(CUSTOM["RayCluster"], ray_cluster() | {"enableInTreeAutoscaling": True}), "cannot grow"),
        (component(CUSTOM["RayService"], {"rayClusterConfig": ray_cluster()}), "must list the path"),
        (component(CUSTOM["PyTorchJob"], replica_specs("pytorch", Master=1, worker=9)), "only the roles Master, W"),
        (component(Resource("v1", "Service", ""), {}), "have 0 kinds of pod"),
    ],
)
def test_pods_that_cannot_be_charged_are_refused(wrapped, problem):
    with pytest.raises(InvalidError, match=problem):
        pod_sets(wrapped)


def test_a_component_whose_pods_no_declaration_can_bound_is_refused_beside_one_that_is_charged(tenant):
    declared = {"podSets": [{"path": "template.spec.template", "replicas": 1}]}
    for api_version, kind in (
        ("apps/v1", "DaemonSet"),
        ("batch/v1", "CronJob"),
        ("sparkoperator.k8s.io/v1beta2", "SparkApplication"),
        ("trainer.kubeflow.org/v1alpha1", "TrainJob"),
        APP_WRAPPERS[:2],
    ):
        wrapped = component(Resource(api_version, kind, ""), {"template": template()})
        for each in (wrapped, wrapped | declared):
            spec = {"components": [component(PODS, template()["spec"]), each]}
            problem = f"spec.components[1].template.kind: the pods of a wrapped {kind} would run without quota"
            assert problem in refusal(tenant.add, APP_WRAPPERS, "aw", spec)
    tenant.add(APP_WRAPPERS, "unqueued", spec, queue=None)


def test_its_pod_sets_have_valid_names_and_the_containers_that_kueue_expects():
    pod = template()["spec"]
    pod["containers"][0]["env"] = [{"name": "A"}]
    [found] = pod_sets(component(PODS, pod), name="a.b" + "c" * 90)
    assert found["name"] == f"a-b{'c' * 57}-0"
    [container] = found["template"]["spec"]["containers"]
    assert (container["imagePullPolicy"], container["terminationMessagePolicy"]) == ("Always", "File")
    assert "env" not in container


def test_it_is_started_through_its_pod_set_infos_and_keeps_its_quota_until_it_is_undeployed(tenant):
    tenant.queue(cpu=3, flavor_spec={"nodeLabels": {"pool": "spot"}, "tolerations": [SPOT]})
    spec = {"components": [component(CUSTOM["PyTorchJob"], replica_specs("pytorch", Master=1, Worker=2))]}
    created = tenant.add(APP_WRAPPERS, "aw", spec)
    workload = workload_of(created)
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    [started] = tenant.patch(APP_WRAPPERS, "aw", {"spec": spec})["spec"]["components"]  # As `kubectl apply` does.
    assert started["template"] == spec["components"][0]["template"]
    infos = [
        (each["labels"][labels.POD_SET], each["nodeSelector"], each["tolerations"]) for each in started["podSetInfos"]
    ]
    assert infos == [(name, {"pool": "spot"}, [SPOT]) for name in ("aw-0", "aw-1")]

    def report(phase, *types):
        tenant.patch(APP_WRAPPERS, "aw", {"status": {"phase": phase, **conditions(*types)}}, "status")

    report("Running", "QuotaReserved", "ResourcesDeployed", "PodsReady")
    tenant.wait_workload_condition(workload, "PodsReady")
    report("Failed", "QuotaReserved", "ResourcesDeployed")
    tenant.set_active(workload, False)
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", True)
    tenant.wait_used(3)
    report("Suspended")
    tenant.wait_used(0)
    assert tenant.get(APP_WRAPPERS, "aw")["spec"] == created["spec"]
    report("Failed")
    tenant.wait_workload_condition(workload, "Finished", reason="Failed")


def test_neither_a_wrapped_deployment_nor_a_running_job_grows_through_its_scale(tenant):
    tenant.queue(cpu=9)
    created = tenant.add(APP_WRAPPERS, "aw", {"components": [component(DEPLOYMENTS, replicated_pods(1))]})
    tenant.add(CUSTOM["PyTorchJob"], "inner", replica_specs("pytorch", Worker=1))
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    tenant.wait_field(CUSTOM["PyTorchJob"], "inner", "spec.runPolicy.suspend", False)
    tenant.add(DEPLOYMENTS, "inner", replicated_pods(1), queue=None, ownerReferences=controlled_by(created))
    for resource in (DEPLOYMENTS, CUSTOM["PyTorchJob"]):
        assert "cannot be raised" in refusal(tenant.patch, resource, "inner", {"spec": {"replicas": 2}}, "scale")


def add_default_queue(tenant):
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    path = f"{PODS.path(tenant.name)}?dryRun=All"
    eventually(lambda: tenant.plane.request("POST", path, PROBE)["spec"].get("schedulingGates"))


def test_a_replica_set_gets_no_more_pods_than_the_quota_is_for(tenant):
    add_default_queue(tenant.queue(cpu=1))
    created = tenant.add(APP_WRAPPERS, "aw", {"components": [component(DEPLOYMENTS, replicated_pods(1))]})
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    marked = replicated_pods(3)
    add_to_template(marked["template"], tenant.get(APP_WRAPPERS, "aw")["spec"]["components"][0]["podSetInfos"][0])
    for name, spec in (("marked", marked), ("plain", replicated_pods(1))):
        tenant.add(REPLICA_SETS, name, spec, queue=None, ownerReferences=controlled_by(created))
    states = ["gated", "started", "unseated", "unseated"]
    eventually_equal(lambda: sorted(tenant.pod_states().values()), states)
    [first] = (name for name, state in tenant.pod_states().items() if state == "started")
    tenant.phase(first, "Failed")
    eventually_equal(lambda: sorted(tenant.pod_states().values()), states)

    [second] = (name for name, state in tenant.pod_states().items() if state == "started")
    of_operator = {"ownerReferences": controlled_by(created), "labels": {labels.POD_SET: "aw-0"}}
    tenant.pod("own", queue=None, annotations={labels.WORKLOAD: workload_of(created)}, **of_operator)
    tenant.wait_event("SurplusPodsDeleted", second)
    eventually_equal(lambda: sorted(tenant.pod_states().values()), [*states, "unseated"])
    assert tenant.pod_states()["own"] == "started"


def test_a_replica_set_cannot_take_the_places_of_another_components_pods(tenant):
    add_default_queue(tenant.queue(cpu=2))
    components = [component(DEPLOYMENTS, replicated_pods(1)), component(STATEFUL_SETS, replicated_pods(1))]
    created = tenant.add(APP_WRAPPERS, "aw", {"components": components})
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    marked = replicated_pods(1)
    add_to_template(marked["template"], tenant.get(APP_WRAPPERS, "aw")["spec"]["components"][1]["podSetInfos"][0])
    tenant.add(REPLICA_SETS, "squatter", marked, queue=None, ownerReferences=controlled_by(created))
    [pod] = eventually(lambda: tenant.list(PODS))
    assert tenant.pod_states() == {pod["metadata"]["name"]: "gated"}
    assert labels.WORKLOAD not in pod["metadata"].get("annotations", {})


def test_the_workers_of_a_wrapped_leader_worker_set_are_charged_once_and_no_others_get_in(tenant):
    add_default_queue(tenant.queue(cpu=3))
    spec, parts = leader_worker_set(1, 3), {"leaderTemplate": 1, "workerTemplate": 2}
    declared = [{"path": f"template.spec.leaderWorkerTemplate.{part}", "replicas": n} for part, n in parts.items()]
    wrapper = tenant.add(
        APP_WRAPPERS, "aw", {"components": [component(LEADER_WORKER_SETS, spec) | {"podSets": declared}]}
    )
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    for part, info in zip(parts, tenant.get(APP_WRAPPERS, "aw")["spec"]["components"][0]["podSetInfos"], strict=True):
        add_to_template(spec["leaderWorkerTemplate"][part], info)
    inner = tenant.add(LEADER_WORKER_SETS, "llm", spec, queue=None, ownerReferences=controlled_by(wrapper))
    tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(inner), queue=None, ownerReferences=controlled_by(inner))
    leader = controlled_by(eventually(lambda: tenant.get(PODS, "llm-0")))
    tenant.add(STATEFUL_SETS, "llm-0", stateful_set_of_group(inner, "llm-0"), queue=None, ownerReferences=leader)
    tenant.wait_pod_states(started="llm-0 llm-0-1 llm-0-2")
    tenant.wait_counts(pending=0, admitted=1)

    tenant.patch(STATEFUL_SETS, "llm-0", {"spec": {"replicas": 3}})
    impostor = stateful_set_of_group(inner, "llm-0", replicas=1)
    impostor["template"]["metadata"]["annotations"][SUSPENDING_PARENT] = FRAMEWORK
    tenant.add(STATEFUL_SETS, "impostor", impostor, queue=None)
    tenant.wait_pod_states(started="llm-0 llm-0-1 llm-0-2", gated="impostor-1", unseated="llm-0-3")


@pytest.mark.parametrize(
    ("resource", "is_adopted"), [(REPLICA_SETS, False), (STATEFUL_SETS, False), (STATEFUL_SETS, True)]
)
def test_a_pod_that_is_cut_loose_from_a_wrapped_maker_keeps_the_quota_until_it_stops(tenant, resource, is_adopted):
    add_default_queue(tenant.queue(cpu=1))
    tenant.let_in("alice")
    created = tenant.add(APP_WRAPPERS, "aw", {"components": [component(DEPLOYMENTS, replicated_pods(1))]})
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    marked = replicated_pods(1)
    marked["template"]["spec"]["terminationGracePeriodSeconds"] = 3600
    add_to_template(marked["template"], tenant.get(APP_WRAPPERS, "aw")["spec"]["components"][0]["podSetInfos"][0])
    tenant.add(resource, "inner", marked, queue=None, ownerReferences=controlled_by(created))
    [name] = eventually(lambda: [name for name, state in tenant.pod_states().items() if state == "started"])
    tenant.schedule(name)
    tenant.delete(resource, "inner", "Orphan")
    eventually(lambda: tenant.get(resource, "inner") is None)
    to_another_job = {"metadata": {"ownerReferences": controlled_by(tenant.job("next"))}}
    assert "runs on its job's quota" in refusal(tenant.patch, PODS, name, to_another_job, user="alice")
    if is_adopted:
        adopter = tenant.add(STATEFUL_SETS, "inner", replicated_pods(1, updateStrategy={"type": "OnDelete"}))
        eventually_equal(lambda: dig(controller_of(tenant.get(PODS, name)), "uid"), adopter["metadata"]["uid"])

    tenant.patch(APP_WRAPPERS, "aw", {"status": {"phase": "Failed"}}, "status")
    tenant.wait_pod_states(terminating=name)
    assert tenant.running() == set()
    tenant.kill(name)
    tenant.wait_running("next")
