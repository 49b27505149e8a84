"""What `make dev-monitoring` brings up, and on it custom labels from Jobs and `tidegate top` for pods."""

import json

import pytest

from tests.support.kubernetes.metrics_api import metrics_api
from tests.support.kubernetes.objects import refusal
from tests.support.scrapes import scrape
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, LOCAL_QUEUES, PODS, RESOURCE_FLAVORS
from tidegate.engine.model.basics.labels import LOCAL_QUEUE_NAME
from tools.monitoring.dev_monitoring import JOBS_KEPT, SAMPLE_LABEL, monitored


@pytest.fixture(scope="module")
def stack(control_plane, tmp_path_factory):
    with monitored(control_plane, tmp_path_factory.mktemp("monitored")) as running:
        yield running
        for team in JOBS_KEPT:
            for resource in (JOBS, LOCAL_QUEUES):
                control_plane.request("DELETE", resource.path(team), {"propagationPolicy": "Background"})
        for path in (*(CLUSTER_QUEUES.path("", team) for team in JOBS_KEPT), RESOURCE_FLAVORS.path("", "sample")):
            control_plane.request("DELETE", path)
        eventually(lambda: refusal(control_plane.request, "GET", RESOURCE_FLAVORS.path("", "sample")))


@pytest.fixture(scope="module")
def installed(stack):
    return stack.tidegate


def test_prometheus_sees_the_sample_jobs_come_and_go(stack):
    [target] = stack.prometheus.api("targets")["activeTargets"]
    assert target["labels"]["job"] == "kueue-controller-manager-metrics-service"
    eventually_equal(lambda: stack.prometheus.values("up"), [1])

    def some_have_finished():
        stack.traffic.take_turn()
        return stack.prometheus.query('kueue_finished_workloads_total{custom_team="research"} > 0')

    eventually(some_have_finished)
    assert stack.prometheus.query('kueue_workload_creation_latency_seconds_count{job_kind="Job"}')
    assert stack.prometheus.query('tidegate_adapter_lag_seconds{adapter="kubernetes"}')


def test_admitted_jobs_are_split_by_their_label(stack, tenant):
    tenant.queue(cpu=33)
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"metadata": {"labels": {"team": "platform"}}})
    for number, kind in enumerate(["inference"] * 10 + ["training"] * 20 + ["etl", "notebook", "render"]):
        tenant.job(f"job-{number}", labels={SAMPLE_LABEL: kind})

    def admitted():
        labels = {"cluster_queue": tenant.name, "custom_team": "platform"}
        return scrape(stack.metrics_port).by("kueue_admitted_active_workloads", "custom_workload_type", **labels)

    eventually_equal(admitted, {"inference": 10, "training": 20, "kueue.x-k8s.io/_UNTRACKED_VALUE_": 3})
    query = 'sum by (custom_workload_type) (kueue_admitted_active_workloads{custom_team="platform"})'
    eventually_equal(lambda: stack.prometheus.values(query), [3, 10, 20])


def test_top_sets_pods_use_beside_their_quota(installed, tenant, cli):
    def top(*args):
        return cli.run("top", "-n", tenant.name, "--kubeconfig", installed.plane.kubeconfig, *args)

    def row(result, resource):
        return next(line.split() for line in result.stdout.splitlines() if line.startswith("main") and resource in line)

    def measure(pod, cpu):
        usage = json.dumps({"cpu": cpu, "memory": "3072Ki"})
        tenant.patch(PODS, pod["metadata"]["name"], {"metadata": {"annotations": {"usage": usage}}})

    tenant.queue(cpu=10)
    tenant.job("busy", cpu=1)
    tenant.job("idle", cpu=2, parallelism=2, completions=2)
    [busy], idle = tenant.wait_pods("busy"), tenant.wait_pods("idle", 2)

    without = top()
    assert row(without, "cpu") == ["main", tenant.name, "2", "cpu", "10", "5", "-", "-"]
    assert "install metrics-server" in without.stderr

    with metrics_api(installed.plane) as crash:
        measure(busy, "900000000n")
        measure(idle[0], "50m")
        partly = top()
        assert row(partly, "cpu")[-2:] == [">=950m", ">=19%"]
        assert "Holding much more" not in partly.stdout

        measure(idle[1], "50m")
        report = json.loads(top("clusterqueue", tenant.name, "-o", "json").stdout)
        assert report["total"] == [
            {"resource": "cpu", "quota": 10_000, "reserved": 5000, "used": 1000},
            {"resource": "memory", "quota": 0, "reserved": 0, "used": 9 * 2**20},
        ]
        [underused] = report["underused"]
        assert (underused["name"], underused["reserved"], underused["used"]) == (
            tenant.workload_name("idle"),
            4000,
            100,
        )
        assert report["notes"] == []

        # kubectl finds the same sum by the label that the pods were given.
        command = "top", "pod", "--sum", "-n", tenant.name, "-l", f"{LOCAL_QUEUE_NAME}=main"
        assert eventually(lambda: installed.plane.kubectl(*command)).split()[-2:] == ["1000m", "9Mi"]

        crash()
        assert "is not answering" in top().stderr
