"""Which owner references can be true. Anyone may write one, so it proves nothing by itself."""

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, Json, Resource, dig
from tidegate.engine.model.basics.names import is_subdomain
from tidegate.engine.model.config.configuration import Configuration

REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets")
MAX_DEPTH = 10

QUEUED_AS_PODS = (DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS)
"""They have no quota to share: their Pods are gated and counted one by one."""

# All that Kubernetes' own controllers make. An operator may make anything.
_MADE_BY = {JOBS: "Pod", STATEFUL_SETS: "Pod", REPLICA_SETS: "Pod", DEPLOYMENTS: "ReplicaSet", PODS: None}


def can_make(owner: Resource, kind: str) -> bool:
    return _MADE_BY.get(owner, kind) == kind


def has_operator(resource: Resource) -> bool:
    return resource not in _MADE_BY


async def controller_if(api: Api, obj: Json, resource: Resource) -> Json | None:
    """Its controller as the API server has it now, if that is of this kind and is the very object that it names."""
    owner = controller_of(obj)
    if owner is None or (owner["apiVersion"].rpartition("/")[0], owner["kind"]) != (resource.group, resource.kind):
        return None
    live = await api.get(resource, obj["metadata"]["namespace"], owner["name"]) if is_subdomain(owner["name"]) else None
    return live if dig(live, "metadata", "uid") == owner["uid"] else None


def external_kinds(config: Configuration) -> list[Resource]:
    """The setting gives no plural, so it is taken to be regular."""
    parts = (text.split(".", 2) for text in config.integrations.external_frameworks)
    return [Resource(f"{group}/{version}", kind, f"{kind.lower()}s") for kind, version, group in parts]
