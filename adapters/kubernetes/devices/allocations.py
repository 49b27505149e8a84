"""The devices that kube-scheduler has really given to pods, from their ResourceClaims."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec

from tidegate.adapters.kubernetes.devices.slices import DeviceId
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig, key_of


class Allocation(NamedTuple):
    """What one claim holds."""

    devices: tuple[tuple[DeviceId, str], ...]
    """Each with the class by which it was asked for."""
    pods: dict[str, str]
    """The `namespace/name` of each pod that it is reserved for, by uid."""


def allocation_of(claim: Json) -> Allocation:
    """No tenant can change a claim's spec or write its status, so none of this can be made to look smaller."""
    classes = {}
    for request in dig(claim, "spec", "devices", "requests", default=()):
        classes[request["name"]] = dig(request, "exactly", "deviceClassName")
        for each in request.get("firstAvailable") or ():
            classes[f"{request['name']}/{each['name']}"] = each["deviceClassName"]
    results = dig(claim, "status", "allocation", "devices", "results", default=())
    devices = [((each["driver"], each["pool"], each["device"]), classes.get(each["request"]) or "") for each in results]
    consumers = (each for each in dig(claim, "status", "reservedFor", default=()) if each["resource"] == "pods")
    pods = {each["uid"]: f"{claim['metadata']['namespace']}/{each['name']}" for each in consumers}
    return Allocation(tuple(devices), pods)


def pod_of(claim: Json) -> tuple[str, str]:
    """The name and uid of the Pod that it was made for. Both are empty if there is none."""
    owners = dig(claim, "metadata", "ownerReferences", default=())
    pods = (each for each in owners if each.get("controller") and (each["apiVersion"], each["kind"]) == PODS[:2])
    return next(((each["name"], each["uid"]) for each in pods), ("", ""))


def trimmed_claim(claim: Json) -> Json:
    metadata = {field: claim["metadata"][field] for field in ("name", "namespace", "uid", "resourceVersion")}
    is_labelled = names.QUEUED_CLAIM in claim["metadata"].get("labels", ())
    unlabelled_for = None if is_labelled else pod_of(claim)
    return {"metadata": metadata, "allocation": allocation_of(claim), "unlabelledFor": unlabelled_for}


class Allocations:
    def __init__(self) -> None:
        self.handlers: list[Callable[[Allocation], None]] = []
        """Called with each that begins or ends."""
        self.by_claim: dict[str, Allocation] = {}
        self._by_pod: dict[str, dict[str, Allocation]] = {}

    def of_pod(self, uid: str) -> Iterable[Allocation]:
        return self._by_pod[uid].values() if uid in self._by_pod else ()

    def on_claim(self, old: Json | None, new: Json | None) -> None:
        key = key_of(new or old or {})
        before, after = self.by_claim.pop(key, None), msgspec.convert(new["allocation"], Allocation) if new else None
        for uid in before.pods if before else ():
            del self._by_pod[uid][key]
            if not self._by_pod[uid]:
                del self._by_pod[uid]
        if after and after.devices:
            self.by_claim[key] = after
            for uid in after.pods:
                self._by_pod.setdefault(uid, {})[key] = after
        for allocation in (each for each in (before, after) if each and each.devices and before != after):
            for handler in self.handlers:
                handler(allocation)
