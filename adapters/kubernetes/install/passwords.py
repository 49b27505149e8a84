"""Fills the installation's empty Secret, from inside the cluster.

A password in the manifests would be either the same for everyone or new at every upgrade. Made here, it is made once,
and the manifests can be applied again or kept in git.
"""

import base64
import secrets
from urllib.parse import quote

from tidegate.adapters.kubernetes.install import names, redis_server
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import SECRETS
from tidegate.engine.errors import TidegateError


def redis_credentials(password: str, namespace: str) -> dict[str, str]:
    quoted, master = quote(password, safe=""), redis_server.MASTER_NAME
    sentinels = ",".join(f"{host}:{redis_server.SENTINEL_PORT}" for host in redis_server.member_hosts(namespace))
    return {
        "password": password,
        "url": f"redis://:{quoted}@{names.REDIS}.{namespace}.svc:{redis_server.PORT}/0",
        "sentinel-url": f"redis+sentinel://:{quoted}@{sentinels}/{master}/0?sentinel_password={quoted}",
    }


async def fill_passwords(api: Api, namespace: str) -> None:
    """Keys that are there are left alone, so an administrator can choose any of them."""
    while True:
        if (secret := await api.get(SECRETS, namespace, names.CREDENTIALS)) is None:
            raise TidegateError(f"the Secret {namespace}/{names.CREDENTIALS} is missing: apply the manifests again")
        stored = secret.get("data") or {}
        password = base64.b64decode(stored.get("password", "")) or secrets.token_hex(24).encode()
        wanted = redis_credentials(password.decode(), namespace) | {"dashboard-token": secrets.token_hex(24)}
        missing = {key: value for key, value in wanted.items() if not stored.get(key)}
        try:
            if missing:
                await api.replace(SECRETS, secret | {"stringData": missing})
            return
        except ApiError as error:
            if error.status != 409:  # the other replica was first
                raise
