"""Signatures on what the adapter writes on tenants' objects.

The webhook cannot prove who wrote an annotation, as an object may have been written while nothing reviewed it. The key
is in a Secret, so it outlives Redis and is the same for every replica.
"""

import asyncio
import base64
import hashlib
import hmac
import logging
import secrets
from typing import TypeVar

import msgspec

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import NAMESPACES, SECRETS

log = logging.getLogger(__name__)

SIGNING_KEY_SECRET = "tidegate-signing-key"

Value = TypeVar("Value")

_RETRY_S = 1
_FAILURES_PER_WARNING = 30


class Signer:
    def __init__(self) -> None:
        self.is_ready = asyncio.Event()
        self._key = b""

    def use(self, key: bytes) -> None:
        self._key = hashlib.sha256(key).digest()
        self.is_ready.set()

    async def load(self, api: Api, namespace: str) -> None:
        failures = 0
        while not self.is_ready.is_set():
            try:
                self.use(await _shared_key(api, namespace))
            except ApiError as error:
                failures += 1
                if failures % _FAILURES_PER_WARNING == 2:
                    hint = "; apply `tidegate manifests` again" if error.status == 403 else ""
                    log.warning("cannot use the Secret %s/%s: %s%s", namespace, SIGNING_KEY_SECRET, error, hint)
                await asyncio.sleep(_RETRY_S)

    def signature(self, text: str) -> str:
        assert self._key, "the key is loaded before any object is read"
        return hashlib.blake2b(text.encode(), key=self._key, digest_size=16).hexdigest()

    def has_signed(self, text: str, signature: str) -> bool:
        return hmac.compare_digest(self.signature(text).encode(), signature.encode())

    def seal(self, value: object, subject: str) -> str:
        """Its signature, a space and its JSON. It opens only for the same `subject`, so a copy is worth nothing."""
        text = msgspec.json.encode(value).decode()
        return f"{self.signature(f'{subject} {text}')} {text}"

    def open(self, sealed: str, subject: str, kind: type[Value]) -> Value | None:
        signature, _, text = sealed.partition(" ")
        is_ours = text and self.has_signed(f"{subject} {text}", signature)
        return msgspec.json.decode(text, type=kind) if is_ours else None


async def _shared_key(api: Api, namespace: str) -> bytes:
    """Made on first use. Of two replicas that write at once, one gets a conflict and reads the other's."""
    secret = await api.get(SECRETS, namespace, SIGNING_KEY_SECRET)
    fresh = {"stringData": {"key": secrets.token_hex(32)}}
    if secret is None:  # Beside a cluster only the CRDs are installed.
        if await api.get(NAMESPACES, "", namespace) is None:
            await api.create(NAMESPACES, {"metadata": {"name": namespace}})
        secret = await api.create(SECRETS, {"metadata": {"namespace": namespace, "name": SIGNING_KEY_SECRET}} | fresh)
    elif not (secret.get("data") or {}).get("key"):
        secret = await api.replace(SECRETS, secret | fresh)
    return base64.b64decode(secret["data"]["key"])
