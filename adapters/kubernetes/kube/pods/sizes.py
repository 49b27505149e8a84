"""What a job's pods request once the cluster has added to them, as a sidecar injector or a vertical autoscaler does."""

from typing import Self

import msgspec

from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics.quantity import format_amount, to_amount
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.requests import pod_requests
from tidegate.engine.protocol.records import PodSizes, Record


def size_of_pod(spec: PodSpec) -> dict[str, str]:
    requests = sorted(pod_requests(spec).items())
    return {name: format_amount(name, to_amount(name, value)) for name, value in requests if value}


class LargerPods(Record):
    """The `tidegate/larger-pods` annotation, by which the webhook asks the leader for quota.

    It lets no pod in, so without it a job is only measured again.
    """

    sizes: PodSizes = {}
    asked_at: int = 0

    @classmethod
    def on(cls, obj: Json, signer: Signer) -> Self:
        signature, _, text = dig(obj, "metadata", "annotations", names.LARGER_PODS, default="").partition(" ")
        is_ours = text and signer.has_signed(f"{obj['metadata']['uid']} {text}", signature)
        return msgspec.json.decode(text, type=cls) if is_ours else cls()

    def encode(self, uid: str, signer: Signer) -> str:
        text = msgspec.json.encode(self).decode()
        return f"{signer.signature(f'{uid} {text}')} {text}"
