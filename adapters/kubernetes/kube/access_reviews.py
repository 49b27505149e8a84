"""Asks the API server whose a token is, and what a user may do."""

from typing import NamedTuple

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.resources import Json

_MAX_TOKEN_LENGTH = 16 * 1024


class User(NamedTuple):
    name: str
    groups: list[str]
    uid: str
    extra: dict[str, list[str]]


def bearer_token(authorization: str) -> str:
    """Empty unless the header has one that is worth a review."""
    scheme, _, token = authorization.strip().partition(" ")
    return token if scheme.lower() == "bearer" and token.isascii() and len(token) <= _MAX_TOKEN_LENGTH else ""


async def user_of(api: Api, token: str) -> User | None:
    review = await api.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})
    if not review["status"].get("authenticated"):
        return None
    user = review["status"]["user"]
    return User(user["username"], user.get("groups") or [], user.get("uid") or "", user.get("extra") or {})


def getting_path(path: str) -> Json:
    return {"nonResourceAttributes": {"path": path, "verb": "get"}}


async def is_allowed(api: Api, user: User, action: Json) -> bool:
    """`action` has the `resourceAttributes` or `nonResourceAttributes` of a SubjectAccessReview."""
    spec = {"user": user.name, "groups": user.groups, "uid": user.uid, "extra": user.extra, **action}
    review = await api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    return bool(review["status"]["allowed"])
