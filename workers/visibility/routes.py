"""The HTTP side: which path means what, and the checks in front of each."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from aiohttp import web

from tidegate.adapters.kubernetes.kube.access_reviews import User, getting_path
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, LOCAL_QUEUES, Json, Resource
from tidegate.adapters.kubernetes.kube.visibility_api import EXPLANATIONS, GROUP, HISTORIES, PENDING_WORKLOADS, VERSIONS
from tidegate.workers.following.follower import LogFollower
from tidegate.workers.visibility import discovery, replies
from tidegate.workers.visibility.access import Access
from tidegate.workers.visibility.allowances import Allowances, tenant_of
from tidegate.workers.visibility.listener import Listener
from tidegate.workers.visibility.openapi import path_of
from tidegate.workers.visibility.refusal import RefusedError

log = logging.getLogger(__name__)

Reply = Callable[[replies.Question], Json]
Handler = Callable[[web.Request, User], Awaitable[bytes]]

_RESOURCES: list[tuple[Resource, str, Reply]] = [
    (CLUSTER_QUEUES, PENDING_WORKLOADS, replies.of_cluster_queue),
    (LOCAL_QUEUES, PENDING_WORKLOADS, replies.of_local_queue),
    (EXPLANATIONS, "", replies.explanation),
    (HISTORIES, "", replies.history),
]
_MAX_NAME_LENGTH = 253


class Routes:
    def __init__(self, api: Api, follower: LogFollower, listener: Listener) -> None:
        self._follower, self._listener = follower, listener
        self._allowances = Allowances()
        self._access = Access(api, self._allowances)
        self._documents = {path: msgspec.json.encode(each) for path, each in discovery.documents().items()}

    def application(self) -> web.Application:
        """Probes and discovery need no Redis: while discovery fails, no namespace in the cluster can be deleted."""
        application = web.Application()
        for path in ("/healthz", "/livez", "/readyz"):
            application.router.add_get(path, _healthy)
        any_version = f"{{version:{'|'.join(VERSIONS)}}}"
        for resource, subresource, reply in _RESOURCES:
            handler = partial(self._resource, resource, subresource, reply)
            application.router.add_get(path_of(any_version, resource, subresource), partial(self._respond, handler))
        application.router.add_route("*", "/{rest:.*}", partial(self._respond, self._other))
        return application

    async def _respond(self, handler: Handler, request: web.Request) -> web.Response:
        try:
            user = await self._access.authenticate(request, self._listener.front_proxy_for(request))
            return web.Response(body=await handler(request, user), content_type="application/json")
        except ApiError as error:
            log.warning("cannot check who is asking for %s: %s", request.raw_path, error)
            return _refusal(RefusedError(503, "Tidegate cannot check your access with the API server"))
        except RefusedError as error:
            return _refusal(error)

    async def _other(self, request: web.Request, user: User) -> bytes:
        if request.method not in ("GET", "HEAD"):
            raise RefusedError(405, "the server does not allow this method on the requested resource")
        if (document := self._documents.get(request.path.rstrip("/"))) is None:
            raise RefusedError(404, "the server could not find the requested resource")
        await self._access.authorize(user, getting_path(request.path))
        return document

    async def _resource(
        self, resource: Resource, subresource: str, reply: Reply, request: web.Request, user: User
    ) -> bytes:
        version, name = request.match_info["version"], request.match_info["name"]
        namespace = request.match_info.get("namespace", "")
        if any("/" in each or len(each) > _MAX_NAME_LENGTH for each in (namespace, name)):
            raise RefusedError(400, f"a name has no slash, and at most {_MAX_NAME_LENGTH} characters")
        asked = {"verb": "get", "group": GROUP, "version": version, "namespace": namespace, "name": name}
        asked |= {"resource": resource.plural, "subresource": subresource}
        await self._access.authorize(user, {"resourceAttributes": asked})

        def answer() -> bytes:
            follower = self._follower
            with follower.lock:  # A reply may hold the state's own records, so it is encoded here too.
                _check_is_current(follower)
                now = follower.state.now = max(follower.state.base.at, follower.now())
                question = replies.Question(follower.state, follower.journal, now, namespace, name, request.query)
                return msgspec.json.encode({"apiVersion": f"{GROUP}/{version}", **reply(question)})

        return await self._allowances.work(tenant_of(user.name), answer)


def _check_is_current(follower: LogFollower) -> None:
    """The cause may name Redis's keys, so it is left to the server's log."""
    if follower.problem:
        raise RefusedError(503, "Tidegate cannot read its log in Redis; ask an administrator")
    if follower.behind_ms or follower.is_stuck or not follower.is_loaded:
        raise RefusedError(503, "Tidegate is still reading its log; try again in a moment", retryAfterSeconds=1)


async def _healthy(_: web.Request) -> web.Response:
    return web.Response(text="ok")


def _refusal(error: RefusedError) -> web.Response:
    wait_s = error.details.get("retryAfterSeconds")
    return web.Response(
        body=msgspec.json.encode(error.status()),
        status=error.code,
        content_type="application/json",
        headers={"Retry-After": str(wait_s)} if wait_s else None,
    )
