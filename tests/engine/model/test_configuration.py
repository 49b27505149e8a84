"""Kueue's Configuration file: its defaults, its older version, and what stops a start."""

import re

import msgspec
import pytest

from tests.support.paths import ROOT
from tidegate.engine.model.basics.errors import InvalidError, decode
from tidegate.engine.model.config.configuration import Configuration, parse_configuration, unsupported_settings
from tidegate.engine.model.config.process_settings import host_and_port
from tidegate.engine.model.files import DEFAULTS_VARIABLE, FileError, load_configuration

OLD = {"apiVersion": "config.kueue.x-k8s.io/v1beta1", "kind": "Configuration"}


def custom(*entries):
    return {"metrics": {"customLabels": list(entries)}}


def test_defaults():
    config = load_configuration(None)
    assert config == Configuration() == decode(msgspec.json.encode(config), Configuration)
    assert (config.wait_for_pods_ready.timeout, config.fair_sharing) == ("30m", None)
    assert (config.metrics.bind_address, config.health.health_probe_bind_address, config.webhook.port) == (None,) * 3
    assert unsupported_settings(config) == []


def test_local_queue_metrics_are_on_only_if_left_out_or_enabled():
    assert Configuration().metrics.local_queue_metrics.enable
    assert not parse_configuration({"metrics": {"localQueueMetrics": {}}}).metrics.local_queue_metrics.enable


def test_v1beta1_sections_need_enabling_and_have_their_own_defaults():
    on = parse_configuration(OLD | {"fairSharing": {"enable": True}, "waitForPodsReady": {"enable": True}})
    assert on.fair_sharing.preemption_strategies == ("LessThanOrEqualToFinalShare", "LessThanInitialShare")
    assert (on.wait_for_pods_ready.timeout, on.wait_for_pods_ready.block_admission) == ("5m", True)
    assert not on.gate("DisableWaitForPodsReady")
    off = parse_configuration(OLD | {"fairSharing": {}, "queueVisibility": {}, "integrations": {"podOptions": {}}})
    assert off.fair_sharing is None
    assert off.gate("DisableWaitForPodsReady")


@pytest.mark.parametrize(
    ("data", "field"),
    [
        ({"kind": "ConfigMap"}, "kind"),
        ({"fairSharing": {"enable": True}}, "fairSharing.enable"),
        ({"fairSharing": {"preemptionStrategies": []}}, "fairSharing.preemptionStrategies"),
        ({"waitForPodsReady": {"timeout": "5 months"}}, "waitForPodsReady.timeout"),
        ({"admissionFairSharing": {"usageSamplingInterval": "0s"}}, "admissionFairSharing.usageSamplingInterval"),
        ({"admissionFairSharing": {"resourceWeights": {"cpu": -1}}}, "admissionFairSharing.resourceWeights[cpu]"),
        ({"integrations": {"externalFrameworks": ["Thing"]}}, "integrations.externalFrameworks[0]"),
        ({"managedJobsNamespaceSelector": {}}, "managedJobsNamespaceSelector"),
        ({"resources": {"transformations": [{"input": "a"}] * 2}}, "resources.transformations[1].input"),
        (
            {"resources": {"quotaCheckStrategy": "IgnoreUndeclared", "excludeResourcePrefixes": ["a"]}},
            "resources.excludeResourcePrefixes",
        ),
        ({"metrics": {"bindAddress": ":65536"}}, "metrics.bindAddress"),
        ({"tidegate": {"retention": {"event": "1m"}}}, "tidegate.retention.event"),
        (custom({"name": "cost-center"}), "metrics.customLabels[0].name"),
        (custom({"name": "team_"}), "metrics.customLabels[0].name"),
        (custom({"name": "a"}, {"name": "a", "sourceKind": "Cohort"}), "metrics.customLabels[1].name"),
        (
            custom({"name": "a", "sourceLabelKey": "b", "sourceAnnotationKey": "c"}),
            "metrics.customLabels[0].sourceAnnotationKey",
        ),
        (custom({"name": "a", "sourceKind": "Workload"}), "metrics.customLabels[0].trackedValues"),
        (custom({"name": "a", "trackedValues": ["x", "x"]}), "metrics.customLabels[0].trackedValues[1]"),
        (custom({"name": "a", "trackedValues": list("abcdefghijklmnopq")}), "metrics.customLabels[0].trackedValues"),
        (custom(*({"name": name} for name in "abcdefg")), "metrics.customLabels[6].sourceKind"),
        (
            custom(*({"name": name, "sourceKind": "Workload", "trackedValues": ["x"]} for name in "abc")),
            "metrics.customLabels[2].sourceKind",
        ),
        (custom(*({"name": f"a{n}"} for n in range(21))), "metrics.customLabels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_field(data, field):
    with pytest.raises(InvalidError) as refusal:
        parse_configuration(data)
    assert refusal.value.field == field


def test_twenty_custom_labels_fit():
    kinds = ["ClusterQueue", "LocalQueue", "Cohort"] * 6 + ["Workload"] * 2
    entries = ({"name": f"a{n}", "sourceKind": kind, "trackedValues": ["x"]} for n, kind in enumerate(kinds))
    assert len(parse_configuration(custom(*entries)).metrics.custom_labels) == 20


def test_settings_without_effect_are_reported():
    gates = {"TopologyAwareScheduling": True, "PartialAdmission": False, "LendingLimit": True, "MultiKueue": False}
    config = parse_configuration({"leaderElection": {}, "featureGates": gates} | custom({"name": "team"}))
    assert [warning.split()[0] for warning in unsupported_settings(config)] == [
        "leaderElection",
        "metrics.customLabels",
        "featureGates.TopologyAwareScheduling",
        "featureGates.PartialAdmission",
    ]


def test_the_environment_fills_in_only_where_the_file_is_silent(tmp_path, monkeypatch):
    monkeypatch.setenv(DEFAULTS_VARIABLE, '{"metrics": {"bindAddress": ":1"}, "webhook": {"port": 2}}')
    (path := tmp_path / "config.yaml").write_text("metrics:\n  enableClusterQueueResources: true\nwebhook: {port: 3}")
    config = load_configuration(path)
    assert (config.metrics.bind_address, config.metrics.enable_cluster_queue_resources) == (":1", True)
    assert config.webhook.port == 3


def test_a_fault_names_the_file(tmp_path):
    (path := tmp_path / "config.yaml").write_text("metric: {}")
    with pytest.raises(FileError, match=r"config\.yaml: metric: unknown field; did you mean metrics\?"):
        load_configuration(path)


@pytest.mark.parametrize(
    ("address", "expected"), [(None, None), ("0", None), (":80", ("", 80)), ("[::1]:9", ("::1", 9))]
)
def test_addresses(address, expected):
    assert host_and_port(address) == expected


def test_the_documented_examples_load(tmp_path):
    page = (ROOT / "docs" / "configuration.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        (path := tmp_path / "config.yaml").write_text(example)
        assert unsupported_settings(load_configuration(path)) == []


def test_each_of_our_own_settings_is_documented():
    def paths(section, prefix=""):
        for name, value in section.items():
            yield from paths(value, f"{prefix}{name}.") if isinstance(value, dict) and value else [prefix + name]

    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [path for path in paths(msgspec.to_builtins(Configuration().tidegate)) if f"`{path}`" not in page] == []


def test_kueues_stock_namespace_selector_is_taken_and_leaves_our_namespace_out():
    name = "kubernetes.io/metadata.name"
    stock = {"matchExpressions": [{"key": name, "operator": "NotIn", "values": ["kube-system", "kueue-system"]}]}
    managed = parse_configuration({"managedJobsNamespaceSelector": stock}).managed_namespaces
    candidates = ("kube-system", "kueue-system", "tidegate-system", "team-a")
    assert [each for each in candidates if managed.matches({name: each})] == ["team-a"]
