"""The objects that make up an installation of Tidegate carry the same labels, whoever writes them."""

from tidegate.adapters.kubernetes.kube.resources import Json


def component_labels(component: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": component}


def manifest(api_version: str, kind: str, name: str, namespace: str, component: str, **body: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {**metadata, "labels": component_labels(component)},
        **body,
    }
