"""The TLS listener, which follows the cluster's front-proxy authority and its own certificate as they rotate."""

import asyncio
import logging
import socket
import ssl
from datetime import UTC, datetime

from aiohttp import web

from tidegate.adapters.kubernetes.install.names import VISIBILITY, VISIBILITY_CERT_FOLDER
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.webhook import certificates
from tidegate.engine.errors import TidegateError
from tidegate.workers.visibility.front_proxy import FrontProxy
from tidegate.workers.visibility.refusal import RefusedError

log = logging.getLogger(__name__)

_CHECK_EVERY_S = 2.0


class Listener:
    def __init__(self, api: Api, host: str, port: int) -> None:
        self._api, self._socket = api, _bound(host, port)
        self._own_keys: certificates.Keys = {}
        self._keys: certificates.Keys = {}
        self._front_proxy: FrontProxy | None = None
        self._tls: ssl.SSLContext | None = None
        self._site: web.SockSite | None = None

    def front_proxy_for(self, request: web.Request) -> FrontProxy:
        """Ends a connection from before a rotation, as its client may no longer be trusted. Go's clients dial again."""
        if self._front_proxy and request.get_extra_info("sslcontext") is self._tls:
            return self._front_proxy
        if request.transport:
            request.transport.abort()
        raise RefusedError(401, "Unauthorized")

    async def run(self, runner: web.AppRunner) -> None:
        """Nothing is answered, not even a probe, until it is known whom to trust."""
        last_problem = ""
        while True:
            try:
                await self._refresh(runner)
                last_problem = ""
            except (TidegateError, OSError) as error:
                if str(error) != last_problem:
                    log.warning("cannot read the front proxy's authority or the certificate: %s", error)
                last_problem = str(error)
            await asyncio.sleep(_CHECK_EVERY_S)

    async def _refresh(self, runner: web.AppRunner) -> None:
        front_proxy, keys = await FrontProxy.read(self._api), self._current_keys()
        if (front_proxy, keys) == (self._front_proxy, self._keys):
            return
        if not front_proxy.authorities_pem:
            log.warning("the API server has no --requestheader-client-ca-file, so it cannot pass requests on")
        # A context cannot forget an authority, or the sessions that it vouched for. The socket stays open throughout.
        tls = front_proxy.tls_context(keys)
        self._front_proxy, self._keys, self._tls = front_proxy, keys, tls
        if self._site:
            await self._site.stop()
        self._site = web.SockSite(runner, self._socket.dup(), ssl_context=tls)
        await self._site.start()
        log.info("the visibility API is ready at %s", self._site.name)

    def _current_keys(self) -> certificates.Keys:
        try:
            return certificates.keys_in(VISIBILITY_CERT_FOLDER)
        except FileNotFoundError:
            self._own_keys = certificates.renewed(self._own_keys, VISIBILITY, datetime.now(UTC))
            return self._own_keys


def _bound(host: str, port: int) -> socket.socket:
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except (OSError, TypeError) as error:
        raise TidegateError(f"cannot listen on {host} port {port}: {error}") from None
