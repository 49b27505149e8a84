"""Finds the cluster and the credentials for it as kubectl does: a kubeconfig, else the pod's ServiceAccount."""

import base64
import math
import os
import ssl
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from tidegate.adapters.kubernetes.kube.sign_in.exec_plugin import run_plugin
from tidegate.adapters.kubernetes.kube.sign_in.kubeconfig import (
    AuthProvider,
    ClusterEntry,
    CredentialsError,
    UserEntry,
    choose,
    kubeconfig_paths,
    listed,
)
from tidegate.engine.model.basics.errors import InvalidError, shown

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_TOKEN_FILE_REREAD_S = 60


class Credentials(msgspec.Struct, frozen=True):
    server: str
    authorization: str = ""
    authority_pem: str = ""
    client_pem: str = ""
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = None
    namespace: str | None = None  # The pod's own, when running in one.
    impersonation: tuple[tuple[str, str], ...] = ()
    """Headers, of which some may repeat."""
    lifetime_s: float = math.inf
    """After this long they must be loaded again."""

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.authority_pem or None)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Many clusters' own authorities lack the extensions.
        if not self.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if self.client_pem:
            with tempfile.NamedTemporaryFile("w") as pair:
                print(self.client_pem, file=pair, flush=True)
                context.load_cert_chain(pair.name)
        return context


class CredentialSource:
    """Loads fresh credentials each time, but always for the cluster that it chose first.

    Otherwise `kubectl config use-context` would move a running process to another cluster when its token expires.
    """

    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self._kubeconfig, self._context = kubeconfig, context
        self._server = ""

    async def load(self) -> Credentials:
        credentials = await self._find()
        self._server = self._server or credentials.server
        if credentials.server != self._server:
            raise CredentialsError(f"the kubeconfig now names {credentials.server}; restart to use that cluster")
        return credentials

    async def _find(self) -> Credentials:
        paths = kubeconfig_paths(self._kubeconfig)
        if choice := choose(paths, self._context):
            self._context = choice.context
            try:
                credentials = await _from_kubeconfig(choice.cluster, choice.user)
                credentials.tls_context()
            except (InvalidError, ssl.SSLError) as error:
                where = f"the context {shown(choice.context)} of the kubeconfig {listed(paths)}"
                raise CredentialsError(f"cannot use {where}: {error}") from None
            return credentials
        if not self._kubeconfig and is_in_pod():
            return _from_service_account()
        if any(path.exists() for path in paths):
            raise CredentialsError(f"no cluster found: {listed(paths)} has no current-context. Pass --context.")
        raise CredentialsError(f"no cluster found: {listed(paths)} does not exist. Set KUBECONFIG or --kubeconfig.")


def is_in_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST"))


def _from_service_account() -> Credentials:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        token, authority, namespace = (
            (_SERVICE_ACCOUNT / name).read_text() for name in ("token", "ca.crt", "namespace")
        )
    except OSError as error:
        raise CredentialsError(f"cannot read the pod's ServiceAccount: {error}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    bearer = f"Bearer {token.strip()}"
    return Credentials(server, bearer, authority, namespace=namespace.strip(), lifetime_s=_TOKEN_FILE_REREAD_S)


async def _from_kubeconfig(cluster: ClusterEntry, user: UserEntry) -> Credentials:
    if not cluster.server.startswith(("https://", "http://")):
        raise InvalidError("server", "must begin with https:// or http://")
    if cluster.proxy_url and not cluster.proxy_url.startswith(("https://", "http://")):
        raise InvalidError("proxy-url", "only HTTP and HTTPS proxies are supported")
    found = Credentials(
        cluster.server.rstrip("/"), proxy=cluster.proxy_url or None, impersonation=tuple(_impersonation(user))
    )
    if cluster.server.startswith("http://"):  # kubectl sends no secret in the clear
        return found
    authority = _pem("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    if authority and cluster.insecure_skip_tls_verify:
        raise InvalidError("insecure-skip-tls-verify", "cannot be set together with a certificate-authority")
    found = replace(
        found,
        authorization=_authorization(user),
        authority_pem=authority,
        client_pem=_client_pem(user),
        verify=not cluster.insecure_skip_tls_verify,
        server_name=cluster.tls_server_name or None,
        lifetime_s=_TOKEN_FILE_REREAD_S if user.token_file else math.inf,
    )
    if user.exec is None or found.authorization or found.client_pem:
        return found
    issued = await run_plugin(user.exec, cluster, authority)
    expiry = issued.expiration_timestamp
    return replace(
        found,
        authorization=issued.token and f"Bearer {issued.token}",
        client_pem=f"{issued.client_certificate_data}\n{issued.client_key_data}".strip(),
        lifetime_s=max(1, expiry.timestamp() - time.time()) if expiry else math.inf,
    )


def _authorization(user: UserEntry) -> str:
    """A `tokenFile` that can be read wins over `token`."""
    token = user.token
    if user.token_file:
        try:
            token = Path(user.token_file).read_text().strip() or token
        except (OSError, UnicodeError) as error:
            if not token:
                raise InvalidError("tokenFile", str(error)) from None
    if user.auth_provider and not token:
        token = _id_token(user.auth_provider)
    if not (token.isascii() and token.isprintable()):
        raise InvalidError("token", "must be one line of ASCII")
    if user.username and token:
        raise InvalidError("username", "cannot be set together with a token")
    if user.username:
        return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    return token and f"Bearer {token}"


def _id_token(provider: AuthProvider) -> str:
    """Renewing one means rewriting the kubeconfig, which is left to kubectl."""
    if provider.name != "oidc":
        raise InvalidError("auth-provider", f"{shown(provider.name)} is not supported; use its exec plugin")
    token = provider.config.get("id-token", "")
    try:
        if msgspec.json.decode(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"] > time.time():
            return token
    except (ValueError, LookupError, TypeError):
        pass
    raise InvalidError("auth-provider", "has no current id-token; renew it with kubectl, or use an exec plugin")


def _client_pem(user: UserEntry) -> str:
    certificate = _pem("client-certificate", user.client_certificate, user.client_certificate_data)
    if not certificate:
        return ""
    if not (key := _pem("client-key", user.client_key, user.client_key_data)):
        raise InvalidError("client-key", "required with a client-certificate")
    return f"{certificate}\n{key}"


def _pem(field: str, path: str, data: str) -> str:
    if path and data:
        raise InvalidError(field, f"cannot be set together with {field}-data")
    try:
        content = Path(path).read_bytes() if path else base64.b64decode(data)
    except (OSError, ValueError) as error:
        raise InvalidError(field if path else f"{field}-data", str(error)) from None
    return content.decode("ascii", "ignore")  # Comments between certificates may be in any encoding.


def _impersonation(user: UserEntry) -> Iterator[tuple[str, str]]:
    if user.as_user:
        yield "Impersonate-User", user.as_user
    elif user.as_uid or user.as_groups or user.as_user_extra:
        raise InvalidError("as", "required with as-uid, as-groups or as-user-extra")
    if user.as_uid:
        yield "Impersonate-Uid", user.as_uid
    yield from (("Impersonate-Group", group) for group in user.as_groups)
    for key, values in user.as_user_extra.items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)
