"""A mutating webhook that adds to a tenant's pods, as a service mesh or a vertical autoscaler does."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.kubernetes.job_kinds import manifest, template
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kube.resources import PODS, dig
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING
from tidegate.engine.model.basics.labels import NAMESPACE_NAME

PROXY_CPU = "example.com/proxy-cpu"


def sidecar(default_cpu=None):
    """A pod's annotation sets its size. With neither, the pod gets none."""

    def operations(pod):
        cpu = dig(pod, "metadata", "annotations", PROXY_CPU, default=default_cpu)
        proxy = {"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": cpu, "memory": "64Mi"}}}
        return [{"op": "add", "path": "/spec/containers/-", "value": proxy}] if cpu else []

    return operations


def raised_to(cpu):
    return lambda pod: [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": cpu}]


def with_proxy(cpu, pod_template=None):
    return (pod_template or template()) | {
        "metadata": dig(pod_template, "metadata", default={}) | {"annotations": {PROXY_CPU: cpu}}
    }


@contextlib.contextmanager
def injecting(tenant, operations):
    """`operations` gives the JSON patch for a pod. The webhook's name comes after ours, so it is called later."""

    class Injector(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = base64.b64encode(json.dumps(operations(request["object"])).encode()).decode()
            response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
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
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        authority = base64.b64encode(plane.certificate.read_bytes()).decode()
        hook = {
            "name": "injector.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": authority},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            "namespaceSelector": {"matchLabels": {NAMESPACE_NAME: tenant.name}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        probe = manifest(PODS, "probe", template()["spec"], None, annotations={PROXY_CPU: "1"})

        def resources():
            created = plane.request("POST", f"{PODS.path(tenant.name)}?dryRun=All", probe)
            return [each["resources"] for each in created["spec"]["containers"]]

        plain = resources()
        try:
            tenant.create({"metadata": {"name": f"zz-{tenant.name}"}, "webhooks": [hook]}, MUTATING)
            eventually(lambda: resources() != plain)
            yield
        finally:
            server.shutdown()
