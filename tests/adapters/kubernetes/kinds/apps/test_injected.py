"""What the cluster adds to a replica, as a sidecar injector or a vertical autoscaler does, stops and strands none."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.adapters.kubernetes.kinds.apps.test_orphaned_replicas import orphan, wait_adopted
from tests.adapters.kubernetes.kinds.apps.test_replica_sizes import container, stateful_set, uids
from tests.support.kubernetes.job_kinds import manifest, template
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING
from tidegate.engine.model.basics.labels import NAMESPACE_NAME

SIDECAR = {"op": "add", "path": "/spec/containers/-", "value": container("proxy", requests="100m")}
RAISE = {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "1100m"}


@contextlib.contextmanager
def injecting(tenant, operation):
    class Injector(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            patch = {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps([operation]).encode()).decode()}
            response = {"uid": review.pop("request")["uid"], "allowed": True, **patch}
            body = json.dumps(review | {"response": response}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    plane, tls = tenant.plane, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.certificate, plane.folder / "apiserver.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Injector) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        authority = base64.b64encode(plane.certificate.read_bytes()).decode()
        hook = {
            "name": "injector.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": authority},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            "namespaceSelector": {"matchLabels": {NAMESPACE_NAME: tenant.name}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        probe = "POST", f"{PODS.path(tenant.name)}?dryRun=All", manifest(PODS, "probe", template()["spec"], None)

        def resources():
            return [each["resources"] for each in plane.request(*probe)["spec"]["containers"]]

        plain = resources()
        try:
            tenant.create({"metadata": {"name": tenant.name}, "webhooks": [hook]}, MUTATING)
            eventually(lambda: resources() != plain)
            yield
        finally:
            server.shutdown()


def test_orphans_with_a_sidecar_run_on(tenant):
    tenant.queue(cpu=3)
    with injecting(tenant, SIDECAR):
        tenant.add(STATEFUL_SETS, "db", stateful_set(2))
        tenant.wait_pod_states(started="db-0 db-1")
        before = uids(tenant)
        orphan(tenant)
        tenant.job("witness")
        tenant.wait_running("witness")  # So the adapter has seen the orphans.
        wait_adopted(tenant, tenant.add(STATEFUL_SETS, "db", stateful_set(2)))
        tenant.wait_used(3)
        assert before.items() <= uids(tenant).items()


def test_a_restart_while_it_waits_does_not_charge_the_sidecar(tenant):
    tenant.queue(cpu=0)
    with injecting(tenant, SIDECAR):
        tenant.add(STATEFUL_SETS, "db", stateful_set())
        tenant.wait_pod_states(gated="db-0")
        tenant.patch(STATEFUL_SETS, "db", {"spec": {"template": {"metadata": {"annotations": {"restarted": "1"}}}}})
        tenant.wait_field(STATEFUL_SETS, "db", "status.observedGeneration", 2)
        tenant.set_quota(1)
        tenant.wait_pod_states(started="db-0")


def test_a_replacement_whose_request_the_cluster_has_raised_starts(tenant):
    tenant.queue(cpu=2)
    tenant.add(STATEFUL_SETS, "db", stateful_set(2))
    tenant.wait_pod_states(started="db-0 db-1")
    with injecting(tenant, RAISE):
        tenant.delete(PODS, "db-1")
        eventually(lambda: tenant.get(PODS, "db-1")["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "1100m")
        tenant.wait_pod_states(started="db-0 db-1")
