"""What real Helm makes of the chart, without a cluster."""

import json
import subprocess

import pytest
import yaml

from tests.support.kubernetes.helm import CHART, NAMESPACE, Helm, by_name
from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tools.helm_chart.chart import chart_files
from tools.servers import binary

pytestmark = pytest.mark.server

ODD_TEXT = "a: b # {{ fail 1 }} <no value> \"'\\ é\n---\nkind: Pod\n"
JOB_KIND = {"apiVersion": "a.example.com/v2", "kind": "Render", "plural": "renders", "active": "a", "ready": "r"}
EVERY_SETTING = {
    "namespace": NAMESPACE,
    "manageJobsWithoutQueueName": True,
    "integrations": {
        "frameworks": ["ray.io/rayjob", "deployment"],
        "externalFrameworks": ["Flow.v1.b.example.com", "Step.v2.c.example.com"],
    },
    "health": {"healthProbeBindAddress": ":7001", "livenessEndpointName": "alive", "readinessEndpointName": "//ready"},
    "metrics": {"bindAddress": "[::]:7002"},
    "webhook": {"host": "::", "port": 7003, "certDir": "/certificates"},
    "visibilityServer": {"bindPort": 7004},
    "internalCertManagement": {"enable": False, "webhookServiceName": "hooks", "webhookSecretName": "123"},
    "clientConnection": {"qps": 0.5, "burst": 20_000_000},
    "resources": {
        "excludeResourcePrefixes": [ODD_TEXT, "yes", "1e3", "010"],
        "deviceClassMappings": [{"name": "example.com/gpu", "deviceClassNames": ["gpu.example.com"]}],
    },
    "tidegate": {"kubernetes": {"jobKinds": [JOB_KIND | {"podSets": [{"template": "spec.template"}]}]}},
}


@pytest.fixture(scope="module")
def helm(tmp_path_factory):
    return Helm(tmp_path_factory.mktemp("helm"))


@pytest.fixture(scope="module")
def stock(helm):
    return helm.render()


def pod_of(objects, name, kind="Deployment"):
    return objects[kind, f"tidegate-{name}"]["spec"]["template"]


def comparable(objects):
    """Without what the chart leaves to Helm and the adapter, and what differs only in how it is written."""
    objects = json.loads(json.dumps([obj for obj in objects if obj["kind"] != "Namespace"]))
    for obj in objects:
        obj.pop("webhooks", None)
        obj["metadata"].setdefault("annotations", {}).pop("helm.sh/resource-policy", None)
        if "conversion" in obj.get("spec", ()):
            assert obj["spec"]["conversion"]["webhook"]["clientConfig"].pop("url", None) is None
        if "rules" in obj:
            obj["rules"] = sorted({json.dumps(rule, sort_keys=True) for rule in obj["rules"]})
        if obj["metadata"]["name"] == names.CONFIG_MAP:
            obj["data"] = {name: yaml.safe_load(text) for name, text in obj["data"].items()}
        if obj["kind"] == "Deployment" and (annotations := obj["spec"]["template"]["metadata"].get("annotations")):
            annotations["tidegate/config-digest"] = len(annotations["tidegate/config-digest"])
    return by_name(objects)


def test_the_chart_is_current_and_passes_lint(helm):
    assert [path.name for path, text in chart_files().items() if path.read_text() != text] == [], "run `make deploy`"
    helm.run("lint", "--strict", CHART)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ({}, {}),
        (
            {"image": {"repository": "a.example:5000/t", "tag": "1"}, "redis": {"sentinel": True, "image": "r:2"}},
            {"image": "a.example:5000/t:1", "redis_sentinel": True, "redis_image": "r:2"},
        ),
        ({"config": EVERY_SETTING, "redis": {"existingSecret": "007"}}, {"redis_secret": "007"}),
        ({"config": {"integrations": {"frameworks": []}, "metrics": {"bindAddress": "0"}}}, {}),
    ],
)
def test_it_renders_what_the_command_prints(helm, tmp_path, values, options):
    path = tmp_path / "config.yaml"
    path.write_text(json.dumps(yaml.safe_load(choose().config_yaml) | values.get("config", {})))
    printed, rendered = (
        comparable(installation(choose(NAMESPACE, path, **options))),
        comparable(helm.render(values).values()),
    )
    assert rendered.keys() == printed.keys()
    for key, obj in printed.items():
        assert rendered[key] == obj, f"{key} differs: does tools/helm_chart/variants.py lack a setting?"


def test_nothing_that_the_adapter_writes_is_rendered(helm, stock):
    assert helm.render() == stock
    assert "caBundle" not in str(stock)
    for (kind, _), obj in stock.items():
        assert "webhooks" not in obj
        assert kind != "Secret" or not obj.keys() & {"data", "stringData"}


def test_on_openshift_no_pod_names_a_user_or_a_group_or_has_the_right_to(helm):
    options = "template", "tidegate", CHART, "--api-versions=security.openshift.io/v1"
    printed = helm.run(*options, values={"redis": {"sentinel": True}}).stdout
    assert "StatefulSet" in printed
    assert [each for each in ("runAsUser", "runAsGroup", "fsGroup", "system:openshift") if each in printed] == []


def test_values_reach_the_pods_as_text_and_restart_only_what_reads_them(helm, stock):
    scheduling = {
        "nodeSelector": {"pool": ODD_TEXT},
        "tolerations": [{"key": ODD_TEXT, "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "priorityClassName": ODD_TEXT,
    }
    redis = {"maxMemory": "3gb", "storage": "20Gi", "storageClassName": "true"}
    adapter = {"replicas": 3, "resources": {"limits": {"memory": "2Gi"}}}
    objects = helm.render(
        {"adapter": adapter | scheduling, "redis": redis | scheduling, "config": {"manageJobsWithoutQueueName": True}}
    )
    assert objects.keys() == stock.keys()
    adapter_pod, redis_pod = pod_of(objects, "adapter")["spec"], pod_of(objects, "redis", "StatefulSet")["spec"]
    assert scheduling.items() <= adapter_pod.items()
    assert scheduling.items() <= redis_pod.items()
    assert objects["Deployment", "tidegate-adapter"]["spec"]["replicas"] == 3
    resources = adapter_pod["containers"][0]["resources"]
    assert resources == {"requests": {"cpu": "250m", "memory": "256Mi"}, "limits": {"memory": "2Gi"}}
    assert "--maxmemory 3gb" in " ".join(redis_pod["containers"][0]["args"])
    claim = objects["StatefulSet", "tidegate-redis"]["spec"]["volumeClaimTemplates"][0]["spec"]
    assert (claim["storageClassName"], claim["resources"]["requests"]["storage"]) == ("true", "20Gi")

    for (kind, name), obj in objects.items():
        if kind == "Deployment":
            before, after = stock[kind, name]["spec"]["template"], obj["spec"]["template"]
            assert (before["metadata"] != after["metadata"]) == (names.CONFIG_MAP in str(after["spec"])), name


def test_monitoring_is_that_of_kustomize_and_cert_manager_serves_the_webhook(helm, stock):
    pull = {"pullPolicy": "Always", "pullSecrets": [{"name": "registry"}]}
    monitoring = {"enabled": True, "labels": {"release": "prometheus"}}
    objects = helm.render({"monitoring": monitoring, "certManager": {"enabled": True}, "image": pull})
    built = subprocess.check_output([binary("kustomize"), "build", CHART / "monitoring"], text=True)
    for key, obj in by_name(yaml.load_all(built.replace("tidegate-system", NAMESPACE), yaml.CSafeLoader)).items():
        if obj["apiVersion"].startswith("monitoring.coreos.com"):
            obj["metadata"]["labels"]["release"] = "prometheus"
        assert objects[key] == obj

    certificate, pod = objects["Certificate", "tidegate-webhook"]["spec"], pod_of(objects, "adapter")["spec"]
    assert certificate["dnsNames"] == [f"tidegate-webhook-service.{NAMESPACE}.svc"]
    assert {"name": "certificate", "secret": {"secretName": certificate["secretName"]}} in pod["volumes"]
    assert ("Secret", certificate["secretName"]) not in stock.keys() | objects.keys(), "Helm could not take it over"
    config = yaml.safe_load(objects["ConfigMap", names.CONFIG_MAP]["data"][names.CONFIG_FILE])
    assert config["internalCertManagement"] == {"enable": False, "webhookSecretName": certificate["secretName"]}
    for (kind, name), obj in objects.items():
        calls_the_webhook = kind.endswith("WebhookConfiguration") or "conversion" in obj.get("spec", ())
        source = obj["metadata"].get("annotations", {}).get("cert-manager.io/inject-ca-from")
        assert source == (f"{NAMESPACE}/tidegate-webhook" if calls_the_webhook else None), name
    assert (pod["imagePullSecrets"], pod["initContainers"][0]["imagePullPolicy"]) == (pull["pullSecrets"], "Always")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"imgae": {}}, "'imgae' not allowed"),
        ({"image": {"repository": "example.com:5000/t:1"}}, "/image/repository"),
        ({"redis": {"storage": "20GB"}}, "/redis/storage"),
        ({"adapter": {"resources": {"limit": {}}}}, "'limit' not allowed"),
        ({"config": {"waitForPodsReady": {"timeOut": "1m"}}}, "'timeOut' not allowed"),
        ({"config": {"integrations": {"frameworks": ["batch/jobs"]}}}, "/config/integrations/frameworks/0"),
        ({"config": {"namespace": "other"}}, "config.namespace: is other, but the release's namespace is batch"),
        ({"config": {"health": {"healthProbeBindAddress": "127.0.0.1:1"}}}, "healthProbeBindAddress: must be"),
        ({"config": {"metrics": {"bindAddress": ":8081"}}}, "metrics.bindAddress: needs a port of its own"),
        ({"config": {"metrics": {"bindAddress": "0"}}, "monitoring": {"enabled": True}}, "Prometheus cannot reach"),
        ({"redis": {"existingSecret": "mine", "sentinel": True}}, "redis.existingSecret: installs no Redis"),
    ],
)
def test_values_that_cannot_work_are_refused(helm, values, message):
    result = helm.run("template", "tidegate", CHART, values=values, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
