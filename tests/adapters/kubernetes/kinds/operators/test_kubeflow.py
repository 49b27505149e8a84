"""What Kubeflow's operators keep from one run to the next. The tests play mpi-operator as it is before 0.8."""

import pytest

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import APP_WRAPPERS, component
from tests.adapters.kubernetes.kinds.operators.test_train_job import SPOT
from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import started
from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, manifest, replica_specs
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import QUEUE, deleting
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.described.kubeflow import JOB_NAME
from tidegate.adapters.kubernetes.kinds.described.mpi_job import MPI_JOBS
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER
from tidegate.adapters.kubernetes.kube.objects import now_ms, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, PODS
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples

TORCH = CUSTOM["PyTorchJob"]
LAUNCHER, SUSPEND = "job-launcher", "spec.runPolicy.suspend"
MPI = replica_specs("mpi", Launcher=1, Worker=1)
ON_SPOT = {"nodeLabels": {"pool": "spot"}, "tolerations": [SPOT]}


def launcher_template(job):
    return job["spec"]["mpiReplicaSpecs"]["Launcher"]["template"]


def make_launcher(tenant, job, suspend=True):
    made = tenant.job_manifest(LAUNCHER, queue=None, template=launcher_template(job), suspend=suspend)
    made["metadata"]["ownerReferences"] = controlled_by(job)
    tenant.create(made)


def wait_until_seen(tenant):
    """Jobs are watched in order, so the adapter then knows the launcher."""
    tenant.job("later", queue="nowhere")
    tenant.wait_condition("later", "QuotaReserved", "False")


def resume_launcher(tenant):
    """The operator passes on only the switch. Returns the pod, and the template that it should have come from."""
    tenant.wait_field(MPI_JOBS, "job", SUSPEND, False)
    tenant.patch(JOBS, LAUNCHER, {"spec": {"suspend": False}})
    return tenant.wait_pods(LAUNCHER)[0], launcher_template(tenant.get(MPI_JOBS, "job"))


def flavors_tolerations(pod):
    keys = (each["key"] for each in pod["spec"].get("tolerations", ()))
    return [key for key in keys if not key.startswith("node.kubernetes.io/")]


def test_the_launcher_runs_under_each_admission_and_keeps_its_count_of_failures(tenant):
    job = tenant.queue(cpu=0, flavor_spec=ON_SPOT).add(MPI_JOBS, "job", MPI)
    make_launcher(tenant, job)
    wait_until_seen(tenant)
    tenant.set_quota(2)
    first, wanted = resume_launcher(tenant)
    assert (first["spec"]["nodeSelector"], flavors_tolerations(first)) == ({"pool": "spot"}, [SPOT["key"]])
    assert first["metadata"]["annotations"] == wanted["metadata"]["annotations"]
    assert first["metadata"]["labels"].items() >= {labels.POD_SET: "launcher", labels.LOCAL_QUEUE_NAME: QUEUE}.items()
    tenant.set_pod(first, "Failed")
    tenant.wait_field(JOBS, LAUNCHER, "status.failed", 1)

    tenant.wait_used(2)
    tenant.set_active(workload_of(job), False)
    tenant.wait_used(0)
    assert labels.POD_SET not in tenant.get(JOBS, LAUNCHER)["spec"]["template"]["metadata"]["labels"]
    other = f"{tenant.name}-other"
    tenant.create(samples.kueue_object("ResourceFlavor", other, spec={"nodeLabels": {"zone": "b"}}))
    tenant.patch(
        CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": samples.resource_groups({other: {"cpu": 2}})}}
    )
    eventually(lambda: tenant.get(CLUSTER_QUEUES, tenant.name)["status"]["flavorsReservation"][0]["name"] == other)
    tenant.set_active(workload_of(job), True)
    tenant.wait_field(MPI_JOBS, "job", SUSPEND, False)
    second, wanted = tenant.get(JOBS, LAUNCHER)["spec"]["template"], launcher_template(tenant.get(MPI_JOBS, "job"))
    assert (second["spec"]["nodeSelector"], flavors_tolerations(second)) == ({"zone": "b"}, [])
    assert second["metadata"]["annotations"] == wanted["metadata"]["annotations"]
    assert other in second["metadata"]["annotations"][names.CHARGE]
    assert tenant.get(JOBS, LAUNCHER)["status"]["failed"] == 1


def test_the_launcher_loses_a_start_that_was_cut_short_and_a_selector_that_its_user_took_out(tenant):
    spec = replica_specs("mpi", Launcher=1)
    launcher_template({"spec": spec})["spec"]["nodeSelector"] = {"pool": "dear"}
    make_launcher(tenant, tenant.queue(cpu=0).add(MPI_JOBS, "job", spec))
    left = {"metadata": {"labels": {"of-a-check": "yes"}}, "spec": {"schedulingGates": [{"name": TOPOLOGY_GATE}]}}
    applied = manifest(JOBS, LAUNCHER, {"template": left}, None, namespace=tenant.name)
    tenant.plane.kubectl("apply", "--server-side", f"--field-manager={FIELD_MANAGER}", "-f", "-", stdin=applied)
    wait_until_seen(tenant)
    edit = [{"op": "remove", "path": "/spec/mpiReplicaSpecs/Launcher/template/spec/nodeSelector"}]
    tenant.patch(MPI_JOBS, "job", edit)
    tenant.set_quota(1)
    pod, _ = resume_launcher(tenant)
    assert not pod["spec"].keys() & {"nodeSelector", "schedulingGates"}
    assert "of-a-check" not in pod["metadata"]["labels"]


def test_a_launcher_is_waited_for_and_replaced_if_it_comes_too_late_for_the_start(tenant):
    waiting = tenant.queue(cpu=2, flavor_spec=ON_SPOT).add(MPI_JOBS, "job", MPI)
    tenant.wait_field(MPI_JOBS, "job", SUSPEND, False)
    assert now_ms() >= time_ms(waiting["metadata"]["creationTimestamp"]) + 3000
    make_launcher(tenant, waiting)
    eventually(lambda: tenant.get(JOBS, LAUNCHER) is None)
    tenant.wait_event("LauncherReplaced")

    make_launcher(tenant, tenant.get(MPI_JOBS, "job"), suspend=False)
    assert tenant.wait_pods(LAUNCHER)[0]["spec"]["nodeSelector"] == {"pool": "spot"}
    wait_until_seen(tenant)
    assert not deleting(tenant.get(JOBS, LAUNCHER))


def test_a_launcher_whose_outcome_is_decided_is_left_as_it_is_and_gets_its_final_condition(tenant):
    spec = replica_specs("mpi", Launcher=1)
    launcher_template({"spec": spec})["spec"]["terminationGracePeriodSeconds"] = 1
    job = tenant.queue(cpu=0, flavor_spec=ON_SPOT).add(MPI_JOBS, "job", spec)
    make_launcher(tenant, job)
    wait_until_seen(tenant)
    tenant.set_quota(1)
    lost_pod = resume_launcher(tenant)[0]["metadata"]["name"]
    tenant.schedule(lost_pod)
    tenant.patch(JOBS, LAUNCHER, {"spec": {"activeDeadlineSeconds": 1}})
    eventually(lambda: true_condition(tenant.get(JOBS, LAUNCHER), "FailureTarget"))

    tenant.set_active(workload_of(job), False)
    tenant.wait_field(MPI_JOBS, "job", SUSPEND, True)
    decided = tenant.patch(JOBS, LAUNCHER, {"spec": {"suspend": True}})
    eventually(lambda: "nodeSelector" not in launcher_template(tenant.get(MPI_JOBS, "job"))["spec"])
    after_the_stop = tenant.get(JOBS, LAUNCHER)
    assert not true_condition(after_the_stop, "Failed")
    assert after_the_stop["spec"]["template"]["spec"]["nodeSelector"] == {"pool": "spot"}
    assert after_the_stop["status"]["startTime"] == decided["status"]["startTime"]
    tenant.kill(lost_pod)
    eventually(lambda: true_condition(tenant.get(JOBS, LAUNCHER), "Failed"))


def run_master(tenant, job, grace_s=3600, **metadata):
    made = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]
    metadata |= made["metadata"] | {"labels": made["metadata"]["labels"] | {JOB_NAME: "job"}}
    spec = made["spec"] | {"terminationGracePeriodSeconds": grace_s}
    tenant.add(PODS, "master", spec, queue=None, ownerReferences=controlled_by(job), **metadata)
    tenant.schedule("master")
    tenant.patch(TORCH, "job", {"status": {"replicaStatuses": {"Master": {"active": 1}}}}, "status")


def suspend_by_hand(tenant):
    tenant.delete(PODS, "master")
    tenant.patch(TORCH, "job", {"spec": {"runPolicy": {"suspend": True}}})
    tenant.patch(TORCH, "job", {"status": {"replicaStatuses": None}}, "status")


@pytest.mark.parametrize("phase", ["Failed", "Succeeded", None], ids=["killed", "exits with 0", "lost node"])
def test_it_starts_again_only_without_the_pods_that_would_end_it(tenant, phase):
    tenant.queue()
    run_master(tenant, started(tenant, "PyTorchJob", replica_specs("pytorch", Master=1)), grace_s=3600 if phase else 1)
    suspend_by_hand(tenant)
    if phase:
        tenant.phase("master", phase)
    tenant.wait_field(TORCH, "job", SUSPEND, False)
    assert tenant.get(PODS, "master") is None


def test_one_that_its_user_suspends_is_resumed_only_once_its_operator_has_stopped_it(tenant):
    started(tenant.queue(), "PyTorchJob", replica_specs("pytorch", Master=1))
    tenant.patch(TORCH, "job", {"status": {"replicaStatuses": {"Master": {"active": 1}}}}, "status")
    before = tenant.add(TORCH, "before", replica_specs("pytorch", Master=1), queue="nowhere")
    tenant.wait_workload_condition(workload_of(before), "QuotaReserved", "False")  # So it has been seen running.
    suspended = tenant.patch(TORCH, "job", {"spec": {"runPolicy": {"suspend": True}}})
    later = tenant.add(TORCH, "later", replica_specs("pytorch", Master=1))
    tenant.wait_workload_condition(workload_of(later), "QuotaReserved", "False")
    stopped = tenant.patch(TORCH, "job", {"status": {"replicaStatuses": None}}, "status")
    assert stopped["metadata"]["generation"] == suspended["metadata"]["generation"]
    tenant.wait_field(TORCH, "job", SUSPEND, False)


def test_it_holds_no_quota_while_a_finalizer_keeps_such_a_pod(tenant):
    tenant.queue()
    job = started(tenant, "PyTorchJob", replica_specs("pytorch", Master=1))
    run_master(tenant, job, finalizers=["example.com/logs"])
    suspend_by_hand(tenant)
    tenant.phase("master", "Failed")
    tenant.job("next")
    tenant.wait_running("next")
    assert tenant.get(TORCH, "job")["spec"]["runPolicy"]["suspend"]
    tenant.patch(PODS, "master", {"metadata": {"finalizers": None}})
    tenant.finish("next")
    tenant.wait_field(TORCH, "job", SUSPEND, False)


ELASTIC_TORCH = {"elasticPolicy": {"minReplicas": 2, "maxReplicas": 4}}
DYNAMIC = {"enableDynamicWorker": True}


def four_workers(prefix, restart_policy=None, **other_roles):
    spec = replica_specs(prefix, Worker=4, **other_roles)
    spec[f"{prefix}ReplicaSpecs"]["Worker"] |= {"restartPolicy": restart_policy} if restart_policy else {}
    return spec


def horovod():
    spec = four_workers("mpi", Launcher=1)
    [container] = launcher_template({"spec": spec})["spec"]["containers"]
    container["command"] = ["horovodrun", "--host-discovery-script", "/etc/mpi/discover_hosts.sh"]
    return spec


FEWEST_WORKERS = {
    "elastic": ("PyTorchJob", four_workers("pytorch", Master=1) | ELASTIC_TORCH, 2),
    "always": ("PyTorchJob", four_workers("pytorch", "Always") | ELASTIC_TORCH, 2),
    "never": ("PyTorchJob", four_workers("pytorch", "Never") | ELASTIC_TORCH, 4),
    "exit-code": ("PyTorchJob", four_workers("pytorch", "ExitCode") | ELASTIC_TORCH, 4),
    "only-a-maximum": ("PyTorchJob", four_workers("pytorch") | {"elasticPolicy": {"maxReplicas": 3}}, 3),
    "no-bounds": ("PyTorchJob", four_workers("pytorch") | {"elasticPolicy": {"rdzvBackend": "c10d"}}, 4),
    "static": ("PyTorchJob", four_workers("pytorch", "OnFailure"), 4),
    "dynamic": ("TFJob", four_workers("tf", Chief=1, PS=2, Evaluator=1) | DYNAMIC, 1),
    "dynamic-exit-code": ("TFJob", four_workers("tf", "ExitCode") | DYNAMIC, 4),
    "tf": ("TFJob", four_workers("tf"), 4),
    "paddle": ("PaddleJob", four_workers("paddle") | ELASTIC_TORCH, 4),
    "jax": ("JAXJob", four_workers("jax", "OnFailure"), 4),
    "xgboost": ("XGBoostJob", four_workers("xgb", Master=1), 4),
    "mpi": ("MPIJob", four_workers("mpi", Launcher=1), 4),
    "horovod": ("MPIJob", horovod(), 1),
    "launcher-as-worker": ("MPIJob", horovod() | {"runLauncherAsWorker": True}, 4),
}


def test_only_the_workers_of_elastic_training_are_lowered_and_only_as_far_as_it_survives(tenant):
    """The jobs share a test, so that they start together."""
    tenant.queue(cpu=99)
    for name, (kind, spec, _) in FEWEST_WORKERS.items():
        tenant.add(CUSTOM[kind], name, spec)
    for name, (kind, spec, fewest_workers) in FEWEST_WORKERS.items():
        tenant.wait_field(CUSTOM[kind], name, SUSPEND, False)
        [field] = (each for each in spec if each.endswith("ReplicaSpecs"))
        for role, given in spec[field].items():
            fewest = fewest_workers if role == "Worker" else given["replicas"]
            message = refusal(tenant.patch, CUSTOM[kind], name, {"spec": {field: {role: {"replicas": fewest - 1}}}})
            assert f"({role.lower()} needs {fewest}): to restart it with fewer, suspend it" in message, name
        lowered = tenant.patch(CUSTOM[kind], name, {"spec": {field: {"Worker": {"replicas": fewest_workers}}}})
        assert not lowered["spec"]["runPolicy"]["suspend"], name


def workers(**fields):
    return {"pytorchReplicaSpecs": {"Worker": fields}}


def test_an_edit_that_lowers_a_job_is_judged_by_its_old_and_its_new_spec(tenant):
    started(tenant.queue(cpu=4), "PyTorchJob", four_workers("pytorch") | ELASTIC_TORCH)
    for edit in (
        workers(replicas=1) | {"elasticPolicy": {"minReplicas": 1}},
        workers(replicas=3, restartPolicy="Never"),
    ):
        assert "cannot give up some of its pods" in refusal(tenant.patch, TORCH, "job", {"spec": edit})
    tenant.patch(TORCH, "job", {"spec": workers(replicas=1) | {"runPolicy": {"suspend": True}}})
    tenant.wait_field(TORCH, "job", SUSPEND, False)
    tenant.patch(TORCH, "job", {"status": {"replicaStatuses": {"Worker": {"active": 1}}}}, "status")
    tenant.wait_used(1)


def test_a_job_that_has_shrunk_runs_on_after_an_edit_that_rules_out_more(tenant):
    started(tenant.queue(cpu=4), "PyTorchJob", four_workers("pytorch") | ELASTIC_TORCH)
    tenant.patch(TORCH, "job", {"spec": workers(replicas=3)})
    tenant.patch(TORCH, "job", {"status": {"replicaStatuses": {"Worker": {"active": 3}}}}, "status")
    tenant.wait_used(3)
    edited = tenant.patch(TORCH, "job", {"spec": workers(restartPolicy="Never")})
    later = tenant.add(TORCH, "later", replica_specs("pytorch", Master=1))
    tenant.wait_workload_condition(workload_of(later), "Admitted")
    assert tenant.get(TORCH, "job")["metadata"]["generation"] == edited["metadata"]["generation"]
    assert "(worker needs 3)" in refusal(tenant.patch, TORCH, "job", {"spec": workers(replicas=2)})


@pytest.mark.parametrize("is_wrapped", [False, True], ids=["queued", "in an AppWrapper"])
def test_an_autoscaler_may_lower_a_job_to_its_minimum(tenant, is_wrapped):
    tenant.queue(cpu=4)
    spec = four_workers("pytorch") | ELASTIC_TORCH
    if is_wrapped:
        wrapper = tenant.add(APP_WRAPPERS, "wrapper", {"components": [component(TORCH, spec)]})
        tenant.wait_field(APP_WRAPPERS, "wrapper", "spec.suspend", False)
        tenant.add(TORCH, "job", spec, queue=None, ownerReferences=controlled_by(wrapper))
    else:
        started(tenant, "PyTorchJob", spec)
    assert "(worker needs 2)" in refusal(tenant.patch, TORCH, "job", {"spec": {"replicas": 1}}, "scale")
    tenant.patch(TORCH, "job", {"spec": {"replicas": 2}}, "scale")


@pytest.mark.parametrize(("kind", "prefix"), [("JAXJob", "jax"), ("PaddleJob", "paddle"), ("PyTorchJob", "pytorch")])
def test_every_kind_that_has_a_scale_is_guarded_there(tenant, kind, prefix):
    started(tenant.queue(cpu=4), kind, four_workers(prefix))
    assert "(worker needs 4)" in refusal(tenant.patch, CUSTOM[kind], "job", {"spec": {"replicas": 3}}, "scale")
    assert "cannot be raised" in refusal(tenant.patch, CUSTOM[kind], "job", {"spec": {"replicas": 5}}, "scale")
