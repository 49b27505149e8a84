"""What the adapter and the admitter may do, and Kueue's roles for the people who use the queues."""

from collections.abc import Iterator, Sequence

from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.crds.definitions import KUEUE_KINDS
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS, enabled_integrations
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING, VALIDATING, WEBHOOK_CONFIGURATION
from tidegate.adapters.kubernetes.webhook.conversion import CONVERTED_KINDS, crd_name
from tidegate.engine.model.basics.labels import GROUP
from tidegate.engine.model.config.configuration import Configuration

_RBAC = "rbac.authorization.k8s.io"
_READ = "get list watch"
_EDIT = f"{_READ} create update patch delete"
_ROLE_AND_ACCOUNT = {"adapter": (names.ADAPTER, names.SERVICE_ACCOUNT), "admitter": (names.ADMITTER, names.ADMITTER)}

_ADMIN, _USER = f"rbac.{GROUP}/batch-admin", f"rbac.{GROUP}/batch-user"
_CLUSTER_ADMINS = [_ADMIN, f"{_RBAC}/aggregate-to-admin"]
_EVERYONE = [_USER, *_CLUSTER_ADMINS, f"{_RBAC}/aggregate-to-edit", f"{_RBAC}/aggregate-to-view"]


def adapter_user(namespace: str) -> str:
    return f"system:serviceaccount:{namespace}:{names.SERVICE_ACCOUNT}"


def adapter_rbac(config: Configuration) -> list[Json]:
    namespace = config.namespace
    secrets = [names.CREDENTIALS, SIGNING_KEY_SECRET, config.internal_cert_management.webhook_secret_name]
    return [
        manifest("v1", "ServiceAccount", names.SERVICE_ACCOUNT, namespace, "adapter"),
        *_granted("adapter", "ClusterRole", namespace, list(_cluster_rules(config))),
        *_granted("adapter", "Role", namespace, [_rule("", "secrets", "get update", secrets)]),
    ]


def metrics_rbac(namespace: str) -> list[Json]:
    """The admitter may only ask whose a token is, and what that user may do."""
    reviews = [
        _rule("authentication.k8s.io", "tokenreviews", "create"),
        _rule("authorization.k8s.io", "subjectaccessreviews", "create"),
    ]
    return [
        manifest("v1", "ServiceAccount", names.ADMITTER, namespace, "admitter"),
        *_granted("admitter", "ClusterRole", namespace, reviews),
        _cluster_role(names.METRICS_READER, rules=[{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]),
    ]


def _cluster_rules(config: Configuration) -> Iterator[Json]:
    yield _rule(GROUP, " ".join(kind.plural for kind in KUEUE_KINDS), _READ)
    yield _rule(GROUP, "admissionchecks clusterqueues resourceflavors topologies", "patch")  # for their finalizer
    yield _rule(GROUP, "clusterqueues/status cohorts/status localqueues/status workloads/status", "patch update")
    yield _rule(GROUP, "workloads", "create update patch delete")
    yield _rule(GROUP, "admissionchecks/status", "patch")
    yield _rule("autoscaling.x-k8s.io", "provisioningrequests", "list watch create delete")
    yield _rule("", "podtemplates", f"{_READ} create patch delete")  # which a ProvisioningRequest refers to
    yield _rule("", "limitranges namespaces", _READ)
    yield _rule("", "events", "create")
    yield _rule("", "pods", "list watch delete")  # to hold quota until a job's pods have stopped
    yield _rule("", "pods", "patch")  # to send a gated pod to its node
    yield _rule("", "nodes", "list watch")
    yield _rule("", "pods/status", "patch")  # to end a deleted pod whose node is lost, or that a Job has removed
    yield _rule("authorization.k8s.io", "subjectaccessreviews", "create")  # to tell an operator from a tenant
    yield _rule("scheduling.k8s.io", "priorityclasses", _READ)
    yield _rule("node.k8s.io", "runtimeclasses", _READ)
    yield _rule("resource.k8s.io", "deviceclasses resourceclaims resourceclaimtemplates resourceslices", "list watch")
    yield _rule("", "pods", "get")  # to see an orphan's gates and, with the next, to review a pod's devices
    yield _rule("resource.k8s.io", "resourceclaims", "get patch")
    yield _rule("apps", "deployments replicasets statefulsets", "get")  # on the way from a pod to its job
    for each in enabled_integrations(config):
        for subresource, verbs in each.permissions.items():
            yield _rule(each.resource.group, each.resource.plural + subresource, verbs)
        for resource, verbs in each.other_permissions.items():
            yield _rule(resource.group, resource.plural, verbs)
    for framework in config.integrations.external_frameworks:
        kind, _, group = framework.split(".", 2)
        yield _rule(group, f"{kind.lower()}s", "get")
    configurations = f"{MUTATING.plural} {VALIDATING.plural}"
    yield _rule(MUTATING.group, configurations, "get update", [WEBHOOK_CONFIGURATION])
    converted = [crd_name(kind) for kind in CONVERTED_KINDS]
    yield _rule("apiextensions.k8s.io", "customresourcedefinitions", "get patch", converted)


def _rule(group: str, plurals: str, verbs: str, only: Sequence[str] = ()) -> Json:
    rule = {"apiGroups": [group], "resources": plurals.split(), "verbs": verbs.split()}
    return rule | ({"resourceNames": list(only)} if only else {})


def _granted(component: str, kind: str, namespace: str, rules: list[Json]) -> list[Json]:
    name, account = _ROLE_AND_ACCOUNT[component]
    scope = namespace if kind == "Role" else ""
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
    role = {"apiGroup": _RBAC, "kind": kind, "name": name}
    return [
        manifest(f"{_RBAC}/v1", kind, name, scope, component, rules=rules),
        manifest(f"{_RBAC}/v1", f"{kind}Binding", name, scope, component, roleRef=role, subjects=subjects),
    ]


def batch_roles() -> list[Json]:
    """Under Kueue's names and labels, so that existing bindings and additions to them keep working."""
    roles = [
        _cluster_role(
            f"kueue-{name}-role", aggregationRule={"clusterRoleSelectors": [{"matchLabels": {label: "true"}}]}
        )
        for name, label in (("batch-admin", _ADMIN), ("batch-user", _USER))
    ]
    for group, kind, editors, viewers in _user_roles():
        roles.append(_member_role(group, kind, "editor", _EDIT, editors))
        roles.append(_member_role(group, kind, "viewer", _READ, viewers))
    return roles


def _user_roles() -> Iterator[tuple[str, str, list[str], list[str]]]:
    """The API group and kind, then the roles that include its editor role, then those that include its viewer role."""
    for kind in ("clusterqueue", "cohort", "resourceflavor", "topology"):
        yield GROUP, kind, [_ADMIN], _CLUSTER_ADMINS
    for kind in ("localqueue", "workload"):
        yield GROUP, kind, [_ADMIN], _EVERYONE
    for resource in (each.resource for each in INTEGRATIONS.values() if each.has_user_roles):
        viewers = _EVERYONE[1:] if resource.kind == "RayCluster" else _EVERYONE  # Batch users have its editor role.
        yield resource.group, resource.kind.lower(), [_ADMIN, _USER], viewers


def _member_role(group: str, kind: str, role: str, verbs: str, included_in: list[str]) -> Json:
    plural = "topologies" if kind == "topology" else f"{kind}s"
    status = [] if kind in ("cohort", "resourceflavor", "topology") else [_rule(group, f"{plural}/status", "get")]
    member = _cluster_role(f"kueue-{kind}-{role}-role", rules=[_rule(group, plural, verbs), *status])
    member["metadata"]["labels"] |= {f"rbac.{GROUP}/role": f"{kind}-{role}"} | dict.fromkeys(included_in, "true")
    return member


def _cluster_role(name: str, **body: object) -> Json:
    return manifest(f"{_RBAC}/v1", "ClusterRole", name, "", "roles", **body)
