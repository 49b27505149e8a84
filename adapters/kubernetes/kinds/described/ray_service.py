"""RayServices. KubeRay copies the switch into a cluster only when it makes one, so a start or a stop replaces it."""

from functools import partial
from typing import Any

from tidegate.adapters.kubernetes.kinds.base import Cleanup, Write
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.ray import RAY_CLUSTERS, RayClusterOwner, RayClusterOwnerFinder
from tidegate.adapters.kubernetes.kinds.described.review import review_described, reviewed_job
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext, is_claimed
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics.quantity import parse_quantity
from tidegate.engine.protocol.records import Workload

RAY_SERVICES = Resource("ray.io/v1", "RayService", "rayservices")

_DESCRIPTION = BUILT_IN["ray.io/rayservice"]
_STARTS_NO_UPGRADE = frozenset(("suspend", "replicas", "minReplicas", "maxReplicas", "scaleStrategy"))


class RayService(RayClusterOwner):
    @property
    def reports_active(self) -> bool:
        """Its own status says only whether it serves."""
        return not all(map(_is_suspended, self._clusters.of(self.obj)))

    def running_specs(self) -> list[Json]:
        return [each["spec"] for each in self._clusters.of(self.obj) if not _is_suspended(each)]

    def start(self, workload: Workload) -> Write | None:
        """Its new cluster would run beside the last one."""
        return None if not self.running and self.active else super().start(workload)

    def cleanup(self) -> Cleanup | None:
        """Deletes the clusters that go against its switch. KubeRay then makes one from the present spec."""
        if self.deleting or not (self.note or self.reports_active) or (self.running and self.reports_active):
            return None
        wrong = (each for each in self._clusters.of(self.obj) if _is_suspended(each) == self.running)
        write = together(partial(self.cluster.api.delete, RAY_CLUSTERS, each) for each in wrong)
        return Cleanup(write) if write else None


class RayServiceFinder(RayClusterOwnerFinder):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster, RAY_SERVICES, _DESCRIPTION, RayService)


def _is_suspended(ray_cluster: Json) -> bool:
    return bool(dig(ray_cluster, "spec", "suspend"))


async def review_ray_service(context: ReviewContext, review: Review) -> None:
    """KubeRay upgrades by running a second cluster, for which there is no quota."""
    await review_described(_DESCRIPTION, context, review)
    old, new = (dig(each, "spec", "rayClusterConfig") for each in (review.old, review.obj))
    if not (review.old and old and new and is_claimed(context, review.old)) or new.get("suspend"):
        return
    if _keeps_its_cluster(review.obj):
        return
    service = reviewed_job(context, review.old) if _keeps_its_cluster(review.old) else None
    # Edits that it has ignored so far now take effect.
    running = service.running_specs() if isinstance(service, RayService) else [old]
    if any(_essence(each) != _essence(new) for each in running):
        new["suspend"] = True
        review.warnings.append("its quota covers one cluster, so the old one is stopped before the new one starts")


def _keeps_its_cluster(service: Json) -> bool:
    return bool(dig(service, "spec", "upgradeStrategy", "type") == "None")


def _essence(value: Any, field: str = "") -> Any:
    """Without what KubeRay ignores, and what differs only because it has written the object back."""
    if isinstance(value, list):
        return [_essence(each) for each in value]
    if not isinstance(value, dict):
        return value
    if field in ("requests", "limits"):
        return {name: parse_quantity(amount) for name, amount in value.items()}
    kept = ((key, _essence(each, key)) for key, each in value.items() if key not in _STARTS_NO_UPGRADE)
    return {key: each for key, each in kept if each not in (None, "", {}, [])}
