"""Labels the claims of queued pods, so that only their allocations need the webhook to be up.

A claim shows nothing of its pod, and cannot be allocated until the pod's status names it. That write shows the pod.
"""

from tidegate.adapters.kubernetes.devices.component import RESOURCE_CLAIMS
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import is_subdomain


async def label_claims(api: Api, review: Review) -> None:
    """For a queued pod whose status is about to name them."""
    pod = review.obj["metadata"]
    for name in () if review.dry_run else _claim_names(review.obj) - _claim_names(review.old):
        claim = {"metadata": {"namespace": pod["namespace"], "name": name}}
        claim = await api.patch(RESOURCE_CLAIMS, claim, {"metadata": {"labels": {names.QUEUED_CLAIM: "true"}}})
        # One that goes before its pod would leave its name to a claim without the label.
        if "deletionTimestamp" in claim["metadata"] or _pod_of(claim) != (pod["name"], pod["uid"]):
            raise InvalidError("status.resourceClaimStatuses", f"{name} is being deleted, or is not this Pod's")


async def keep_claim_with_its_pod(api: Api, review: Review) -> None:
    """For a tenant who deletes a labelled claim, or takes its label or its owner."""
    name, uid = _pod_of(review.old or review.obj)
    pod = await api.get(PODS, review.obj["metadata"]["namespace"], name) if is_subdomain(name) else None
    if pod and pod["metadata"]["uid"] == uid and dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
        raise InvalidError("", f"it keeps its owner and the label {names.QUEUED_CLAIM}, and goes with its Pod {name}")


def _claim_names(pod: Json | None) -> set[str]:
    statuses = dig(pod, "status", "resourceClaimStatuses", default=())
    return {name for each in statuses if (name := each.get("resourceClaimName"))}


def _pod_of(claim: Json) -> tuple[str, str]:
    owners = dig(claim, "metadata", "ownerReferences", default=())
    pods = (each for each in owners if each.get("controller") and (each["apiVersion"], each["kind"]) == PODS[:2])
    return next(((each["name"], each["uid"]) for each in pods), ("", ""))
