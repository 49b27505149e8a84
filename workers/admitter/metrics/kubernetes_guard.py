"""Guards `/metrics` as Kueue does: with TLS, and a bearer token that the API server says may `get` that path."""

import asyncio
import hashlib
import logging
import ssl
import threading
import time
from datetime import UTC, datetime
from http import HTTPStatus

from tidegate.adapters.kubernetes.install.names import METRICS_CERT_FOLDER
from tidegate.adapters.kubernetes.kube.access_reviews import bearer_token, getting_path, is_allowed, user_of
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.webhook import certificates
from tidegate.engine.errors import TidegateError
from tidegate.workers.admitter.metrics.server import Reply

log = logging.getLogger(__name__)

_REMEMBERED_TOKENS = 1000
_ALLOWED_FOR_S = 60
_REFUSED_FOR_S = 5
_REVIEW_TIMEOUT_S = 8  # within Prometheus's default for a scrape

_NO_TOKEN = Reply(HTTPStatus.UNAUTHORIZED, b"send a valid Kubernetes token, as Authorization: Bearer TOKEN\n")
_FORBIDDEN = Reply(HTTPStatus.FORBIDDEN, b"this account needs the ClusterRole kueue-metrics-reader\n")
_CANNOT_CHECK = Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"the token cannot be checked; see the admitter's log\n")


class KubernetesGuard:
    """A `Guard`. The API server is asked only at a scrape, so admission never depends on it."""

    def __init__(self, cert_folder: str = METRICS_CERT_FOLDER) -> None:
        self._cert_folder = cert_folder
        self._own_keys = certificates.renewed({}, "localhost", datetime.now(UTC))
        self._keys: certificates.Keys = {}
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._verdicts: dict[bytes, tuple[float, Reply | None]] = {}
        self._lock = threading.Lock()

    def tls_context(self) -> ssl.SSLContext:
        """With the certificate in the folder, which cert-manager may renew at any time, or else a self-signed one."""
        try:
            keys = certificates.keys_in(self._cert_folder)
        except FileNotFoundError:
            keys = self._own_keys
        with self._lock:
            if keys != self._keys:
                tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
                certificates.serve_with(tls, keys)
                self._keys, self._tls = keys, tls
            return self._tls

    def refusal(self, path: str, authorization: str) -> Reply | None:
        if path != "/metrics":  # The probes may share the port.
            return None
        if not (token := bearer_token(authorization)):
            return _NO_TOKEN
        digest = hashlib.sha256(token.encode()).digest()
        good_until, verdict = self._verdicts.get(digest, (0, None))
        if time.monotonic() < good_until:
            return verdict
        try:
            verdict = asyncio.run(asyncio.wait_for(_review(token, path), _REVIEW_TIMEOUT_S))
        except (TidegateError, TimeoutError) as error:
            log.warning("/metrics is refused, as a token cannot be checked: %s", str(error) or "timed out")
            return _CANNOT_CHECK
        if len(self._verdicts) >= _REMEMBERED_TOKENS:
            self._verdicts = {}
        self._verdicts[digest] = time.monotonic() + (_REFUSED_FOR_S if verdict else _ALLOWED_FOR_S), verdict
        return verdict


async def _review(token: str, path: str) -> Reply | None:
    async with Api.from_kubeconfig() as api:
        if (user := await user_of(api, token)) is None:
            return _NO_TOKEN
        return None if await is_allowed(api, user, getting_path(path)) else _FORBIDDEN
