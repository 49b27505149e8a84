"""The Redis that comes with the installation: one durable server, or three with Sentinel.

Only Tidegate's pods can reach it. Both forms have one name, so the first of three inherits the single one's volume.
"""

from importlib.resources import files

from tidegate.adapters.kubernetes.install import deployments, names, pod_template
from tidegate.adapters.kubernetes.install.options import Options
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json

PORT = 6379
SENTINEL_PORT = 26379
MASTER_NAME = "tidegate"  # as in the script
VOLUME_GROUP = 65532
MAX_MEMORY = "1gb"
STORAGE = "8Gi"

_MEMBERS = [f"{names.REDIS}-{number}" for number in range(3)]
_DATA_FOLDER = "/data"
_SCRIPT_FOLDER = "/etc/tidegate/scripts"
_SCRIPT = "redis_member.sh"
_RBAC = "rbac.authorization.k8s.io"

# Every write is on disk before it is acknowledged, and a full server refuses writes instead of dropping the log.
_OPTIONS = {
    "dir": _DATA_FOLDER,
    "appendonly": "yes",
    "appendfsync": "always",
    "maxmemory": MAX_MEMORY,
    "maxmemory-policy": "noeviction",
    "requirepass": "$(REDISCLI_AUTH)",
}
# A master that is cut off takes no writes, and a replica that is cut off answers no reads.
_REPLICATION_OPTIONS = {
    "min-replicas-to-write": "1",
    "min-replicas-max-lag": "5",
    "replica-serve-stale-data": "no",
    "repl-diskless-sync-delay": "0",
}
# A member's copy may be behind, and a later return to Sentinel would put another member's in its place.
_START_ALONE = (
    "if [ -e sentinel.conf ]; then echo 'This volume is that of a Redis with Sentinel. See docs/install.md'; exit 1;"
    ' fi; exec redis-server "$@"'
)


def member_hosts(namespace: str) -> list[str]:
    return [_host(pod, namespace) for pod in _MEMBERS]


def _host(pod: str, namespace: str) -> str:
    return f"{pod}.{namespace}.svc"


def redis_objects(options: Options) -> list[Json]:
    if options.redis_secret:
        return []
    namespace = options.config.namespace
    clients = {"podSelector": {"matchLabels": {"app.kubernetes.io/name": "tidegate"}}}
    ports = [PORT, SENTINEL_PORT] if options.redis_sentinel else [PORT]
    policy = {
        "podSelector": pod_template.selector("redis"),
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [clients], "ports": [{"port": port, "protocol": "TCP"} for port in ports]}],
    }
    return [
        *_account(namespace),
        manifest("networking.k8s.io/v1", "NetworkPolicy", names.REDIS, namespace, "redis", spec=policy),
        *(_replicated if options.redis_sentinel else _single)(namespace, options.redis_image or options.image),
    ]


def _account(namespace: str) -> list[Json]:
    """A new volume is writable only through `fsGroup`, and OpenShift takes that only from accounts with this role.

    Elsewhere there is no such role, and the binding grants nothing.
    """
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "system:openshift:scc:nonroot-v2"}
    subjects = [{"kind": "ServiceAccount", "name": names.REDIS, "namespace": namespace}]
    return [
        manifest("v1", "ServiceAccount", names.REDIS, namespace, "redis"),
        manifest(f"{_RBAC}/v1", "RoleBinding", names.REDIS, namespace, "redis", roleRef=role, subjects=subjects),
    ]


def _single(namespace: str, image: str) -> list[Json]:
    """It has no disruption budget: one for a single pod would stop its node from ever being drained."""
    server = _server(image, _OPTIONS, ["sh", "-c", _START_ALONE, "sh"], ["redis-cli", "-e", "ping"])
    server["workingDir"] = _DATA_FOLDER
    return [
        pod_template.service(names.REDIS, namespace, "redis", "redis", PORT),
        _stateful_set(namespace, _template([server]), replicas=1),
    ]


def _replicated(namespace: str, image: str) -> list[Json]:
    script, run = (files(__package__) / _SCRIPT).read_text(), ["sh", f"{_SCRIPT_FOLDER}/{_SCRIPT}"]
    server = _server(image, _OPTIONS | _REPLICATION_OPTIONS, [*run, "server"], [*run, "ready"])
    # It does not listen until it knows who the master is.
    server["startupProbe"] = {"tcpSocket": {"port": "redis"}, "periodSeconds": 2, "failureThreshold": 300}
    sentinel = pod_template.container(
        "sentinel",
        image,
        [],
        cpu="50m",
        memory="32Mi",
        command=[*run, "sentinel"],
        **_serving("sentinel", SENTINEL_PORT),
    )
    del sentinel["args"]
    for container in (server, sentinel):
        container["workingDir"] = _DATA_FOLDER
        container["volumeMounts"].append({"name": "scripts", "mountPath": _SCRIPT_FOLDER})
        container["env"] += [
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
            {"name": "POD_IP", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}}},
            {"name": "SELF", "value": _host("$(POD_NAME)", namespace)},
            {"name": "MEMBERS", "value": " ".join(member_hosts(namespace))},
            {"name": "REDIS_PORT", "value": str(PORT)},
            {"name": "SENTINEL_PORT", "value": str(SENTINEL_PORT)},
        ]
    template = _template([server, sentinel], volumes=[{"name": "scripts", "configMap": {"name": names.REDIS}}])
    pod_template.restart_on_change(template, script)
    pod_template.spread(template, "redis")
    # Any member may be the master that the others wait for. A rollout leaves the Sentinels time to see each one return.
    pace = {"podManagementPolicy": "Parallel", "minReadySeconds": 10}
    return [
        manifest("v1", "ConfigMap", names.REDIS, namespace, "redis", data={_SCRIPT: script}),
        # It replaces the single server's Service, which would lead to replicas.
        pod_template.service(names.REDIS, namespace, "redis", "sentinel", SENTINEL_PORT),
        *(_member_service(pod, namespace) for pod in _MEMBERS),
        deployments.disruption_budget(names.REDIS, namespace, "redis"),
        _stateful_set(namespace, template, replicas=len(_MEMBERS), **pace),
    ]


def _member_service(pod: str, namespace: str) -> Json:
    """Not a headless one: Sentinel stalls on names that do not resolve, as those of pods do while they are gone."""
    # Members must reach each other before they are ready.
    service = pod_template.service(pod, namespace, "redis", "redis", PORT, publishNotReadyAddresses=True)
    spec = service["spec"]
    spec["selector"]["statefulset.kubernetes.io/pod-name"] = pod
    spec["ports"].append(spec["ports"][0] | {"name": "sentinel", "port": SENTINEL_PORT, "targetPort": "sentinel"})
    return service


def _server(image: str, options: dict[str, str], command: list[str], ready: list[str]) -> Json:
    return pod_template.container(
        "redis",
        image,
        [word for name, value in options.items() for word in (f"--{name}", value)],
        cpu="250m",
        memory="1Gi",
        command=command,
        **_serving("redis", PORT),
        readinessProbe={"exec": {"command": ready}, "periodSeconds": 5, "timeoutSeconds": 5},
    )


def _serving(port_name: str, port: int) -> Json:
    return {
        "env": [pod_template.from_secret("REDISCLI_AUTH", names.CREDENTIALS, "password")],
        "ports": [{"name": port_name, "containerPort": port}],
        "volumeMounts": [{"name": "data", "mountPath": _DATA_FOLDER}],
        "livenessProbe": {"tcpSocket": {"port": port_name}, "failureThreshold": 6},
    }


def _template(containers: list[Json], **more: object) -> Json:
    template = pod_template.template(
        "redis", serviceAccountName=names.REDIS, automountServiceAccountToken=False, containers=containers, **more
    )
    template["spec"]["securityContext"]["fsGroup"] = VOLUME_GROUP
    return template


def _stateful_set(namespace: str, template: Json, **more: object) -> Json:
    # With the API server's defaults. A server-side apply compares the list as a whole, and would conflict without them.
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data"},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": STORAGE}},
            "volumeMode": "Filesystem",
        },
        "status": {"phase": "Pending"},
    }
    pods = {"selector": pod_template.selector("redis"), "template": template}
    spec = {"serviceName": names.REDIS, **more, **pods, "volumeClaimTemplates": [claim]}
    return manifest("apps/v1", "StatefulSet", names.REDIS, namespace, "redis", spec=spec)
