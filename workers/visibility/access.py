"""Who is asking, and whether they may. The API server decides both, and its word holds for a few seconds."""

import hashlib
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

import msgspec
from aiohttp import web

from tidegate.adapters.kubernetes.kube import access_reviews
from tidegate.adapters.kubernetes.kube.access_reviews import User
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.workers.visibility.allowances import Allowances, tenant_of
from tidegate.workers.visibility.front_proxy import FrontProxy
from tidegate.workers.visibility.refusal import RefusedError

T = TypeVar("T")

_TRUSTED_FOR_S = 10
_REMEMBERED_REVIEWS = 10_000
_MASTERS = "system:masters"
_UNKNOWN_TOKENS = ""
"""They share one allowance. No user has this name."""


class Access:
    def __init__(self, api: Api, allowances: Allowances) -> None:
        self._api, self._allowances = api, allowances
        self._reviews: dict[bytes, tuple[float, Any]] = {}

    async def authenticate(self, request: web.Request, front_proxy: FrontProxy) -> User:
        async def review() -> User | None:
            self._allowances.count_request(_UNKNOWN_TOKENS)
            return await access_reviews.user_of(self._api, token)

        token = access_reviews.bearer_token(request.headers.get("Authorization", ""))
        if user := front_proxy.user_of(request) or (await self._remembered(token, review) if token else None):
            return user
        raise RefusedError(401, "Unauthorized")

    async def authorize(self, user: User, action: Json) -> None:
        """The API server's own checks of this server's health come from `system:masters`, and are never limited."""
        if _MASTERS not in user.groups or "resourceAttributes" in action:
            self._allowances.count_request(tenant_of(user.name))
        if _MASTERS in user.groups:
            return
        if not await self._remembered((user, action), lambda: access_reviews.is_allowed(self._api, user, action)):
            raise RefusedError(403, f'User "{user.name}" cannot get {_described(action)}')

    async def _remembered(self, question: object, review: Callable[[], Awaitable[T]]) -> T:
        digest = hashlib.sha256(msgspec.json.encode(question)).digest()
        good_until, answer = self._reviews.get(digest, (0, None))
        if time.monotonic() >= good_until:
            answer = await review()
            if len(self._reviews) >= _REMEMBERED_REVIEWS:
                self._reviews = {}
            self._reviews[digest] = time.monotonic() + _TRUSTED_FOR_S, answer
        return cast(T, answer)


def _described(action: Json) -> str:
    if (asked := action.get("resourceAttributes")) is None:
        return f'path "{action["nonResourceAttributes"]["path"]}"'
    resource = "/".join(filter(None, (asked["resource"], asked["subresource"])))
    where = f'in the namespace "{asked["namespace"]}"' if asked["namespace"] else "at the cluster scope"
    return f'resource "{resource}" in API group "{asked["group"]}" {where}'
