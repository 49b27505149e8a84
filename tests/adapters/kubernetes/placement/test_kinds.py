"""Each kind's pods reach their hosts in the order of their ranks. The test makes the pods that an operator would."""

import pytest

from tests.support.kubernetes import kuberay
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    controlled_by,
    leader_worker_set,
    ray_cluster,
    ray_job,
    replica_specs,
    replicated_job,
    replicated_pods,
    stateful_set_of_group,
    template,
)
from tests.support.kubernetes.kinds_tenant import refusal
from tests.support.kubernetes.placed_tenant import IN_A_RACK
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kinds import topology
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import WORKER_INDEX
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.fields import parts_of
from tidegate.adapters.kubernetes.kinds.start import add_to_template
from tidegate.adapters.kubernetes.kube.patches import copy_of
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, PODS, STATEFUL_SETS
from tidegate.engine.model.basics import labels

DESCRIPTIONS = {each.kind: each for each in BUILT_IN.values()}
KUBEFLOW = {"JAXJob": "jax", "PaddleJob": "paddle", "PyTorchJob": "pytorch", "TFJob": "tf", "XGBoostJob": "xgb"}


def start(tenant, kind, spec):
    """Returns a function that makes a pod of one of its pod sets."""
    tenant.add(CUSTOM[kind], "job", spec)
    tenant.wait_field(CUSTOM[kind], "job", DESCRIPTIONS[kind].suspend, False)
    job = tenant.get(CUSTOM[kind], "job")
    templates = {part.name: part.template for part in parts_of(DESCRIPTIONS[kind], job)}

    def make(name, pod_set, ranks=None):
        metadata = templates[pod_set]["metadata"]
        marks = {"labels": metadata["labels"] | (ranks or {}), "annotations": metadata["annotations"]}
        tenant.add(PODS, name, templates[pod_set]["spec"], queue=None, ownerReferences=controlled_by(job), **marks)

    return make


@pytest.mark.parametrize("kind", KUBEFLOW)
def test_kubeflows_workers(tenant, kind):
    make = start(tenant.racks("a0 a1"), kind, replica_specs(KUBEFLOW[kind], Worker=2))
    for name, index in (("x", "1"), ("y", "0")):
        make(name, "worker", {topology.KUBEFLOW_INDEX: index})
    tenant.wait_hosts("", "a1 a0")


def test_an_mpi_job_whose_launcher_leads_its_workers(tenant):
    spec = replica_specs("mpi", Launcher=1, Worker=2) | {"runLauncherAsWorker": True}
    group = {"annotations": IN_A_RACK | {labels.POD_SET_GROUP_NAME: "all"}}
    spec["mpiReplicaSpecs"]["Worker"]["template"]["metadata"] = group
    field = f"spec.mpiReplicaSpecs.Worker.template.metadata.annotations[{labels.POD_SET_GROUP_NAME}]"
    assert field in refusal(tenant.add, CUSTOM["MPIJob"], "job", spec)
    spec["mpiReplicaSpecs"]["Launcher"]["template"]["metadata"] = group
    make = start(tenant.racks("a0 a1 b0 b1 b2"), "MPIJob", spec)
    for name, pod_set, index in (("launcher", "launcher", "0"), ("x", "worker", "2"), ("y", "worker", "1")):
        make(name, pod_set, {topology.KUBEFLOW_INDEX: index})
    tenant.wait_hosts("", "b0 b2 b1")


def test_a_job_set_with_a_rack_for_each_job(tenant):
    jobs = replicated_job("work", 2, parallelism=2, completions=2)
    slices = {labels.SLICE_TOPOLOGY: IN_A_RACK[labels.REQUIRED_TOPOLOGY], labels.SLICE_SIZE: "2"}
    jobs["template"]["spec"]["template"]["metadata"] = {"annotations": slices}
    make = start(tenant.racks("a0 a1 b0 c0 c1"), "JobSet", {"replicatedJobs": [jobs]})
    for name, (job, index) in zip("wxyz", ("11", "01", "10", "00"), strict=True):
        make(name, "work", {topology.JOB_SET_INDEX: job, topology.JOB_INDEX: index})
    tenant.wait_hosts("", "c1 a1 c0 a0")


@pytest.mark.parametrize(
    ("kind", "spec"), [("RayCluster", ray_cluster(small=2)), ("RayJob", ray_job(submitterPodTemplate=template()))]
)
def test_rays_pods_have_no_ranks(tenant, kind, spec):
    make = start(tenant.racks("a0 a1 a2 a3"), kind, spec)
    pod_sets = ["head", "small", "small", *(["submitter"] if kind == "RayJob" else [])]
    for index, pod_set in enumerate(pod_sets):
        make(f"pod-{index}", pod_set)
    eventually_equal(lambda: sorted(tenant.hosts().split()), ["a0", "a1", "a2", "a3"][: len(pod_sets)])


def test_a_pod_and_a_pod_group_with_its_own_label_of_ranks(tenant):
    tenant.racks("a0 b0 b1").pod("single")
    tenant.wait_hosts("single", "a0")
    asks = IN_A_RACK | {topology.INDEX_LABEL: "rank"}
    for name, rank in (("group-x", "1"), ("group-y", "0")):
        tenant.member(name, total=2, annotations=asks, labels={"rank": rank})
    tenant.wait_hosts("group", "b1 b0")
    tenant.phase("group-x", "Failed")
    tenant.member("group-z", total=2, annotations=asks, labels={"rank": "1"})
    tenant.wait_hosts("group", "b0 b1")


def test_a_stateful_set_and_a_deployment(tenant):
    spec = replicated_pods(2, podManagementPolicy="Parallel", ordinals={"start": 9})
    spec["template"]["metadata"]["annotations"] = IN_A_RACK
    tenant.racks("a0 b0 b1").add(STATEFUL_SETS, "db", spec)
    tenant.wait_hosts("db", "b1 b0")  # db-10 comes before db-9
    tenant.add(DEPLOYMENTS, "web", replicated_pods(1))
    tenant.wait_hosts("web", "a0")


def test_a_group_of_a_leader_worker_set_in_the_order_of_its_workers(tenant):
    spec = leader_worker_set(1, 3, metadata={"annotations": IN_A_RACK})
    created = tenant.racks("a0 b0 b1").add(CUSTOM["LeaderWorkerSet"], "llm", spec)
    tenant.wait_counts(pending=0, admitted=1)
    workers = stateful_set_of_group(created, "llm-0")
    for name, index in (("x", "2"), ("y", "1")):  # The operator's webhook would label them.
        own = workers | {"replicas": 1, "template": copy_of(workers["template"])}
        own["template"]["metadata"]["labels"][WORKER_INDEX] = index
        tenant.add(STATEFUL_SETS, name, own, queue=None)
    tenant.wait_hosts("", "b1 b0")


def test_a_job_in_an_app_wrapper(tenant):
    wrapped = tenant.job_manifest("inner", queue=None, parallelism=2, completions=2, completionMode="Indexed")
    wrapped["spec"]["template"]["metadata"] = {"annotations": IN_A_RACK}
    created = tenant.racks("a0 b0 b1").add(CUSTOM["AppWrapper"], "aw", {"components": [{"template": wrapped}]})
    tenant.wait_field(CUSTOM["AppWrapper"], "aw", "spec.suspend", False)
    [info] = tenant.get(CUSTOM["AppWrapper"], "aw")["spec"]["components"][0]["podSetInfos"]
    add_to_template(wrapped["spec"]["template"], info)
    wrapped["metadata"]["ownerReferences"] = controlled_by(created)
    tenant.create(wrapped)
    tenant.wait_hosts("inner", "b0 b1")


def test_the_clean_up_of_a_deleted_ray_cluster_takes_the_place_of_its_head(tenant):
    make = start(tenant.racks("a0 a1"), "RayCluster", kuberay.FAULT_TOLERANT)
    make("head", "head")
    tenant.wait_hosts("head", "a0")
    cluster = kuberay.make_cluster(tenant, tenant.get(CUSTOM["RayCluster"], "job"))
    tenant.delete(CUSTOM["RayCluster"], "job")
    tenant.kill("head")
    tenant.create(kuberay.cleanup_job(cluster))
    tenant.wait_hosts("cleanup", "a0")
    tenant.wait_counts(pending=0, admitted=1)
    kuberay.let_go(tenant, cluster)
