"""What the chart has beyond `tidegate manifests`: values for the pods, cert-manager, monitoring, and what is kept."""

from collections.abc import Iterator
from typing import Any

import yaml

from tidegate.adapters.kubernetes.install import names, redis_server
from tidegate.adapters.kubernetes.install.options import Options
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.engine.model.config.configuration import DEFAULT_NAMESPACE
from tools.helm_chart.template_text import Expression
from tools.helm_chart.variants import NAMESPACE
from tools.monitoring.monitoring_files import DEPLOY

Json = dict[str, Any]

SCHEDULING = {"nodeSelector": {}, "tolerations": [], "affinity": {}, "priorityClassName": ""}
CERTIFICATE = "tidegate-webhook"

_AUTHORITY = "tidegate-authority"
_WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def runs_pods(obj: Json) -> bool:
    return obj["kind"] in ("Deployment", "StatefulSet")


def component_of(obj: Json) -> str:
    return obj["metadata"]["labels"]["app.kubernetes.io/component"]


def containers_by_value(obj: Json) -> dict[str, Json]:
    """By the name of the value that holds their resources."""
    pod = obj["spec"]["template"]["spec"]
    main, *others = (*pod["containers"], *pod.get("initContainers", ()))
    return {"resources": main} | {f"{each['name']}Resources": each for each in others}


def adapt(obj: Json, *, has_cert_manager: bool) -> None:
    if obj["kind"] in _WEBHOOK_KINDS:
        # The adapter writes the list from the configuration. Helm never owns it, so an upgrade leaves it alone.
        del obj["webhooks"]
        if has_cert_manager:
            _annotate(obj, "cert-manager.io/inject-ca-from", f"{NAMESPACE}/{CERTIFICATE}")
    if obj["kind"] == "Secret" and obj["metadata"]["name"] in (names.CREDENTIALS, SIGNING_KEY_SECRET):
        _annotate(obj, "helm.sh/resource-policy", "keep")
    if runs_pods(obj):
        _add_pod_values(obj, f"$.Values.{component_of(obj)}")


def _annotate(obj: Json, key: str, value: str) -> None:
    obj["metadata"].setdefault("annotations", {})[key] = value


def _add_pod_values(obj: Json, values: str) -> None:
    spec = obj["spec"]
    pod = spec["template"]["spec"]
    pod |= {key: Expression(f"{values}.{key}", is_optional=True) for key in SCHEDULING}
    pod["imagePullSecrets"] = Expression("$.Values.image.pullSecrets", is_optional=True)
    for name, container in containers_by_value(obj).items():
        container["resources"] = Expression(f"{values}.{name}")
        container["imagePullPolicy"] = Expression("$.Values.image.pullPolicy", is_optional=True)
    if obj["kind"] == "Deployment":
        spec["replicas"] = Expression(f"{values}.replicas")
    elif obj["metadata"]["name"] == names.REDIS:
        arguments, claim = pod["containers"][0]["args"], spec["volumeClaimTemplates"][0]["spec"]
        arguments[arguments.index(redis_server.MAX_MEMORY)] = Expression(f"{values}.maxMemory")
        claim["resources"]["requests"]["storage"] = Expression(f"{values}.storage")
        claim["storageClassName"] = Expression(f"{values}.storageClassName", is_optional=True)


def without_volume_group(objects: list[Json]) -> Iterator[Json]:
    """OpenShift gives a volume the namespace's own group, so Redis needs neither ours nor the right to name it."""
    for obj in objects:
        if obj["kind"] == "StatefulSet":
            del obj["spec"]["template"]["spec"]["securityContext"]["fsGroup"]
        if (obj["kind"], obj["metadata"]["name"]) != ("RoleBinding", names.REDIS):
            yield obj


def cert_manager_objects(options: Options) -> Iterator[Json]:
    """The authority outlasts the certificates, so the API server trusts a renewed one before it is served."""

    def of_kind(kind: str, name: str, **spec: object) -> Json:
        return manifest("cert-manager.io/v1", kind, name, NAMESPACE, "adapter", spec=spec)

    yield of_kind("Issuer", "tidegate-self-signed", selfSigned={})
    yield of_kind(
        "Certificate",
        _AUTHORITY,
        isCA=True,
        commonName=_AUTHORITY,
        secretName=_AUTHORITY,
        duration="87600h",
        privateKey={"rotationPolicy": "Never"},
        issuerRef={"name": "tidegate-self-signed"},
    )
    yield of_kind("Issuer", _AUTHORITY, ca={"secretName": _AUTHORITY})
    yield of_kind(
        "Certificate",
        CERTIFICATE,
        dnsNames=[Endpoint.of(options.config).host],
        secretName=options.config.internal_cert_management.webhook_secret_name,
        issuerRef={"name": _AUTHORITY},
    )


def monitoring_objects() -> list[Json]:
    """Those of deploy/monitoring. The rules and the dashboard are read from there when the chart is rendered."""

    def read(name: str) -> list[Json]:
        text = (DEPLOY / "monitoring" / name).read_text(encoding="utf-8")
        return list(yaml.safe_load_all(text.replace(DEFAULT_NAMESPACE, NAMESPACE)))

    monitor, rule, access = *read("service-monitor.yaml"), *read("prometheus-rule.yaml"), read("prometheus-access.yaml")
    rule["spec"] = Expression('$.Files.Get "monitoring/rules.yaml" | fromYaml')
    for selected in (monitor, rule):
        own = " ".join(f'"{word}"' for pair in selected["metadata"]["labels"].items() for word in pair)
        selected["metadata"]["labels"] = Expression(f"merge (dict {own}) $.Values.monitoring.labels")
    for subject in (subject for each in access for subject in each.get("subjects", ())):
        subject |= {key: Expression(f"$.Values.monitoring.serviceAccount.{key}") for key in ("name", "namespace")}
    data = {"tidegate.json": Expression('$.Files.Get "monitoring/grafana-dashboard.json"')}
    dashboard = manifest("v1", "ConfigMap", "tidegate-grafana-dashboard", NAMESPACE, "", data=data)
    dashboard["metadata"]["labels"] = {"grafana_dashboard": "1"}
    return [monitor, rule, *access, dashboard]
