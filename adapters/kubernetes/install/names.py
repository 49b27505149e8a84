"""The names of installed objects, which the manifests, the webhook and the docs must agree on."""

from tidegate.adapters.kubernetes.kube.resources import Json

SERVICE_ACCOUNT = "tidegate"
CONFIG_MAP = "tidegate-config"
CONFIG_FILE = "controller_manager_config.yaml"  # the key that it has in Kueue's ConfigMap
ADAPTER = "tidegate-adapter"
ADMITTER = "tidegate-admitter"
DASHBOARD = "tidegate-dashboard"
REDIS = "tidegate-redis"
CREDENTIALS = "tidegate-credentials"
METRICS_SERVICE = "tidegate-metrics-service"
WEBHOOK_CONFIGURATION = "tidegate"


def labels(component: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": component}


def manifest(api_version: str, kind: str, name: str, namespace: str, component: str, **body: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": {**metadata, "labels": labels(component)}, **body}
