"""An installation shaped like Kueue's stock one, and the little of its behaviour that the switch relies on.

Its webhooks fail closed, cover every Pod and Deployment outside two namespaces, and answer only while it runs. It
admits nothing but the switch's probe: the tests write what it would have left.
"""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.kubernetes.job_kinds import template
from tidegate.adapters.kubernetes.install.crds.definitions import KUEUE_KINDS
from tidegate.adapters.kubernetes.kube.resources import JOBS, dig
from tidegate.engine.model.basics.labels import GROUP, NAMESPACE_NAME, QUEUE_NAME
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ApiError

NAMESPACE = "queueing"
MANAGER = "batch-kueue-controller-manager"  # As Helm names it for a release called `batch`.
OTHER_NAMESPACES = {
    "matchExpressions": [{"key": NAMESPACE_NAME, "operator": "NotIn", "values": ["kube-system", NAMESPACE]}]
}
CONFIGURATION = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "namespace": NAMESPACE,
    "leaderElection": {"leaderElect": True},
    "internalCertManagement": {"enable": False},
    "managedJobsNamespaceSelector": OTHER_NAMESPACES,
    "integrations": {
        "frameworks": ["batch/job", "ray.io/rayjob", "ray.io/raycluster", "pod", "deployment", "statefulset"]
    },
}
_RBAC = "rbac.authorization.k8s.io"
_LABELS = {"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}


def _object(api_version, kind, name, namespace="", **body):
    metadata = {"name": name, "labels": dict(_LABELS), "annotations": {"meta.helm.sh/release-name": "batch"}}
    metadata |= {"namespace": namespace} if namespace else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def _crd(kind, plural, namespaced):
    [current] = samples.schemaless_crd(f"{GROUP}/v1beta2", kind, plural)["spec"]["versions"]
    conditions = {
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
        "items": {"type": "object", "required": ["type"], "properties": {"type": {"type": "string"}}},
    }
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    conditions["items"] |= anything
    current["schema"]["openAPIV3Schema"]["properties"] = {
        "status": anything | {"properties": {"conditions": conditions}}
    }
    service = {"name": "webhook-service", "namespace": NAMESPACE}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}}
    spec = {
        "group": GROUP,
        "scope": "Namespaced" if namespaced else "Cluster",
        "names": {"kind": kind, "plural": plural},
        "versions": [current | {"name": "v1beta1", "storage": False}, current],
        "conversion": {"strategy": "Webhook", "webhook": webhook},
    }
    crd = _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{GROUP}", spec=spec)
    crd["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] = f"{NAMESPACE}/serving-cert"
    return crd


def _roles():
    of_users = {f"rbac.{GROUP}/batch-user": "true"}
    viewer = _object(f"{_RBAC}/v1", "ClusterRole", "kueue-workload-viewer-role")
    viewer["rules"] = [{"apiGroups": [GROUP], "resources": ["workloads"], "verbs": ["get"]}]
    viewer["metadata"]["labels"] |= of_users
    aggregation = {"clusterRoleSelectors": [{"matchLabels": of_users}]}
    rules = [{"apiGroups": [GROUP], "resources": ["clusterqueues/status"], "verbs": ["get", "update"]}]
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": MANAGER}
    subjects = [{"kind": "ServiceAccount", "name": MANAGER, "namespace": NAMESPACE}]
    return [
        viewer,
        _object(f"{_RBAC}/v1", "ClusterRole", "kueue-batch-user-role", aggregationRule=aggregation),
        _object(f"{_RBAC}/v1", "ClusterRole", MANAGER, rules=rules),
        _object(f"{_RBAC}/v1", "ClusterRoleBinding", MANAGER, roleRef=role, subjects=subjects),
    ]


def manager(namespace):
    pod = template(restartPolicy="Always", serviceAccountName=MANAGER)
    pod["spec"]["containers"][0] |= {"name": "manager", "args": ["--feature-gates=DisableWaitForPodsReady=true"]}
    pod["spec"]["volumes"] = [{"name": "config", "configMap": {"name": "manager-config"}}]
    spec = {"replicas": 2, "selector": {"matchLabels": _LABELS}, "template": pod | {"metadata": {"labels": _LABELS}}}
    data = {"controller_manager_config.yaml": json.dumps(CONFIGURATION)}
    return [
        _object("v1", "ConfigMap", "manager-config", namespace, data=data),
        _object("apps/v1", "Deployment", MANAGER, namespace, spec=spec),
    ]


def _webhooks(kind, letter, client):
    covered = [
        ("job", "batch", "v1", ["jobs"]),
        ("pod", "", "v1", ["pods"]),
        ("deployment", "apps", "v1", ["deployments", "statefulsets"]),
        ("workload", GROUP, "v1beta2", ["workloads", "workloads/status", "clusterqueues"]),
    ]
    operations = ["CREATE", "UPDATE"]
    hooks = [
        {
            "name": f"{letter}{name}.kb.io",
            "clientConfig": client,
            "rules": [{"apiGroups": [group], "apiVersions": [version], "resources": plurals, "operations": operations}],
            "namespaceSelector": {} if group == GROUP else OTHER_NAMESPACES,
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        for name, group, version, plurals in covered
    ]
    return _object("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", f"batch-{letter}", webhooks=hooks)


def installation(plane, port):
    authority = base64.b64encode(plane.certificate.read_bytes()).decode()
    client = {"url": f"https://127.0.0.1:{port}/", "caBundle": authority}
    service = {"namespace": NAMESPACE, "name": "visibility-server"}
    api = {"group": f"visibility.{GROUP}", "version": "v1beta2", "groupPriorityMinimum": 100, "versionPriority": 100}
    return [
        _object("v1", "Namespace", NAMESPACE),
        *(_crd(each.kind, each.plural, each.namespaced) for each in KUEUE_KINDS),
        _crd("MultiKueueConfig", "multikueueconfigs", namespaced=False),
        *_roles(),
        *manager(NAMESPACE),
        _object(
            "apiregistration.k8s.io/v1",
            "APIService",
            f"v1beta2.visibility.{GROUP}",
            spec=api | {"service": service, "caBundle": authority},
        ),
        _webhooks("Mutating", "m", client),
        _webhooks("Validating", "v", client),
    ]


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        obj, response = request["object"], {"uid": request["uid"], "allowed": True}
        is_new_job = (request["operation"], obj["kind"]) == ("CREATE", "Job")
        if is_new_job and dig(obj, "metadata", "labels", QUEUE_NAME) and not obj["spec"]["suspend"]:
            patch = json.dumps([{"op": "add", "path": "/spec/suspend", "value": True}])
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running(plane, port):
    tls, stopping = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), threading.Event()
    tls.load_cert_chain(plane.certificate, plane.folder / "apiserver.key")

    def admit_probes():
        while not stopping.wait(0.2):
            with contextlib.suppress(ApiError):
                for job in plane.request("GET", f"{JOBS.path()}?labelSelector=app.kubernetes.io/component=probe")[
                    "items"
                ]:
                    plane.request("PATCH", JOBS.path_of(job), {"spec": {"suspend": False}})

    with ThreadingHTTPServer(("127.0.0.1", port), _Webhook) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threads = [threading.Thread(target=each, daemon=True) for each in (server.serve_forever, admit_probes)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            server.shutdown()
            for thread in threads:
                thread.join()
