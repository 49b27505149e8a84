"""`/metrics` behind a token: a real admitter under the installed ServiceAccount, API server and Prometheus."""

import socket
import ssl
import urllib.error
import urllib.request
from datetime import UTC, datetime
from http import HTTPStatus

import pytest

from tests.support.paths import ROOT
from tests.support.scrapes import scrape, start_admitter
from tests.support.stories.story import flavor, queue
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.webhook.certificates import renewed
from tidegate.engine import Client
from tidegate.engine.model.config.process_settings import host_and_port
from tidegate.workers.admitter.metrics.kubernetes_guard import KubernetesGuard
from tidegate.workers.admitter.metrics.server import Reply, serving
from tidegate.workers.admitter.process import metrics_guard
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.installation import NAMESPACE, install, uninstall
from tools.monitoring.prometheus_server import Prometheus
from tools.processes import free_port
from tools.redis_server import RedisServer

INSTALLED = {(each["kind"], each["metadata"]["name"]): each for each in installation(choose())}
ADMITTER_POD = INSTALLED["Deployment", "tidegate-admitter"]["spec"]["template"]


def get(port, token=None, path="/metrics", method="GET"):
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    headers = {} if token is None else {"Authorization": f"Bearer {token}"}
    request = urllib.request.Request(f"https://127.0.0.1:{port}{path}", headers=headers, method=method)
    try:
        with opener.open(request, timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def token_of(plane, namespace, account):
    return plane.kubectl("create", "token", account, "--namespace", namespace).strip()


@pytest.fixture(scope="module")
def admitter(control_plane, tmp_path_factory):
    install(control_plane)
    uninstall(control_plane)
    token = token_of(control_plane, NAMESPACE, ADMITTER_POD["spec"]["serviceAccountName"])
    env = {"KUBECONFIG": str(control_plane.kubeconfig_for("admitter", token))}
    folder = tmp_path_factory.mktemp("guarded")
    with RedisServer(folder) as redis, Tidegate(redis.url, folder) as cli:
        process = start_admitter(cli, "--secure-metrics", env=env)
        with Client(redis.url) as client:
            client.apply(flavor(), *queue("secret-project"))
        yield process
        assert "Traceback" not in process.log()


@pytest.fixture(scope="module")
def prometheus_token(control_plane, admitter):
    """Of kube-prometheus's account, with only the rights that deploy/monitoring gives it."""
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "prometheus-k8s"}}
    control_plane.kubectl("apply", "-n", "monitoring", "-f", "-", stdin=[samples.namespace("monitoring"), account])
    control_plane.kubectl("apply", "-f", str(ROOT / "deploy" / "monitoring" / "prometheus-access.yaml"))
    return token_of(control_plane, "monitoring", "prometheus-k8s")


def test_only_a_reader_of_metrics_gets_them(control_plane, admitter, prometheus_token):
    eventually(lambda: "secret-project" in get(admitter.port, prometheus_token)[1])
    a_pods_token = token_of(control_plane, NAMESPACE, "tidegate")
    tokens = None, "", "made-up", "é", "x" * 20_000, control_plane.tokens["alice"], a_pods_token
    replies = [get(admitter.port, token) for token in tokens]
    assert [status for status, _ in replies] == [401, 401, 401, 401, 401, 403, 403]
    assert not any("secret-project" in body for _, body in replies)
    assert get(admitter.port, method="HEAD")[0] == get(admitter.port, path="/metrics?a")[0] == 401
    with pytest.raises(OSError, match=r"closed|reset"):
        scrape(admitter.port)
    assert prometheus_token not in admitter.log()


def test_prometheus_scrapes_as_the_service_monitor_says(admitter, prometheus_token, tmp_path):
    (tmp_path / "token").write_text(prometheus_token)
    with (
        socket.create_connection(("127.0.0.1", admitter.port)),  # a handshake that never comes holds up no other
        Prometheus(tmp_path, [admitter.port], interval_s=1, token_file=tmp_path / "token") as prometheus,
    ):
        query = 'kueue_cluster_queue_status{job="kueue-controller-manager-metrics-service", status="active"}'
        eventually_equal(lambda: prometheus.values(query), [1])


def test_the_admitter_may_do_nothing_else_in_the_cluster(control_plane, admitter):
    user = f"--as=system:serviceaccount:{NAMESPACE}:tidegate-admitter"
    for question in (f"get secrets --namespace={NAMESPACE}", "list jobs", "list clusterqueues"):
        assert control_plane.try_kubectl("auth", "can-i", user, *question.split()).stdout.strip() == "no"


def test_with_no_way_to_check_a_token_it_refuses_scrapes_but_admits(tidegate):
    """As with a new image under the old manifests, which give the admitter no token."""
    env = {"KUBECONFIG": str(tidegate.folder / "missing"), "KUBERNETES_SERVICE_HOST": ""}
    admitter = start_admitter(tidegate, "--secure-metrics", env=env)
    assert get(admitter.port, "any")[0] == 503
    assert "a token cannot be checked: no cluster found" in admitter.log()
    with Client(tidegate.redis_url) as client:
        client.apply(flavor(), *queue("a"))
        client.submit(queue="a", requests={"cpu": "1"}).wait_admitted()


def test_it_is_guarded_in_a_pod_except_on_loopback(monkeypatch):
    def guarded(*addresses):
        return {metrics_guard(host_and_port(address)[0], False) is not None for address in addresses}

    reachable = choose().config.metrics.bind_address, "0.0.0.0:1", "[::]:1", "192.0.2.1:1", "pod.example:1"
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert (guarded(*reachable), guarded("127.0.0.1:1", "[::1]:1", "localhost:1")) == ({True}, {False})
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST")
    assert guarded(*reachable) == {False}


def test_a_given_certificate_is_served_and_followed_when_it_is_renewed(tmp_path):
    port, routes = free_port(), {"/healthz": lambda: Reply(HTTPStatus.OK, b"ok")}
    with serving(("127.0.0.1", port), routes, "test", KubernetesGuard(str(tmp_path))):
        assert get(port, path="/healthz") == (200, "ok")
        for _ in range(2):
            keys = renewed({}, "metrics.example", datetime.now(UTC))
            for name, pem in keys.items():
                (tmp_path / name).write_bytes(pem)
            assert ssl.get_server_certificate(("127.0.0.1", port)) == keys["tls.crt"].decode()


def test_a_service_monitor_written_for_kueue_finds_the_admitters():
    service = INSTALLED["Service", "kueue-controller-manager-metrics-service"]
    wanted = {"app.kubernetes.io/name": "kueue", "app.kubernetes.io/component": "metrics-service"}
    assert wanted.items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"] == ADMITTER_POD["metadata"]["labels"]
    assert service["spec"]["ports"] == [{"name": "https", "port": 8443, "targetPort": "https", "protocol": "TCP"}]
    assert ADMITTER_POD["spec"]["automountServiceAccountToken"]


def test_metrics_on_loopback_get_no_service(tmp_path):
    (tmp_path / "config.yaml").write_text("metrics: {bindAddress: '127.0.0.1:8080'}")
    objects = installation(choose(config_path=tmp_path / "config.yaml"))
    assert [each for each in objects if each["kind"] == "Service" and "metrics" in each["metadata"]["name"]] == []
