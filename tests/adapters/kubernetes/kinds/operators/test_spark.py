"""What a SparkApplication's pods really request, and which Pods count as its executors."""

import base64
import json
import re
import ssl
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest

from tests.support.kubernetes.injector import PROXY_CPU, injecting, sidecar
from tests.support.kubernetes.job_kinds import controlled_by, manifest, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.rendered import spark_pods
from tidegate.adapters.kubernetes.kinds.rendered.spark import APP_NAME
from tidegate.adapters.kubernetes.kinds.rendered.spark import SPARK_APPLICATIONS as APPLICATIONS
from tidegate.adapters.kubernetes.kube.names import CHARGE, SEAT
from tidegate.adapters.kubernetes.kube.patches import with_changes
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, PODS
from tidegate.adapters.kubernetes.webhook.hooks.paths import mutation_of
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests
from tools.kubernetes import sample_manifests as samples

GPU = {"spark.executor.resource.gpu.amount": "2", "spark.executor.resource.gpu.vendor": "nvidia.com"}
OFF_HEAP = {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "1g"}


@pytest.mark.parametrize(
    ("spec", "cpu", "mebibytes", "gpus"),
    [
        ({}, 1, 1024 + 384, 0),
        ({"executor": {"cores": 4, "memory": "10G"}}, 4, 10240 + 1024, 0),
        ({"executor": {"cores": 4, "coreRequest": "500m", "memoryOverhead": "100"}}, 0.5, 1124, 0),
        ({"type": "Python", "sparkConf": {"spark.executor.memory": "10g", "spark.executor.cores": "3"}}, 3, 14336, 0),
        ({"sparkConf": GPU | OFF_HEAP}, 1, 2048 + 384, 2),
        ({"executor": {"gpu": {"name": "nvidia.com/gpu", "quantity": 1}, "coreLimit": "8"}}, 1, 1408, 1),
        ({"executor": {"sidecars": template(2)["spec"]["containers"]}}, 3, 1408, 0),
    ],
)
def test_an_executor_is_charged_what_spark_asks_for(spec, cpu, mebibytes, gpus):
    asked = pod_requests(convert_without_nulls(spark_pods.pod_template(spec, "executor")["spec"], PodSpec))
    assert (asked["cpu"], asked["memory"] / 2**20, asked.get("nvidia.com/gpu", 0)) == (cpu, mebibytes, gpus)


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"mode": "client"}, "spec.mode"),
        ({"sparkConf": {"spark.dynamicAllocation.enabled": "True"}}, "spec.dynamicAllocation"),
        ({"sparkConf": {"spark.kubernetes.executor.podTemplateFile": "/x"}}, "podTemplateFile"),
        ({"executor": {"memory": "1.5g"}}, "spec.executor.memory"),
    ],
)
def test_what_cannot_be_counted_is_refused(spec, field):
    with pytest.raises(InvalidError, match=field):
        spark_pods.check_application(spec)
        spark_pods.pod_template(spec, "executor")


def start_with_two_executors(tenant):
    tenant.queue(flavor_spec={"nodeLabels": {"pool": "spot"}})
    groups = samples.resource_groups({tenant.name: {"cpu": 3, "memory": "9Gi"}})
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": groups}})
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    spec = {"nodeSelector": {"disk": "ssd"}, "driver": {"cores": 1}, "executor": {"instances": 2}}
    created = tenant.add(APPLICATIONS, "pi", spec)
    tenant.wait_field(APPLICATIONS, "pi", "spec.suspend", False)
    driver = tenant.create(pod_of(tenant, "driver", "driver", created))
    tenant.wait_pod_states(started="driver")
    tenant.patch(APPLICATIONS, "pi", {"status": {"applicationState": {"state": "RUNNING"}}}, "status")
    return created, driver


def pod_of(tenant, name, role, owner, cpu=1):
    started = tenant.get(APPLICATIONS, "pi")["spec"][role]
    own = {part: started[part] for part in ("labels", "annotations")}
    return manifest(PODS, name, template(cpu)["spec"], None, ownerReferences=controlled_by(owner), **own)


def reviewed_by(adapter, tenant, pod):
    """As the API server would store it. It calls only one adapter that runs outside the cluster, so this calls any."""
    url = re.search(r"the webhook is ready at (\S+)", adapter.log())[1] + mutation_of(PODS)
    request = {"uid": "1", "operation": "CREATE", "namespace": tenant.name, "object": pod}
    body = json.dumps({"request": request | {"userInfo": {"username": "driver"}}}).encode()
    self_signed = ssl.create_default_context()
    self_signed.check_hostname, self_signed.verify_mode = False, ssl.CERT_NONE
    with build_opener(ProxyHandler({}), HTTPSHandler(context=self_signed)).open(url, body, timeout=60) as answer:
        patch = json.loads(base64.b64decode(json.load(answer)["response"].get("patch", "")) or "[]")
    return with_changes(pod, {each["path"]: each.get("value") for each in patch})


def test_two_replicas_of_the_webhook_give_no_seat_twice(tenant):
    _, driver = start_with_two_executors(tenant)
    leader, probe = tenant.installed.adapter, pod_of(tenant, "probe", "executor", driver)
    eventually(lambda: marks.ADMISSION_GATE not in marks.gate_names(reviewed_by(leader, tenant, probe)))
    with tenant.installed.start_adapter() as standby:
        asked = zip("abcd", (leader, standby, leader, standby), strict=True)
        pods = [reviewed_by(adapter, tenant, pod_of(tenant, name, "executor", driver)) for name, adapter in asked]
    assert [marks.gate_names(pod) for pod in pods] == [[SEAT]] * 4
    for pod in pods:
        tenant.create(pod)
    tenant.wait_pod_states(started="driver a b", unseated="c d")

    tenant.let_in("alice")
    for patch in ({"spec": {"schedulingGates": None}}, {"metadata": {"labels": {SEAT: None}}}):
        assert "only Tidegate may" in refusal(tenant.patch, PODS, "c", patch, user="alice")
    tenant.schedule("a")
    tenant.plane.request("DELETE", PODS.path(tenant.name, "a"), {"gracePeriodSeconds": 300})
    tenant.phase("b", "Failed")
    tenant.wait_pod_states(started="driver c", terminating="a", unseated="d")
    tenant.kill("a")
    tenant.wait_pod_states(started="driver c d")


def test_an_executor_is_charged_for_its_sidecar_whatever_its_driver_writes_on_it(tenant):
    created, driver = start_with_two_executors(tenant)
    pod = pod_of(tenant, "a", "executor", driver)
    pod["metadata"]["annotations"] |= {PROXY_CPU: "1", CHARGE: '"amounts":{"cpu":9000,"memory":9000000000}'}
    dry_run = "POST", f"{PODS.path(tenant.name)}?dryRun=All", pod
    eventually(lambda: marks.gate_names(tenant.plane.request(*dry_run)) == [SEAT])
    status = {"executorState": {"x": "RUNNING", "y": "RUNNING"}}
    tenant.patch(APPLICATIONS, "pi", {"status": status}, "status")
    tenant.wait_workload_condition(workload_of(created), "PodsReady")
    with injecting(tenant, sidecar()):
        tenant.create(pod)
    tenant.wait_event("LargerPods", "cpu=1 more in pod set executor than was admitted, so they wait")
    tenant.wait_pod_states(started="driver", unseated="a")
    set_quota(tenant, 5)
    tenant.wait_pod_states(started="driver a")
    tenant.wait_used(5)


def test_its_drivers_executors_run_on_its_quota_and_no_more_of_them(tenant):
    created, driver = start_with_two_executors(tenant)
    started = tenant.get(APPLICATIONS, "pi")["spec"]
    assert "nodeSelector" not in started and started["executor"]["nodeSelector"] == {"disk": "ssd", "pool": "spot"}

    def gates_of(name, cpu, query=""):
        pod = pod_of(tenant, name, "executor", driver, cpu)
        return marks.gate_names(tenant.plane.request("POST", PODS.path(tenant.name) + query, pod))

    eventually(lambda: gates_of("a", 1, "?dryRun=All") == [SEAT])
    for name, cpu in (("big", 2), ("a", 1), ("b", 1), ("c", 1)):
        gates_of(name, cpu)
    tenant.wait_pod_states(started="driver a b", gated="big", unseated="c")

    tenant.set_active(workload_of(created), False)
    tenant.wait_field(APPLICATIONS, "pi", "spec", created["spec"])
    assert not any(tenant.get(PODS, name) for name in ("driver", "a", "b", "c"))
    tenant.patch(APPLICATIONS, "pi", {"status": {"applicationState": {"state": "FAILED"}}}, "status")
    tenant.wait_workload_condition(workload_of(created), "Finished", reason="Failed")


def start_without_pods(tenant, cpu):
    tenant.queue()
    set_quota(tenant, cpu)
    created = tenant.add(APPLICATIONS, "pi", {"driver": {"cores": 1}, "executor": {"instances": 1}})
    tenant.wait_field(APPLICATIONS, "pi", "spec.suspend", False)
    return created


def set_quota(tenant, cpu):
    groups = samples.resource_groups({tenant.name: {"cpu": cpu, "memory": "9Gi"}})
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": groups}})


def test_a_driver_with_a_sidecar_is_never_refused_and_starts_only_on_quota(tenant):
    """Its operator would fail the application."""
    created = start_without_pods(tenant, cpu=2)
    with injecting(tenant, sidecar("1")):
        assert marks.gate_names(tenant.create(pod_of(tenant, "first", "driver", created))) == [SEAT]
        tenant.wait_event("LargerPods", "so it queues again")
        tenant.wait_workload_condition(workload_of(created), "QuotaReserved", "False")
        tenant.wait_pod_states()
        set_quota(tenant, 3)
        tenant.wait_field(APPLICATIONS, "pi", "spec.suspend", False)
        tenant.create(pod_of(tenant, "second", "driver", created))
        tenant.wait_pod_states(started="second")
    tenant.wait_used(3)


def report(tenant, state, **metadata):
    patch = {"metadata": metadata, "status": {"applicationState": {"state": state}}}
    return tenant.patch(APPLICATIONS, "pi", patch, "status")


def wait_for_a_later_application(tenant, name="later"):
    """The adapter has then seen what came before."""
    later = tenant.add(APPLICATIONS, name, {}, queue="nowhere")
    tenant.wait_workload_condition(workload_of(later), "QuotaReserved", "False")


def test_it_is_not_written_while_its_operator_submits_it(tenant):
    created = start_without_pods(tenant, cpu=3)
    submitting = report(tenant, "PENDING_RERUN")
    with injecting(tenant, sidecar("1")):
        tenant.create(pod_of(tenant, "driver", "driver", created))
    wait_for_a_later_application(tenant)
    report(tenant, "SUBMITTED", resourceVersion=submitting["metadata"]["resourceVersion"])
    tenant.wait_pod_states(started="driver")
    tenant.wait_used(3)


@pytest.mark.parametrize("state", ["PENDING_RERUN", "RESUMING", "SUBMISSION_FAILED"])
def test_one_that_is_evicted_as_it_is_submitted_keeps_its_quota_until_its_operator_has_stopped(tenant, state):
    created = start_without_pods(tenant, cpu=2)
    tenant.wait_used(2)
    report(tenant, "RESUMING")
    wait_for_a_later_application(tenant, "before")
    tenant.set_active(workload_of(created), False)
    tenant.wait_field(APPLICATIONS, "pi", "spec.suspend", True)
    report(tenant, state)
    wait_for_a_later_application(tenant)
    assert tenant.record_named(workload_of(created))["state"] == "Evicting"
    report(tenant, "SUSPENDED")
    tenant.wait_used(0)


def test_it_starts_again_only_once_its_last_driver_has_gone(tenant):
    created = start_without_pods(tenant, cpu=2)
    driver = pod_of(tenant, "driver", "driver", created)
    driver["metadata"]["labels"][APP_NAME] = "pi"
    tenant.create(driver)
    tenant.phase("driver", "Failed")
    tenant.patch(APPLICATIONS, "pi", {"spec": {"suspend": True}})
    tenant.wait_field(APPLICATIONS, "pi", "spec.suspend", False)
    assert tenant.get(PODS, "driver") is None


def test_a_driver_with_only_kueues_marks_waits_for_quota_too(tenant):
    created = start_without_pods(tenant, cpu=3)
    driver = pod_of(tenant, "driver", "driver", created)
    del driver["metadata"]["annotations"][CHARGE]
    eventually(lambda: marks.gate_names(tenant.plane.request("POST", f"{PODS.path(tenant.name)}?dryRun=All", driver)))
    with injecting(tenant, sidecar("1")):
        assert marks.gate_names(tenant.create(driver)) == [SEAT]
    tenant.wait_pod_states(started="driver")
    tenant.wait_used(3)


def test_a_driver_that_comes_during_an_outage_runs_and_is_charged_afterwards(tenant):
    created = start_without_pods(tenant, cpu=2)
    with injecting(tenant, sidecar("1")), tenant.outage():
        tenant.create(pod_of(tenant, "driver", "driver", created))
        tenant.schedule("driver")
    tenant.wait_used(3)
    tenant.wait_pod_states(started="driver")
    tenant.phase("driver", "Succeeded")
