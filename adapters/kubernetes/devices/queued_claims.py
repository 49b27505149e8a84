"""Labels the claims of queued pods, so that only their allocations need the webhook to be up.

A claim shows nothing of its pod, and cannot be allocated until the pod's status names it. That write shows the pod.
"""

import asyncio
import logging
from collections.abc import Sequence

from tidegate.adapters.kubernetes.devices.allocations import pod_of
from tidegate.adapters.kubernetes.devices.component import RESOURCE_CLAIMS
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig, key_of
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import is_subdomain

log = logging.getLogger(__name__)

_LABEL = {"metadata": {"labels": {names.QUEUED_CLAIM: "true"}}}
_SWEEP_EVERY_S = 10


async def label_claims(api: Api, review: Review) -> None:
    """For a queued pod whose status is about to name them."""
    pod = review.obj["metadata"]
    for name in () if review.dry_run else _claim_names(review.obj) - _claim_names(review.old):
        claim = {"metadata": {"namespace": pod["namespace"], "name": name}}
        claim = await api.patch(RESOURCE_CLAIMS, claim, _LABEL)
        # One that goes before its pod would leave its name to a claim without the label.
        if "deletionTimestamp" in claim["metadata"] or pod_of(claim) != (pod["name"], pod["uid"]):
            raise InvalidError("status.resourceClaimStatuses", f"{name} is being deleted, or is not this Pod's")


async def label_missed_claims_for_ever(cluster: Cluster, queued_pods: Sequence[Informer]) -> None:
    """For those that their pods named while the webhook was not registered, as before an upgrade."""
    while True:
        for claim in cluster.informer(RESOURCE_CLAIMS).objects():
            namespace, (name, uid) = claim["metadata"]["namespace"], claim["unlabelledFor"] or ("", "")
            pods = (each.get(f"{namespace}/{name}") for each in queued_pods)
            if cluster.manages_namespace(namespace) and any(dig(pod, "metadata", "uid") == uid for pod in pods):
                try:
                    await cluster.api.patch(RESOURCE_CLAIMS, claim, _LABEL)
                except ApiError as error:
                    level = logging.DEBUG if error.status == 404 else logging.WARNING
                    log.log(level, "cannot label the ResourceClaim %s: %s", key_of(claim), error)
        await asyncio.sleep(_SWEEP_EVERY_S)


async def keep_claim_with_its_pod(api: Api, review: Review) -> None:
    """For a tenant who deletes a labelled claim, or takes its label or its owner."""
    name, uid = pod_of(review.old or review.obj)
    pod = await api.get(PODS, review.obj["metadata"]["namespace"], name) if is_subdomain(name) else None
    if pod and pod["metadata"]["uid"] == uid and dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
        raise InvalidError("", f"it keeps its owner and the label {names.QUEUED_CLAIM}, and goes with its Pod {name}")


def _claim_names(pod: Json | None) -> set[str]:
    statuses = dig(pod, "status", "resourceClaimStatuses", default=())
    return {name for each in statuses if (name := each.get("resourceClaimName"))}
