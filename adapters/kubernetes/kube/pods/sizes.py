"""What a job's pods request once the cluster has added to them, as a sidecar injector or a vertical autoscaler does."""

from functools import lru_cache
from typing import Self

import msgspec

from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.basics.quantity import check_resources, format_amount, to_amount
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests
from tidegate.engine.protocol.records import PodSizes, Record


def size_of_pod(spec: PodSpec) -> dict[str, str]:
    requests = sorted(pod_requests(spec).items())
    return {name: format_amount(name, to_amount(name, value)) for name, value in requests if value}


def size_if_countable(spec: Json) -> dict[str, str] | None:
    """For a pod that exists. The API server takes larger quantities than we do."""
    sized = {
        part: [{field: each.get(field) for field in ("resources", "restartPolicy")} for each in spec.get(part, ())]
        for part in ("containers", "initContainers")
    }
    return _size_of(msgspec.json.encode(sized | {field: spec.get(field) for field in ("overhead", "resources")}))


@lru_cache(maxsize=1024)  # A pod's siblings are of its size.
def _size_of(sized: bytes) -> dict[str, str] | None:
    try:
        size = size_of_pod(convert_without_nulls(msgspec.json.decode(sized), PodSpec))
        check_resources(size, "spec")
    except (InvalidError, ValueError):
        return None
    return size


class LargerPods(Record):
    """The `tidegate/larger-pods` annotation, by which quota is asked for. It outlasts the pods that were larger.

    It lets no pod in, so without it a job is only measured again.
    """

    sizes: PodSizes = {}
    asked_at: int = 0

    @classmethod
    def on(cls, obj: Json, signer: Signer) -> Self:
        sealed = dig(obj, "metadata", "annotations", names.LARGER_PODS, default="")
        return signer.open(sealed, obj["metadata"].get("uid", ""), cls) or cls()
