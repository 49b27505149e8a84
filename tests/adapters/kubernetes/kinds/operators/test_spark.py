"""What a SparkApplication's pods really request, and which Pods count as its executors."""

import pytest

from tests.support.kubernetes.job_kinds import controlled_by, manifest, template
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.rendered import spark_pods
from tidegate.adapters.kubernetes.kinds.rendered.spark import SPARK_APPLICATIONS as APPLICATIONS
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, PODS
from tidegate.engine.model.basics import labels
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


def test_its_drivers_executors_run_on_its_quota_and_no_more_of_them(tenant):
    tenant.queue(flavor_spec={"nodeLabels": {"pool": "spot"}})
    groups = samples.resource_groups({tenant.name: {"cpu": 3, "memory": "9Gi"}})
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": groups}})
    tenant.create(samples.local_queue("default", tenant.name, tenant.name))
    spec = {"nodeSelector": {"disk": "ssd"}, "driver": {"cores": 1}, "executor": {"instances": 2}}
    created = tenant.add(APPLICATIONS, "pi", spec)
    tenant.wait_field(APPLICATIONS, "pi", "spec.suspend", False)
    started = tenant.get(APPLICATIONS, "pi")["spec"]
    assert "nodeSelector" not in started and started["executor"]["nodeSelector"] == {"disk": "ssd", "pool": "spot"}

    def make(name, role, owner, cpu=1, query=""):
        own = {part: started[role][part] for part in ("labels", "annotations")}
        pod = manifest(PODS, name, template(cpu)["spec"], None, ownerReferences=controlled_by(owner), **own)
        return tenant.plane.request("POST", PODS.path(tenant.name) + query, pod)

    driver = make("driver", "driver", created)
    tenant.patch(APPLICATIONS, "pi", {"status": {"applicationState": {"state": "RUNNING"}}}, "status")
    eventually(lambda: marks.gate_names(make("big", "executor", driver, 2, "?dryRun=All")))
    eventually(lambda: not marks.gate_names(make("a", "executor", driver, 1, "?dryRun=All")))
    made = [make(name, "executor", driver, cpu) for name, cpu in (("big", 2), ("a", 1), ("b", 1), ("c", 1))]
    assert [bool(marks.gate_names(each)) for each in (driver, *made)] == [False, True, False, False, True]
    assert made[1]["metadata"]["labels"][labels.POD_SET] == "executor"

    tenant.set_active(workload_of(created), False)
    tenant.wait_field(APPLICATIONS, "pi", "spec", created["spec"])
    assert not any(tenant.get(PODS, name) for name in ("driver", "a", "b"))
    tenant.patch(APPLICATIONS, "pi", {"status": {"applicationState": {"state": "FAILED"}}}, "status")
    tenant.wait_workload_condition(workload_of(created), "Finished", reason="Failed")
