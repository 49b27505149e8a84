"""The Redis that comes with the installation: one durable server that only Tidegate's pods can reach."""

from tidegate.adapters.kubernetes.install import names, pod_template
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json

IMAGE = "redis:8.8.0"
PORT = 6379

# Every write is on disk before it is acknowledged, and a full server refuses writes instead of dropping the log.
_OPTIONS = {
    "dir": "/data",
    "appendonly": "yes",
    "appendfsync": "always",
    "maxmemory": "1gb",
    "maxmemory-policy": "noeviction",
    "requirepass": "$(REDISCLI_AUTH)",
}


def redis_objects(namespace: str) -> list[Json]:
    """It has no disruption budget: one for a single pod would stop its node from ever being drained."""
    clients = {"podSelector": {"matchLabels": {"app.kubernetes.io/name": "tidegate"}}}
    policy = {
        "podSelector": pod_template.selector("redis"),
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [clients], "ports": [{"port": PORT, "protocol": "TCP"}]}],
    }
    return [
        pod_template.service(names.REDIS, namespace, "redis", "redis", PORT),
        manifest("networking.k8s.io/v1", "NetworkPolicy", names.REDIS, namespace, "redis", spec=policy),
        manifest("apps/v1", "StatefulSet", names.REDIS, namespace, "redis", spec=_stateful_set()),
    ]


def _stateful_set() -> Json:
    server = pod_template.container(
        "redis",
        IMAGE,
        [word for name, value in _OPTIONS.items() for word in (f"--{name}", value)],
        cpu="250m",
        memory="1Gi",
        command=["redis-server"],
        env=[pod_template.from_secret("REDISCLI_AUTH", names.CREDENTIALS, "password")],
        ports=[{"name": "redis", "containerPort": PORT}],
        volumeMounts=[{"name": "data", "mountPath": "/data"}],
        livenessProbe={"tcpSocket": {"port": "redis"}, "failureThreshold": 6},
        readinessProbe={"exec": {"command": ["redis-cli", "-e", "ping"]}, "periodSeconds": 5, "timeoutSeconds": 5},
    )
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}}
    return {
        "serviceName": names.REDIS,
        "replicas": 1,
        "selector": pod_template.selector("redis"),
        "template": pod_template.template("redis", containers=[server]),
        "volumeClaimTemplates": [
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim}
        ],
    }
