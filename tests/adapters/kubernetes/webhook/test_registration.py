"""When the API server calls the webhook and when it does not, and how replicas share the registration."""

import base64
import socket
import ssl
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from tests.support.kubernetes.job_kinds import manifest, replicated_pods
from tests.support.kubernetes.objects import create, dry_run, patch, path_of, refusal, wait_until_accepted
from tests.support.kubernetes.webhook import RunningWebhook
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.install.crds.definitions import crds
from tidegate.adapters.kubernetes.kinds.registry import enabled_integrations
from tidegate.adapters.kubernetes.kinds.scalable import MAX_NAMES
from tidegate.adapters.kubernetes.kube.resources import STATEFUL_SETS
from tidegate.adapters.kubernetes.webhook import component
from tidegate.adapters.kubernetes.webhook.certificates import renewed
from tidegate.adapters.kubernetes.webhook.configurations import VALIDATING, Registration
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import OLD_API_VERSION
from tidegate.engine.model.config.configuration import Configuration, parse_configuration
from tools.kubernetes.installation import NAMESPACE, install, uninstall
from tools.kubernetes.sample_manifests import cluster_queue, job, local_queue
from tools.processes import free_port

CPU = {"cpu": "1"}
MUTATING = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/tidegate"
SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/tidegate-webhook-server-cert"
SERVICE = f"tidegate-webhook-service.{NAMESPACE}.svc"


@pytest.fixture
def plane(control_plane, adapter_kubeconfig):
    return control_plane


def new_url():
    return f"https://127.0.0.1:{free_port()}"


def client_config(plane):
    return plane.request("GET", MUTATING)["webhooks"][0]["clientConfig"]


def take_over(plane, webhook, namespace="default"):
    webhook.lead()
    eventually(lambda: client_config(plane)["url"].startswith(f"{webhook.url}/"))
    wait_until_accepted(plane, job("probe", namespace, "q", CPU), cluster_queue("probe", {"f": CPU}))


def test_while_it_is_down_only_managed_objects_are_refused(plane, adapter_kubeconfig, namespace):
    with RunningWebhook(adapter_kubeconfig, new_url()) as webhook:
        take_over(plane, webhook)
        held = job("held", namespace, "q", CPU)
        held["metadata"]["finalizers"] = ["example.com/hold"]
        held, queue = create(plane, held), create(plane, local_queue("q", namespace, "c"))

    assert "failed calling webhook" in refusal(dry_run, plane, job("j", namespace, "q", CPU))
    assert "failed calling webhook" in refusal(patch, plane, held, {"spec": {"suspend": False}})
    assert not dry_run(plane, job("j", namespace, None, CPU))["spec"]["suspend"]
    assert not dry_run(plane, job("j", "kube-system", "q", CPU))["spec"]["suspend"]
    patch(plane, queue, {"status": {"pendingWorkloads": 1}}, "/status")
    plane.request("DELETE", path_of(held) + "?propagationPolicy=Background")
    patch(plane, held, {"metadata": {"finalizers": None}})
    assert refusal(plane.request, "GET", path_of(held)).startswith("404")


def test_a_namespace_is_let_go_when_its_default_queue_is_deleted(plane, adapter_kubeconfig, namespace):
    with RunningWebhook(adapter_kubeconfig, new_url()) as webhook:
        take_over(plane, webhook)
        queue = create(plane, local_queue("default", namespace, "c"))
        eventually(lambda: dry_run(plane, job("j", namespace, None, CPU))["spec"]["suspend"])
        plane.request("DELETE", path_of(queue))
        eventually(lambda: f"'{namespace}'" not in str(plane.request("GET", MUTATING)))
    wait_until_accepted(plane, job("j", namespace, None, CPU))


def test_unlabelled_jobs_are_managed_in_the_selected_namespaces(plane, adapter_kubeconfig, namespace):
    config = {"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": {"matchLabels": {"batch": namespace}}}
    plane.request("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": {"batch": namespace}}})
    with RunningWebhook(adapter_kubeconfig, new_url(), config) as webhook:
        take_over(plane, webhook, namespace)
        assert dry_run(plane, job("j", namespace, None, CPU))["spec"]["suspend"]
        assert not dry_run(plane, job("j", "default", "q", CPU))["spec"]["suspend"]


def test_outside_the_cluster_the_leader_is_the_one_registered(plane):
    """It creates the registration itself, as the same user as kubectl."""
    uninstall(plane)
    with RunningWebhook(plane.kubeconfig, new_url()) as first, RunningWebhook(plane.kubeconfig, new_url()) as second:
        assert client_config(plane)["url"].startswith(first.url)
        take_over(plane, second)
        eventually(lambda: dry_run(plane, job("j", "default", "q", CPU))["spec"]["suspend"])


def test_the_longest_listing_is_accepted_and_outlasts_a_replica_that_does_not_lead(plane, namespace):
    settings, url = {"integrations": {"frameworks": ["statefulset"]}}, new_url()
    config, scale = parse_configuration(settings), STATEFUL_SETS.path(namespace, "any", "scale") + "?dryRun=All"
    listing = {STATEFUL_SETS: {f"{n:063}": ["x" * 253] for n in range(MAX_NAMES)} | {namespace: []}}
    by_the_leader = Registration(config, Endpoint.of(config, url), "", enabled_integrations(config), (), listing)
    uninstall(plane)
    plane.request("POST", STATEFUL_SETS.path(namespace), manifest(STATEFUL_SETS, "any", replicated_pods(0), None))
    plane.request("POST", VALIDATING.path(""), by_the_leader.validating())
    scaling = partial(refusal, plane.request, "PATCH", scale, {"spec": {"replicas": 2}})
    eventually(scaling)
    with RunningWebhook(plane.kubeconfig, url, settings):
        eventually_equal(scaling, "")
    assert "queued-scale.statefulsets" in scaling()
    uninstall(plane)


def test_the_crds_can_be_upgraded_under_an_adapter_outside_the_cluster(plane, monkeypatch):
    monkeypatch.setattr(component, "_CHECK_EVERY_S", 1)
    old = cluster_queue("probe", {"f": CPU}, cohort="all") | {"apiVersion": OLD_API_VERSION}
    with RunningWebhook(plane.kubeconfig, new_url()) as webhook:
        take_over(plane, webhook)
        eventually(lambda: plane.kubectl("apply", "--server-side", "-f", "-", stdin=crds()))
        wait_until_accepted(plane, old)


def served_certificate(port, trusted):
    """What a replica shows to a client that checks it as the API server does."""
    context = ssl.create_default_context(cadata=base64.b64decode(trusted).decode())
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with socket.create_connection(("127.0.0.1", port)) as raw, context.wrap_socket(raw, server_hostname=SERVICE) as tls:
        return ssl.DER_cert_to_PEM_cert(tls.getpeercert(binary_form=True)).encode()


def test_replicas_behind_the_service_share_and_renew_one_certificate(plane, monkeypatch):
    kubeconfig, ports = install(plane), (free_port(), free_port())
    installed = plane.request("GET", MUTATING)["webhooks"][0]
    first, second = (RunningWebhook(kubeconfig, None, {"webhook": {"host": "127.0.0.1", "port": p}}) for p in ports)
    monkeypatch.setattr(component, "_CHECK_EVERY_S", 1)
    with first, second:
        registered = plane.request("GET", MUTATING)
        trusted = registered["webhooks"][0]["clientConfig"].pop("caBundle")
        assert registered["webhooks"][0] == installed, "so that applying the manifests again meets no conflict"
        stored = base64.b64decode(plane.request("GET", SECRET)["data"]["tls.crt"])
        assert [served_certificate(port, trusted) for port in ports] == [stored, stored]
        crd = plane.request("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/workloads.kueue.x-k8s.io")
        assert crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == trusted

        aged = renewed({}, SERVICE, datetime.now(UTC) - timedelta(days=200))
        plane.request("PATCH", SECRET, {"stringData": {name: pem.decode() for name, pem in aged.items()}})
        eventually(lambda: aged["next.crt"] in base64.b64decode(client_config(plane)["caBundle"]))
        either = base64.b64encode(base64.b64decode(trusted) + aged["ca.crt"])
        eventually_equal(lambda: [served_certificate(port, either) for port in ports], [aged["next.crt"]] * 2)


def test_a_certificate_from_elsewhere_keeps_its_injected_authority(plane, tmp_path):
    kubeconfig, port, keys = install(plane), free_port(), renewed({}, SERVICE, datetime.now(UTC))
    for name in ("tls.crt", "tls.key"):
        (tmp_path / name).write_bytes(keys[name])
    trusted = base64.b64encode(keys["tls.crt"]).decode()
    injection = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": trusted}]
    plane.request("PATCH", MUTATING.replace("mutating", "validating"), injection)
    webhook = {"host": "127.0.0.1", "port": port, "certDir": str(tmp_path)}
    with RunningWebhook(kubeconfig, None, {"webhook": webhook, "internalCertManagement": {"enable": False}}):
        assert served_certificate(port, client_config(plane)["caBundle"]) == keys["tls.crt"]


@pytest.mark.parametrize("url", ["http://127.0.0.1:1", "127.0.0.1:1", "https://h:1/path", "https://h:x", "https://u@h"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(InvalidError, match="--webhook-url"):
        Endpoint.of(Configuration(), url)
