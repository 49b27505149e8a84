"""A small client for the Kubernetes API, on aiohttp and msgspec.

Generated clients spend several times as much CPU on a patch, which shows when the API server shares the machine.
Objects are plain dictionaries, so fields that we do not know pass through unharmed.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, Self

import aiohttp
import msgspec

from tidegate.adapters.kubernetes.kube.resources import Json, Resource
from tidegate.adapters.kubernetes.kube.sign_in.credentials import Credentials, CredentialSource
from tidegate.adapters.kubernetes.kube.sign_in.kubeconfig import CredentialsError
from tidegate.engine.errors import TidegateError

FIELD_MANAGER = "tidegate"

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

_REQUEST_TIMEOUT_S = 40
_THROTTLED_TRIES = 4
_MIN_RELOAD_GAP_S = 1


class ApiError(TidegateError):
    """The API server refused a request. `status` is 0 if it could not be reached at all."""

    def __init__(self, status: int, message: str, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_s = retry_after_s

    @property
    def is_refusal(self) -> bool:
        """The write was surely not made, and lost no race. A webhook can give any status, and 500 while it is down."""
        return self.status in (400, 403, 413, 422) or self.is_denial or "failed calling webhook" in str(self)

    @property
    def is_denial(self) -> bool:
        """A webhook or a policy has judged the object."""
        return re.search("denied (the )?request", str(self)) is not None


class RateLimit:
    """A token bucket. A `qps` that is not positive means no limit."""

    def __init__(self, qps: float, burst: int) -> None:
        self._qps, self._burst = qps, max(burst, 1)
        self._tokens, self._counted_at = float(self._burst), time.monotonic()

    async def wait(self) -> None:
        if self._qps > 0 and not self.take():
            self._tokens -= 1
            await asyncio.sleep(-self._tokens / self._qps)

    def take(self) -> bool:
        """Takes a token if there is one."""
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._qps)
        self._counted_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class Api:
    """Use it as `async with Api.from_kubeconfig() as api`. Every failure is an ApiError."""

    def __init__(self, load: Callable[[], Awaitable[Credentials]], qps: float = -1, burst: int = 1) -> None:
        self._load = load
        self._limit = RateLimit(qps, burst)
        self._reloading = asyncio.Lock()

    @classmethod
    def from_kubeconfig(
        cls, kubeconfig: str | None = None, context: str | None = None, qps: float = -1, burst: int = 1
    ) -> Self:
        return cls(CredentialSource(kubeconfig, context).load, qps, burst)

    async def __aenter__(self) -> Self:
        self.credentials = await self._load()
        self._loaded_at = time.monotonic()
        self._tls = self.credentials.tls_context()
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), read_bufsize=2**18)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def get(self, resource: Resource, namespace: str, name: str) -> Json | None:
        """The object, or None if there is none."""
        try:
            return await self.request("GET", resource.path(namespace, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def create(self, resource: Resource, obj: Json) -> Json:
        return await self.request("POST", resource.path(obj["metadata"].get("namespace", "")), obj)

    async def replace(self, resource: Resource, obj: Json, subresource: str = "") -> Json:
        return await self.request("PUT", resource.path_of(obj, subresource), obj)

    async def patch(
        self, resource: Resource, obj: Json, patch: Json | list[Json], subresource: str = "", content_type: str = ""
    ) -> Json:
        """Patches the object that `obj` names: with a merge patch, or a JSON patch if `patch` is a list."""
        content_type = content_type or (JSON_PATCH if isinstance(patch, list) else MERGE_PATCH)
        return await self.request("PATCH", resource.path_of(obj, subresource), patch, content_type=content_type)

    async def apply(self, resource: Resource, obj: Json) -> Json:
        """Server-side apply, taking over fields that others have set."""
        return await self.request("PATCH", resource.path_of(obj), obj, {"force": "true"}, APPLY_PATCH)

    async def delete(self, resource: Resource, obj: Json, **options: object) -> None:
        """Deletes `obj` and what it owns, but not a later object of the same name. One already gone is no error."""
        options = {"preconditions": {"uid": obj["metadata"].get("uid")}, "propagationPolicy": "Background"} | options
        try:
            await self.request("DELETE", resource.path_of(obj), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        params: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Json:
        if method in ("POST", "PUT", "PATCH"):  # The webhook skips writes by this manager.
            params = {"fieldManager": FIELD_MANAGER, **(params or {})}
        data = None if body is None else msgspec.json.encode(body)
        headers = {"Content-Type": content_type, "Accept": accept}
        timeout = aiohttp.ClientTimeout(total=_REQUEST_TIMEOUT_S)
        async with self._open(method, path, headers, params=params, data=data, timeout=timeout) as response:
            return msgspec.json.decode(await response.read(), type=dict)

    async def watch(
        self, path: str, params: Mapping[str, str], silence_s: float, accept: str = "application/json"
    ) -> AsyncIterator[Json]:
        """Yields watch events until the server ends the stream. Hearing nothing for `silence_s` is an error."""
        timeout = aiohttp.ClientTimeout(connect=_REQUEST_TIMEOUT_S, sock_read=silence_s)
        query = {**params, "watch": "true"}
        async with self._open("GET", path, {"Accept": accept}, params=query, timeout=timeout) as response:
            unfinished = b""
            async for chunk in response.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in filter(None, lines):
                    yield msgspec.json.decode(line, type=dict)

    @contextlib.asynccontextmanager
    async def _open(
        self, method: str, path: str, headers: dict[str, str], **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with await self._send_until_accepted(method, path, headers, options) as response:
                yield response
        except (aiohttp.ClientError, OSError, msgspec.DecodeError, CredentialsError) as error:
            cause = str(error) or type(error).__name__
            raise ApiError(0, f"no answer from the API server at {self.credentials.server}: {cause}") from error

    async def _send_until_accepted(
        self, method: str, path: str, headers: dict[str, str], options: Json
    ) -> aiohttp.ClientResponse:
        """Tries again only where the server did nothing: after a rotated token or a request to slow down."""
        await self._reload_if_older(self.credentials.lifetime_s)
        for _ in range(_THROTTLED_TRIES):
            await self._limit.wait()
            used = self.credentials
            response = await self._send(method, path, headers, options)
            if response.status < 300:
                return response
            refusal = await _refusal(response)
            if refusal.status == 401:
                await self._reload_if_older(_MIN_RELOAD_GAP_S)
            if refusal.status == 429:
                await asyncio.sleep(refusal.retry_after_s)
            elif refusal.status != 401 or self.credentials == used:
                break
        raise refusal

    async def _send(self, method: str, path: str, headers: dict[str, str], options: Json) -> aiohttp.ClientResponse:
        credentials = self.credentials
        identity = {"Authorization": credentials.authorization} if credentials.authorization else {}
        return await self._session.request(
            method,
            credentials.server + path,
            headers=[("User-Agent", FIELD_MANAGER), *identity.items(), *credentials.impersonation, *headers.items()],
            ssl=self._tls,
            server_hostname=credentials.server_name,
            proxy=credentials.proxy,
            allow_redirects=False,
            **options,
        )

    async def _reload_if_older(self, age_s: float) -> None:
        async with self._reloading:
            if time.monotonic() - self._loaded_at > age_s:
                old, self.credentials = self.credentials, await self._load()
                self._loaded_at = time.monotonic()
                if (old.client_pem, old.authority_pem) != (self.credentials.client_pem, self.credentials.authority_pem):
                    self._tls = self.credentials.tls_context()


async def _refusal(response: aiohttp.ClientResponse) -> ApiError:
    async with response:
        message = await response.text(errors="replace")
    with contextlib.suppress(msgspec.DecodeError, KeyError):
        message = msgspec.json.decode(message, type=dict)["message"]
    retry_after = response.headers.get("Retry-After", "")
    return ApiError(response.status, message.strip(), min(int(retry_after), 30) if retry_after.isdecimal() else 1)
