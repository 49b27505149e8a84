"""What a StatefulSet and a group of a LeaderWorkerSet share: Pods that a controller makes from templates."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import now_ms
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob
from tidegate.adapters.kubernetes.kinds.pods.group import WAITING_FOR_PODS
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, Role, annotation
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics.errors import convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import is_no_larger, pod_requests
from tidegate.engine.protocol.kueue_view import condition


def queued_uid(obj: Json) -> str:
    """The uid from which a set's workloads get their names and uids: its own, unless it has adopted orphans."""
    return annotation(obj, names.QUEUED_AS) or obj["metadata"]["uid"]


class Replicas(GatedJob):
    """A workload that never finishes. It is charged by its templates, unless a Pod that waits is larger."""

    def __init__(self, cluster: Cluster, resource: Resource, obj: Json, key: str, pods: Sequence[Pod]) -> None:
        super().__init__(cluster, resource, obj, key, [pod for pod in pods if pod.active or not pod.deleting])
        self._all_pods = pods

    @abstractmethod
    def _written_template(self, role: Role) -> Json | None:
        """The template from which this role's Pods are made now."""

    def _is_outdated(self, pod: Pod) -> bool:
        """Whether it is known to come from an earlier template."""
        return False

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        """Once a Pod runs they stay as admitted, so that no edit can stop it, even one that the webhook missed."""
        asked = self.asked_roles()
        if self.last_note and self.note and any(role.count for role in asked):
            return self.last_note.roles
        return tuple(map(self._with_room_for_its_pods, asked))

    def _with_room_for_its_pods(self, role: Role) -> Role:
        waiting = (pod for pod in self.pods_of(role) if pod.gated)
        specs = (
            pod.spec if self._has_other_containers(pod, role) else self._charged_part(pod, role) for pod in waiting
        )
        if not (larger := [spec for spec in specs if not is_no_larger(spec, role.spec)]):
            return role
        largest = max(larger, key=lambda spec: sum(pod_requests(spec).values()))
        sizes = ("containers", "init_containers", "resources", "resource_claims")
        return replace(role, spec=replace(role.spec, **{field: getattr(largest, field) for field in sizes}))

    def _has_other_containers(self, pod: Pod, role: Role) -> bool:
        """Then an injected sidecar cannot be told from a container of its own template."""
        written = dig(self._written_template(role), "spec", "containers", default=())
        own = {each["name"] for each in pod.obj["spec"]["containers"]}
        return self._is_outdated(pod) and any(each.get("name") not in own for each in written)

    def _charged_part(self, pod: Pod, role: Role) -> PodSpec:
        """Its real amounts of all that the template names.

        The rest is the cluster's doing. The engine adds a LimitRange's defaults and a RuntimeClass's overhead by
        itself, and as for a Job, does not charge for what other webhooks add.
        """
        written, spec = dig(self._written_template(role), "spec", default={}), pod.obj["spec"]
        part: Json = {"resources": _named_in(written, spec) if written.get("resources") else None}
        for field in ("containers", "initContainers"):
            named = {each.get("name"): each for each in written.get(field) or ()}
            own = (each for each in spec.get(field, ()) if each["name"] in named)
            part[field] = [each | {"resources": _named_in(named[each["name"]], each)} for each in own]
        claims = {each.get("name") for each in written.get("resourceClaims") or ()}
        part["resourceClaims"] = [each for each in spec.get("resourceClaims", ()) if each["name"] in claims]
        return convert_without_nulls(part, PodSpec)

    def _is_covered(self, pod: Pod, role: Role) -> bool:
        return is_no_larger(self._charged_part(pod, role), role.spec)

    def _startable(self, role: Role) -> list[Pod]:
        return [pod for pod in self.pods_of(role) if pod.gated and self._is_covered(pod, role)]

    def conditions(self) -> list[Json]:
        waiting = ((pod, role) for role in self.roles for pod in self.pods_of(role) if pod.gated) if self.note else ()
        if not (larger := [pod.name for pod, role in waiting if not self._is_covered(pod, role)]):
            return []
        message = f"Larger than what was admitted, so gated until the other Pods have stopped: {', '.join(larger[:10])}"
        return [condition(WAITING_FOR_PODS, True, "PodsTooLarge", message, now_ms())]

    def exceeds(self, held: Mapping[str, int]) -> bool:
        """Each Pod was measured as it started, and the webhook refuses to let it grow."""
        return False

    def ending(self) -> None:
        return None

    def _releasable(self) -> list[Pod]:
        """Its Pods need no finalizer, but older releases of Kueue gave them one."""
        return list(self._all_pods)


def _named_in(written: Json, real: Json) -> Json:
    """The `resources` of a real container or Pod, less those for which the written one has no request or limit."""
    named = {name for kind in ("requests", "limits") for name in dig(written, "resources", kind, default={})}
    amounts = {kind: dig(real, "resources", kind, default={}) for kind in ("requests", "limits")}
    return {kind: {name: given[name] for name in given if name in named} for kind, given in amounts.items()}
