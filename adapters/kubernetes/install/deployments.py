"""The adapter, the admitter and the dashboard, with their Services and disruption budgets."""

from tidegate.adapters.kubernetes.install import names, pod_template
from tidegate.adapters.kubernetes.install.options import Options
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.config.process_settings import host_and_port, is_loopback
from tidegate.engine.model.files import DEFAULTS_VARIABLE

CONFIG_FOLDER = "/etc/tidegate/config"
REDIS_FOLDER = "/etc/tidegate/redis"
DASHBOARD_PORT = 8080

# Also Kueue's name for it. A port whose number changes needs a new name: where the old one came from a plain
# `kubectl apply`, a server-side one keeps both for a moment, and two of one name are refused.
_METRICS_PORT_NAME = "https"
_KUEUE_METRICS_PORT = 8443
_KUEUE_METRICS_LABELS = {
    "app.kubernetes.io/name": "kueue",
    "app.kubernetes.io/component": "metrics-service",
    "control-plane": "controller-manager",
}


def adapter_objects(options: Options) -> list[Json]:
    config = options.config
    main = _process(options, "adapter", ["adapter", "kubernetes"], {"webhook": config.webhook.port})
    # Keeps answering until the API server has stopped sending requests to this pod.
    main["lifecycle"] = {"preStop": {"exec": {"command": ["sleep", "5"]}}}
    fill = ["manifests", "fill-passwords", f"--namespace={config.namespace}"]
    passwords = pod_template.container("passwords", options.image, fill, cpu="50m", memory="64Mi")
    spec: Json = {"serviceAccountName": names.SERVICE_ACCOUNT, "initContainers": [passwords]}
    deployment = deployment_of(options, names.ADAPTER, "adapter", 2, main, **spec)
    management = config.internal_cert_management
    if not management.enable:
        secret = {"secret": {"secretName": management.webhook_secret_name}}
        mount(deployment["spec"]["template"], "certificate", config.webhook.cert_dir, secret)
    return [
        deployment,
        disruption_budget(names.ADAPTER, config.namespace, "adapter"),
        pod_template.service(management.webhook_service_name, config.namespace, "adapter", "webhook", 443),
    ]


def admitter_objects(options: Options) -> list[Json]:
    namespace = options.config.namespace
    address = host_and_port(options.config.metrics.bind_address)
    port = address[1] if address and not is_loopback(address[0]) else None
    main = _process(options, "admitter", ["admitter"], {_METRICS_PORT_NAME: port})
    deployment = deployment_of(options, names.ADMITTER, "admitter", 2, main, serviceAccountName=names.ADMITTER)
    certificate = {"secret": {"secretName": names.METRICS_CERT_SECRET, "optional": True}}
    mount(deployment["spec"]["template"], "metrics-certificate", names.METRICS_CERT_FOLDER, certificate)
    services = _metrics_services(namespace, port) if port else []
    return [deployment, disruption_budget(names.ADMITTER, namespace, "admitter"), *services]


def _metrics_services(namespace: str, port: int) -> list[Json]:
    """The second has the name, labels and port that a ServiceMonitor written for Kueue looks for."""
    kueues = pod_template.service(
        names.KUEUE_METRICS_SERVICE, namespace, "admitter", _METRICS_PORT_NAME, _KUEUE_METRICS_PORT
    )
    kueues["metadata"]["labels"] = _KUEUE_METRICS_LABELS
    return [pod_template.service(names.METRICS_SERVICE, namespace, "admitter", _METRICS_PORT_NAME, port), kueues]


def dashboard_objects(options: Options) -> list[Json]:
    main = pod_template.container(
        "dashboard",
        options.image,
        ["dashboard", "--host=", f"--port={DASHBOARD_PORT}"],
        cpu="50m",
        memory="256Mi",
        env=[
            redis_url(options),
            pod_template.from_secret("TIDEGATE_DASHBOARD_TOKEN", names.CREDENTIALS, "dashboard-token"),
        ],
        ports=[{"name": "http", "containerPort": DASHBOARD_PORT}],
        **probes("http", "/healthz", "/healthz"),
    )
    return [
        deployment_of(options, names.DASHBOARD, "dashboard", 1, main),
        pod_template.service(names.DASHBOARD, options.config.namespace, "dashboard", "http", DASHBOARD_PORT),
    ]


def _port(address: str | None) -> int | None:
    listening = host_and_port(address)
    return listening[1] if listening else None


def redis_url(options: Options) -> Json:
    key = "sentinel-url" if options.redis_sentinel else "url"
    return pod_template.from_secret("TIDEGATE_REDIS_URL", options.redis_secret or names.CREDENTIALS, key)


def probes(port: str, liveness_path: str, readiness_path: str) -> Json:
    """The startup probe allows ten minutes, so that a long log can be read."""
    alive, ready = (
        {"httpGet": {"port": port, "path": f"/{path.lstrip('/')}"}} for path in (liveness_path, readiness_path)
    )
    return {
        "startupProbe": alive | {"periodSeconds": 2, "timeoutSeconds": 5, "failureThreshold": 300},
        "livenessProbe": alive | {"periodSeconds": 10, "timeoutSeconds": 5, "failureThreshold": 6},
        "readinessProbe": ready | {"periodSeconds": 5, "timeoutSeconds": 5},
    }


def _process(options: Options, name: str, command: list[str], ports: dict[str, int | None]) -> Json:
    health = options.config.health
    ports = ports | {"probes": _port(health.health_probe_bind_address)}
    return pod_template.container(
        name,
        options.image,
        [*command, f"--config={CONFIG_FOLDER}/{names.CONFIG_FILE}"],
        cpu="250m",
        memory="256Mi",
        env=[redis_url(options), {"name": DEFAULTS_VARIABLE, "value": options.defaults_json}],
        ports=[{"name": port_name, "containerPort": port} for port_name, port in ports.items() if port],
        **probes("probes", health.liveness_endpoint_name, health.readiness_endpoint_name),
    )


def deployment_of(options: Options, name: str, component: str, replicas: int, main: Json, **more: object) -> Json:
    template = pod_template.template(component, **more, containers=[main])
    mount(template, "tmp", "/tmp", {"emptyDir": {"medium": "Memory", "sizeLimit": "16Mi"}})
    if options.redis_secret:  # for the certificates that a rediss:// URL names
        mount(template, "redis", REDIS_FOLDER, {"secret": {"secretName": options.redis_secret}})
    if component in ("adapter", "admitter"):
        mount(template, "config", CONFIG_FOLDER, {"configMap": {"name": names.CONFIG_MAP}})
        pod_template.restart_on_change(template, options.config_yaml)
    if replicas > 1:
        pod_template.spread(template, component)
    spec = {"replicas": replicas, "selector": pod_template.selector(component), "template": template}
    return manifest("apps/v1", "Deployment", name, options.config.namespace, component, spec=spec)


def mount(template: Json, name: str, path: str, source: Json) -> None:
    spec = template["spec"]
    spec.setdefault("volumes", []).append({"name": name, **source})
    spec["containers"][0].setdefault("volumeMounts", []).append({"name": name, "mountPath": path})


def disruption_budget(name: str, namespace: str, component: str) -> Json:
    spec = {
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
        "selector": pod_template.selector(component),
    }
    return manifest("policy/v1", "PodDisruptionBudget", name, namespace, component, spec=spec)
