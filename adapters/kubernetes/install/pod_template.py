"""What every installed pod has in common: it meets the restricted Pod Security Standard.

It names no user. The image's own is not root, and OpenShift puts one of the namespace's in its place.
"""

import hashlib

from tidegate.adapters.kubernetes.kube.own_objects import component_labels, manifest
from tidegate.adapters.kubernetes.kube.resources import Json


def container(name: str, image: str, args: list[str], *, cpu: str, memory: str, **more: object) -> Json:
    """There is no memory limit: use follows the backlog, and a limit would kill every replica at the same depth."""
    security = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {"name": name, "image": image, "args": args, **more, "resources": resources, "securityContext": security}


def template(component: str, **spec: object) -> Json:
    security = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    # Service links would add variables such as TIDEGATE_REDIS_PORT, which look like our settings.
    common = {"automountServiceAccountToken": "serviceAccountName" in spec, "enableServiceLinks": False}
    return {
        "metadata": {"labels": component_labels(component)},
        "spec": {**common, "securityContext": security, **spec},
    }


def restart_on_change(template: Json, text: str) -> None:
    """For a file that is read at the start, so that a new one brings new pods."""
    template["metadata"]["annotations"] = {"tidegate/config-digest": digest(text)}


def digest(text: str) -> str:
    return f"sha256-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def spread(template: Json, component: str) -> None:
    apart = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    template["spec"]["topologySpreadConstraints"] = [apart | {"labelSelector": selector(component)}]


def selector(component: str) -> Json:
    return {"matchLabels": component_labels(component)}


def from_secret(variable: str, secret: str, key: str) -> Json:
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}


def service(name: str, namespace: str, component: str, port_name: str, port: int, **more: object) -> Json:
    ports = [{"name": port_name, "port": port, "targetPort": port_name, "protocol": "TCP"}]
    spec = {"selector": component_labels(component), "ports": ports, **more}
    return manifest("v1", "Service", name, namespace, component, spec=spec)
