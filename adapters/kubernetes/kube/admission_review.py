"""One admission request and its answer. Reviewers edit a plain object; the patch is worked out here."""

import base64
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

import msgspec

from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics.errors import InvalidError, decode


@dataclass
class Review:
    """A reviewer changes `obj` in place, adds `warnings`, or refuses by raising InvalidError."""

    obj: Json  # on deletion, the object as it is
    old: Json | None  # None on creation
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)
    user: Json = field(default_factory=dict)
    """Who asks, as a `userInfo`."""


Reviewer = Callable[[Review], Awaitable[None]]


class _Request(msgspec.Struct, rename="camel"):
    uid: str
    operation: str = ""
    namespace: str = ""
    object: msgspec.Raw = msgspec.Raw(b"{}")
    old_object: Json | None = None
    dry_run: bool = False
    user_info: Json = {}


class _AdmissionReview(msgspec.Struct):
    request: _Request


async def answer(body: bytes, reviewer: Reviewer) -> Json:
    """The AdmissionReview that replies to the one in `body`."""
    request = decode(body, _AdmissionReview).request
    is_deletion = request.operation == "DELETE"
    text = msgspec.json.encode(request.old_object) if is_deletion else bytes(request.object)
    original, obj = (decode(text, dict) for _ in range(2))
    if request.namespace:
        for each in (original, obj):
            each.setdefault("metadata", {}).setdefault("namespace", request.namespace)
    review = Review(obj, request.old_object, request.dry_run, user=request.user_info)
    response: Json = {"uid": request.uid, "allowed": True, "warnings": review.warnings}
    try:
        await reviewer(review)
    except InvalidError as error:
        response |= {"allowed": False, "status": {"code": 403, "reason": "Forbidden", "message": str(error)}}
    else:
        if patch := list(_changes(original, review.obj, "")):
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(msgspec.json.encode(patch)).decode()}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


def _changes(before: Json, after: Json, path: str) -> Iterator[Json]:
    for key in before.keys() | after.keys():
        at = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
        if key not in after:
            yield {"op": "remove", "path": at}
        elif key in before and before[key] == after[key]:
            continue
        elif isinstance(before.get(key), dict) and isinstance(after[key], dict):
            yield from _changes(before[key], after[key], at)
        else:
            yield {"op": "add", "path": at, "value": after[key]}
