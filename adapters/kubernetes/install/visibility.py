"""The visibility API: its server, its APIServices, and the roles for those who read it."""

from tidegate.adapters.kubernetes.install import deployments, names, pod_template
from tidegate.adapters.kubernetes.install.options import Options
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.kube.visibility_api import EXPLANATIONS, GROUP, HISTORIES, PENDING_WORKLOADS, VERSIONS
from tidegate.engine.model.basics import labels
from tidegate.engine.model.config.process_settings import VisibilityServer

_COMPONENT = "visibility"
_SERVICE_PORT = 443
_RBAC = "rbac.authorization.k8s.io"
_VIEWERS = [f"rbac.{labels.GROUP}/batch-admin", *(f"{_RBAC}/aggregate-to-{each}" for each in ("admin", "edit", "view"))]
_USERS = [f"rbac.{labels.GROUP}/batch-user", *_VIEWERS]


def visibility_objects(options: Options) -> list[Json]:
    """The APIServices come last. While they have no server, no namespace in the cluster can be deleted."""
    namespace = options.config.namespace
    return [
        *_reader_roles(),
        *_server_rbac(namespace),
        _server(options),
        deployments.disruption_budget(names.VISIBILITY, namespace, _COMPONENT),
        pod_template.service(names.VISIBILITY, namespace, _COMPONENT, "https", _SERVICE_PORT),
        *api_services(namespace),
    ]


def api_services(namespace: str) -> list[Json]:
    """They differ from Kueue's only in the Service, so either can be applied over the other."""
    service = {"namespace": namespace, "name": names.VISIBILITY, "port": _SERVICE_PORT}
    spec = {"group": GROUP, "groupPriorityMinimum": 100, "versionPriority": 100, "insecureSkipTLSVerify": True}
    specs = {f"{version}.{GROUP}": spec | {"version": version, "service": dict(service)} for version in VERSIONS}
    return [
        manifest("apiregistration.k8s.io/v1", "APIService", name, "", _COMPONENT, spec=each)
        for name, each in specs.items()
    ]


def _server(options: Options) -> Json:
    """A process of its own, so that no request can slow admission or the webhook."""
    port = (options.config.visibility_server or VisibilityServer()).bind_port
    probes = deployments.probes("https", "/livez", "/readyz")
    main = pod_template.container(
        _COMPONENT,
        options.image,
        ["visibility", "--host=", f"--port={port}"],
        cpu="100m",
        memory="256Mi",
        env=[deployments.redis_url(options)],
        ports=[{"name": "https", "containerPort": port}],
        # Keeps answering until the API server has stopped sending requests to this pod.
        lifecycle={"preStop": {"exec": {"command": ["sleep", "5"]}}},
        **{name: probe | {"httpGet": probe["httpGet"] | {"scheme": "HTTPS"}} for name, probe in probes.items()},
    )
    server = deployments.deployment_of(
        options, names.VISIBILITY, _COMPONENT, 2, main, serviceAccountName=names.VISIBILITY
    )
    certificate = {"secret": {"secretName": names.VISIBILITY_CERT_SECRET, "optional": True}}
    deployments.mount(server["spec"]["template"], "certificate", names.VISIBILITY_CERT_FOLDER, certificate)
    return server


def _server_rbac(namespace: str) -> list[Json]:
    """Kubernetes' own two roles for an extension server: it may learn who is asking, and what they may do."""

    def binding(kind: str, role: str, scope: str) -> Json:
        subjects = [{"kind": "ServiceAccount", "name": names.VISIBILITY, "namespace": namespace}]
        body = {"roleRef": {"apiGroup": _RBAC, "kind": kind, "name": role}, "subjects": subjects}
        return manifest(f"{_RBAC}/v1", f"{kind}Binding", names.VISIBILITY, scope, _COMPONENT, **body)

    return [
        manifest("v1", "ServiceAccount", names.VISIBILITY, namespace, _COMPONENT),
        binding("ClusterRole", "system:auth-delegator", ""),
        binding("Role", "extension-apiserver-authentication-reader", "kube-system"),
    ]


def _reader_roles() -> list[Json]:
    """The first two are Kueue's, with its names and labels."""
    roles = []
    for short, plural, included_in in (("cq", "clusterqueues", _VIEWERS), ("lq", "localqueues", _USERS)):
        name = f"pending-workloads-{short}-viewer"
        roles.append(_role(f"kueue-{name}-role", [f"{plural}/{PENDING_WORKLOADS}"], "get list watch", included_in))
        roles[-1]["metadata"]["labels"][f"rbac.{labels.GROUP}/role"] = name
    return [*roles, _role(names.ANSWERS_READER, [EXPLANATIONS.plural, HISTORIES.plural], "get", _USERS)]


def _role(name: str, resources: list[str], verbs: str, included_in: list[str]) -> Json:
    rules = [{"apiGroups": [GROUP], "resources": resources, "verbs": verbs.split()}]
    role = manifest(f"{_RBAC}/v1", "ClusterRole", name, "", "roles", rules=rules)
    role["metadata"]["labels"] |= dict.fromkeys(included_in, "true")
    return role
