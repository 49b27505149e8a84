"""A stand-in for metrics-server, registered with the real API server. Without a kubelet there is nothing to measure.

Each container of a pod is said to use what the pod's `usage` annotation holds, as JSON.
"""

import contextlib
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import eventually
from tools.kubernetes.control_plane import ApiError
from tools.processes import free_port

VERSION = "metrics.k8s.io/v1beta1"
API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
SERVICES = "/api/v1/namespaces/default/services"
NAME = "v1beta1.metrics.k8s.io"


def answer(plane, target):
    path, _, query = target.partition("?")
    if path == f"/apis/{VERSION}":
        pods = {"name": "pods", "singularName": "", "namespaced": True, "kind": "PodMetrics", "verbs": ["get", "list"]}
        return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": VERSION, "resources": [pods]}
    if found := re.fullmatch(rf"/apis/{VERSION}((?:/namespaces/[^/]+)?/pods)", path):
        pods = plane.request("GET", f"/api/v1{found[1]}?{query}")["items"]
        items = [pod_metrics(pod) for pod in pods if "usage" in pod["metadata"].get("annotations", {})]
        return {"kind": "PodMetricsList", "apiVersion": VERSION, "metadata": {}, "items": items}
    return None


def pod_metrics(pod):
    usage = json.loads(pod["metadata"]["annotations"]["usage"])
    return {
        "metadata": {field: pod["metadata"][field] for field in ("name", "namespace", "labels")},
        "timestamp": pod["metadata"]["creationTimestamp"],
        "window": "15s",
        "containers": [{"name": each["name"], "usage": usage} for each in pod["spec"]["containers"]],
    }


def status_of(plane):
    try:
        plane.request("GET", f"/apis/{VERSION}/pods")
    except ApiError as error:
        return error.status
    return 200


@contextlib.contextmanager
def metrics_api(plane):
    """Yields a function that stops the server and leaves it registered, as a crashed metrics-server is."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found = answer(plane, self.path)
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(found or {}).encode())

        def log_message(self, *_):
            pass

    def stop():
        server.shutdown()
        server.server_close()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.certificate, plane.certificate.with_suffix(".key"))
    server = ThreadingHTTPServer(("127.0.0.1", free_port()), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    # Endpoints may not be on loopback, but an external name may.
    service = {"metadata": {"name": "metrics-api"}, "spec": {"type": "ExternalName", "externalName": "localhost"}}
    spec = {
        "group": "metrics.k8s.io",
        "version": "v1beta1",
        "service": {"namespace": "default", "name": "metrics-api", "port": server.server_port},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    plane.request("POST", SERVICES, service)
    plane.request("POST", API_SERVICES, {"metadata": {"name": NAME}, "spec": spec})
    try:
        eventually(lambda: status_of(plane) == 200)
        yield stop
    finally:
        plane.request("DELETE", f"{API_SERVICES}/{NAME}")
        plane.request("DELETE", f"{SERVICES}/metrics-api")
        stop()
        eventually(lambda: status_of(plane) == 404)
