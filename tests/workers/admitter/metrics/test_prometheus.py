"""A real Prometheus scrapes two admitters, and evaluates every shipped rule and panel query."""

import json
import re
import subprocess
import time
from http import HTTPStatus
from types import SimpleNamespace

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.scrapes import start_admitter
from tests.support.stories.racks import GPU, RACK, gpu_flavor, racks
from tests.support.stories.story import flavor, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine import Client
from tidegate.engine.model.basics.labels import CLUSTER_QUEUE_NAME, LOCAL_QUEUE_NAME
from tidegate.workers.admitter.metrics import catalogue, own
from tidegate.workers.admitter.metrics.exposition import Metric
from tidegate.workers.admitter.metrics.server import Reply, serving
from tools.monitoring.monitoring_files import DEPLOY, RULES, generated_files
from tools.monitoring.prometheus_server import Prometheus
from tools.processes import free_port
from tools.redis_server import RedisServer
from tools.servers import binary

pytestmark = pytest.mark.server

MONITORING = DEPLOY / "monitoring"
SHIPPED_RULES = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((MONITORING / "grafana-dashboard.json").read_text())
VARIABLES = {"$cluster_queue": ".*", "$resource": "cpu", "$__rate_interval": "5m"}


def cluster_metrics():
    """cAdvisor and kube-state-metrics, with the labels that the shipped values allow, for a pod that uses 100m."""
    values = yaml.safe_load((MONITORING / "kube-prometheus-stack-values.yaml").read_text())
    [allowed] = values["kube-state-metrics"]["metricLabelsAllowlist"]
    pod_labels = {LOCAL_QUEUE_NAME: "a", CLUSTER_QUEUE_NAME: "a"}
    keys = re.fullmatch(r"pods=\[(.*)]", allowed)[1].split(",")
    labels = ",".join(f'label_{re.sub(r"[^a-z0-9]", "_", key)}="{pod_labels[key]}"' for key in keys)
    lines = [f'kube_pod_labels{{namespace="default",pod="queued",{labels}}} 1']
    lines.append('kube_pod_labels{namespace="default",pod="other"} 1')
    for pod, container in (("queued", "main"), ("queued", "sidecar"), ("queued", ""), ("other", "main")):
        series = f'{{namespace="default",pod="{pod}",container="{container}"}}'
        lines.append(f"container_cpu_usage_seconds_total{series} {time.monotonic() * 0.05}")
        lines.append(f"container_memory_working_set_bytes{series} 1000")
    return Reply(HTTPStatus.OK, "\n".join([*lines, ""]).encode())


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    with (
        RedisServer(folder, "--maxmemory", "1gb") as redis,
        Tidegate(redis.url, folder) as tidegate,
        serving(("127.0.0.1", port), {"/metrics": cluster_metrics}, "cluster"),
        Client(redis.url) as client,
    ):
        tidegate.start("adapter", "rq")
        admitters = [start_admitter(tidegate, tidegate={"retention": {"events": "1s"}}) for _ in range(2)]
        with Prometheus(folder, [each.port for each in admitters], [port], interval_s=1) as prometheus:
            budget = {"tidegate/budget": "cpu=1000", "tidegate/budget-period": "day"}
            preempts = {"withinClusterQueue": "LowerPriority"}
            client.apply(flavor(), *queue("a", 2, annotations=budget, cohortName="all", preemption=preempts))
            client.apply(*queue("held", stopPolicy="Hold"))
            client.apply(*gpu_flavor(), *racks())
            client.submit(queue="held", requests={"cpu": "1"})
            for priority in (0, 1):
                client.submit(queue="a", requests={"cpu": "2"}, priority=priority)
            yield SimpleNamespace(prometheus=prometheus, admitters=admitters)


def alerts(prometheus):
    return {each["labels"]["alertname"]: each["annotations"]["summary"] for each in prometheus.api("alerts")["alerts"]}


def test_both_admitters_are_up_and_nothing_is_counted_twice(watched):
    values = watched.prometheus.values
    eventually_equal(lambda: values('up{job="kueue-controller-manager-metrics-service"}'), [1, 1])
    eventually_equal(lambda: values("tidegate_leader"), [0, 1])
    eventually_equal(lambda: values("sum(kueue_admitted_workloads_total)"), [1])
    assert values('kueue_local_queue_resource_usage{name="a", namespace="default", exported_namespace="default"}') == [
        2
    ]


def test_room_on_nodes_is_given_by_flavor_and_level(watched):
    values, of_gpus = watched.prometheus.values, f'flavor="gpu", resource="{GPU}"'
    eventually_equal(lambda: values(f"tidegate_topology_free{{{of_gpus}}}"), [24])
    assert values(f'tidegate_topology_largest_gang{{{of_gpus}, level="{RACK}"}}') == [8]


def test_the_recording_rules_join_actual_use_to_queues(watched):
    prometheus = watched.prometheus
    eventually_equal(lambda: prometheus.values('cluster_queue:tidegate_actual_usage:sum{resource="memory"}'), [2000])
    [(labels, ratio)] = eventually(lambda: prometheus.query("local_queue:tidegate_actual_usage:ratio"))
    assert (labels["namespace"], labels["name"], labels["resource"]) == ("default", "a", "cpu")
    assert 0 < ratio < 0.25  # A twentieth, once five minutes have been scraped.


def test_every_rule_evaluates_on_metrics_that_exist(watched):
    prometheus = watched.prometheus

    def health():
        return [rule["health"] for group in prometheus.api("rules")["groups"] for rule in group["rules"]]

    eventually_equal(health, ["ok"] * len(SHIPPED_RULES))
    expressions = " ".join(rule["expr"] for rule in SHIPPED_RULES)
    used = set(re.findall(r'(?<![\w"])(?:\w+:)?(?:kueue|tidegate|kube|container)_[\w:]+', expressions))
    assert len(used) > 15
    eventually_equal(lambda: used - set(prometheus.api("label/__name__/values")), set())
    expected = {"TidegateClusterQueueInactive", "TidegateQuotaUnderused"}
    eventually_equal(lambda: set(alerts(prometheus)) - {"TidegateCommitsSlow", "TidegateLeaderFlapping"}, expected)
    assert alerts(prometheus)["TidegateClusterQueueInactive"].startswith("1 workloads wait in ClusterQueue held")


def test_a_victim_that_does_not_stop_raises_an_alert_after_ten_minutes(watched):
    [rule] = (each for each in SHIPPED_RULES if each.get("alert") == "TidegateEvictionStuck")
    [(labels, _)] = eventually(lambda: watched.prometheus.query(rule["expr"].replace("time()", "time() + 600")))
    assert labels["cluster_queue"] == "a"
    assert not watched.prometheus.query(rule["expr"])


def test_every_panel_and_variable_has_data(watched):
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
    variables = [each["query"] for each in DASHBOARD["templating"]["list"] if each["type"] == "query"]
    queries += [re.sub(r"label_values\((.*), (\w+)\)", r"count by (\2) (\1)", q) for q in variables]
    assert len(queries) > 30
    filled = [re.sub(r"\$\w+", lambda found: VARIABLES[found[0]], query) for query in queries]
    eventually_equal(lambda: [query for query in filled if not watched.prometheus.query(query)], [])


def test_a_counter_stays_one_series_across_a_change_of_leader(watched):
    """It ends both admitters, so it comes last."""
    prometheus = watched.prometheus
    [(leader, _)] = eventually(lambda: prometheus.query("tidegate_leader == 1"))
    [changes] = eventually(lambda: prometheus.values("tidegate_leader_changes_total"))
    old, new = sorted(watched.admitters, key=lambda each: leader["instance"] != f"127.0.0.1:{each.port}")
    old.stop()
    eventually(lambda: prometheus.query(f"tidegate_leader_changes_total > {changes}"))
    assert prometheus.values("min_over_time(kueue_admitted_workloads_total[1h])") == [1]
    assert prometheus.values("resets(kueue_admitted_workloads_total[1h])") == [0]
    new.stop()
    eventually(lambda: {"TidegateHasNoLeader", "TidegateAdmitterDown"} <= set(alerts(prometheus)))


def test_generated_files_are_current():
    assert {path: path.read_text() for path in generated_files()} == generated_files(), "run `make deploy`"


def test_the_service_monitor_selects_the_installed_service():
    def build(folder):
        built = subprocess.run([binary("kustomize"), "build", folder], capture_output=True, text=True, check=True)
        return list(yaml.safe_load_all(built.stdout))

    by_kind = {each["kind"]: each for each in build(MONITORING)}
    monitor = by_kind["ServiceMonitor"]
    wanted = monitor["spec"]["selector"]["matchLabels"].items()
    services = yaml.safe_load_all((DEPLOY / "base" / "admitter.yaml").read_text())
    [service] = [
        each for each in services if each["kind"] == "Service" and wanted <= each["metadata"]["labels"].items()
    ]
    assert service["metadata"]["namespace"] == monitor["metadata"]["namespace"]
    assert [port["name"] for port in service["spec"]["ports"]] == [monitor["spec"]["endpoints"][0]["port"]]
    assert json.loads(by_kind["ConfigMap"]["data"]["tidegate.json"]) == DASHBOARD


def test_the_manual_lists_every_metric_and_rule():
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    metrics = [each for module in (catalogue, own) for each in vars(module).values() if isinstance(each, Metric)]
    metrics += [
        each for table in (catalogue.TALLIED, catalogue.COHORT_TALLIED) for row in table.values() for each in row
    ]
    names = {re.sub(r"^(kueue_(local_queue_)?)", "", each.name) for each in metrics}
    names |= {rule.get("alert") or rule["record"] for rule in SHIPPED_RULES}
    assert sorted(name for name in names if f"{name}`" not in manual) == []
