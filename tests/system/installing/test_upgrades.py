"""Installing, upgrading and removing with kubectl and with real Helm, on a control plane that starts empty."""

import pytest

from tests.support.kubernetes.helm import CHART, NAMESPACE, Helm
from tests.support.kubernetes.released import released_manifests
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.kube.resources import LOCAL_QUEUES
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING, VALIDATING
from tidegate.adapters.kubernetes.webhook.registrar import CRDS
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.processes import free_port

pytestmark = pytest.mark.server

RESTRICTED = {"pod-security.kubernetes.io/warn": "restricted"}


class PlaneThatDialsNoService(ControlPlane):
    def _api_server_flags(self, etcd_url):
        """It looks for a Service's endpoints instead, and there are none."""
        return super()._api_server_flags(etcd_url) | {"enable-aggregator-routing": "true"}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with PlaneThatDialsNoService(tmp_path_factory.mktemp("upgrades"), controllers=False) as running:
        yield running


@pytest.fixture
def removed_afterwards(plane):
    yield
    objects = [each for each in installation(choose(redis_sentinel=True)) if each["kind"] != "Namespace"]
    plane.kubectl("delete", "--wait=false", "--ignore-not-found", "-f", "-", stdin=objects)
    eventually(lambda: not plane.request("GET", CRDS.path())["items"])


@pytest.mark.usefixtures("removed_afterwards")
def test_kubectl_upgrades_a_plainly_applied_release_and_then_replicates_its_redis(plane):
    def apply(objects):
        """Before Kubernetes 1.34 it takes `--force-conflicts`, as the docs have it."""
        return plane.try_kubectl("apply", "--server-side", "-f", "-", stdin=objects)

    def ports_of(service):
        ports = plane.request("GET", f"/api/v1/namespaces/tidegate-system/services/{service}")["spec"]["ports"]
        return [each["port"] for each in ports]

    path = "/apis/apps/v1/namespaces/tidegate-system/statefulsets/tidegate-redis"
    plane.kubectl("apply", "-f", "-", stdin=released_manifests())
    plane.request("PATCH", "/api/v1/namespaces/tidegate-system", {"metadata": {"labels": RESTRICTED}})
    before = plane.request("GET", path)
    result = apply(installation(choose()))
    assert (result.returncode, result.stderr) == (0, "")
    after = plane.request("GET", path)
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    groups = (each["spec"]["template"]["spec"]["securityContext"]["fsGroup"] for each in (before, after))
    assert len(set(groups)) == 1, "the old files stay writable"
    assert "runAsUser" not in plane.kubectl("get", "deployments,statefulsets", "--all-namespaces", "--output=json")
    assert ports_of("tidegate-metrics-service") == [8443]

    replicated = [each for each in installation(choose(redis_sentinel=True)) if "redis" in str(each)]
    assert "updates to statefulset spec" in apply([each for each in replicated if each["kind"] == "StatefulSet"]).stderr
    plane.request("DELETE", path)
    result = apply(replicated)
    assert (result.returncode, result.stderr) == (0, "")
    three = plane.request("GET", path)["spec"]
    assert (three["replicas"], three["volumeClaimTemplates"]) == (3, before["spec"]["volumeClaimTemplates"])
    assert ports_of("tidegate-redis") == [26379], "the single server's address leads to no replica"


def test_helm_installs_upgrades_rolls_back_and_removes(plane, redis_url, tmp_path):
    def written_by_the_adapter():
        secrets = plane.request("GET", f"/api/v1/namespaces/{NAMESPACE}/secrets")["items"]
        return {
            **{each["metadata"]["name"]: each.get("data") for each in secrets if each["type"] == "Opaque"},
            **{
                each.kind: plane.request("GET", each.path("", "tidegate")).get("webhooks")
                for each in (MUTATING, VALIDATING)
            },
            "conversion": plane.request("GET", CRDS.path("", "workloads.kueue.x-k8s.io"))["spec"]["conversion"],
        }

    def generation(name):
        return plane.request("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/{name}")["metadata"]["generation"]

    helm = Helm(tmp_path, plane.kubeconfig)
    webhook = {"host": "127.0.0.1", "port": free_port()}
    config = {"namespace": NAMESPACE, "webhook": webhook, "integrations": {"frameworks": ["batch/job"]}}
    values = {"config": config, "redis": {"sentinel": True}}
    plane.request("POST", "/api/v1/namespaces", samples.namespace(NAMESPACE, RESTRICTED))
    assert helm.run("install", "tidegate", CHART, values=values).stderr == ""
    eventually(lambda: plane.kubectl("apply", "-f", "-", stdin=samples.local_queue("default", "default", "main")))

    # The adapter's pod, with the chart's configuration and rights.
    token = plane.kubectl("create", "token", names.SERVICE_ACCOUNT, "--namespace", NAMESPACE)
    env = {"KUBECONFIG": str(plane.kubeconfig_for(names.SERVICE_ACCOUNT, token.strip()))}
    installed = plane.request("GET", f"/api/v1/namespaces/{NAMESPACE}/configmaps/{names.CONFIG_MAP}")
    (tmp_path / "config.yaml").write_text(installed["data"][names.CONFIG_FILE])
    with Tidegate(redis_url, tmp_path) as tidegate:
        tidegate.run("manifests", "fill-passwords", f"--namespace={NAMESPACE}", env=env)
        adapter = tidegate.start("adapter", "kubernetes", "--config=config.yaml", env=env)
        adapter.wait_until(lambda: "the webhook is ready" in adapter.log(), "the adapter")
        adapter.wait_until(lambda: "default-queue." in str(written_by_the_adapter()), "the default queue's webhook")
        assert "forbidden" not in adapter.log()
    written = written_by_the_adapter()
    assert all(written.values())
    assert written[MUTATING.kind][0]["clientConfig"]["caBundle"]
    assert written["conversion"]["webhook"]["clientConfig"]["caBundle"]

    refused = helm.run("upgrade", "tidegate", CHART, values={"config": config}, check=False)
    assert "redis.sentinel: to change it, first delete the StatefulSet" in refused.stderr
    larger = {"config": config, "redis": {"sentinel": True, "storage": "9Gi"}}
    assert "to change it from 8Gi" in helm.run("upgrade", "tidegate", CHART, values=larger, check=False).stderr
    config["manageJobsWithoutQueueName"] = True
    helm.run("upgrade", "tidegate", CHART, values=values)
    assert written_by_the_adapter() == written
    workloads = "deployments/tidegate-adapter", "deployments/tidegate-admitter", "statefulsets/tidegate-redis"
    assert [generation(each) for each in workloads] == [2, 2, 1]
    helm.run("rollback", "tidegate")
    assert (written_by_the_adapter(), [generation(each) for each in workloads]) == (written, [3, 3, 1])
    # As a GitOps tool does it.
    plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=list(helm.render(values).values()))
    assert written_by_the_adapter() == written

    redis = plane.request("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets/tidegate-redis")
    assert redis["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Retain"
    helm.run("uninstall", "tidegate")
    kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,apiservices,clusterroles,deployments,secrets"
    left = plane.kubectl("get", kinds, f"--namespace={NAMESPACE}", "-l=app.kubernetes.io/name=tidegate", "-o=name")
    assert left.split() == ["secret/tidegate-credentials", "secret/tidegate-signing-key"]
    assert plane.request("GET", LOCAL_QUEUES.path("default", "default"))["spec"]["clusterQueue"] == "main"
    eventually(
        lambda: plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=samples.job("a", "default", "default", {}))
    )

    helm.run("install", "tidegate", CHART, values=values)
    again = written_by_the_adapter()
    assert all(again[name] == written[name] for name in ("tidegate-credentials", "tidegate-signing-key"))
