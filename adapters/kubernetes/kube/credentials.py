"""Finds the cluster and the credentials for it as kubectl does: a kubeconfig, else the pod's ServiceAccount.

kubernetes-asyncio reads the kubeconfig, exec plugins included. Importing it costs 40 MiB for good, so it runs in a
short-lived child: this module, as a program.
"""

import asyncio
import os
import ssl
import sys
import tempfile
from pathlib import Path

import msgspec

from tidegate.engine.errors import TidegateError

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class CredentialsError(TidegateError):
    """There is no usable kubeconfig or ServiceAccount."""


class Credentials(msgspec.Struct, frozen=True):
    server: str
    authorization: str = ""
    authority_pem: str = ""
    client_pem: str = ""
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = None
    namespace: str | None = None  # The pod's own, when running in one.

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


async def load_credentials(kubeconfig: str | None = None, context: str | None = None) -> Credentials:
    paths = kubeconfig or os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
    if any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep)):
        return await _ask_child(paths, context or "")
    if not kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ:
        return _from_service_account()
    raise CredentialsError(f"no cluster found: {paths} does not exist. Pass --kubeconfig or set KUBECONFIG.")


def _from_service_account() -> Credentials:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        token, authority, namespace = (
            (_SERVICE_ACCOUNT / name).read_text() for name in ("token", "ca.crt", "namespace")
        )
    except OSError as error:
        raise CredentialsError(f"cannot read the pod's ServiceAccount: {error}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Credentials(server, f"Bearer {token.strip()}", authority, namespace=namespace.strip())


async def _ask_child(paths: str, context: str) -> Credentials:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, paths, context, stdout=pipe, stderr=pipe
    )
    output, errors = await child.communicate()
    if child.returncode:
        raise CredentialsError(f"cannot use the kubeconfig {paths}: {errors.decode(errors='replace').strip()}")
    return msgspec.json.decode(output, type=Credentials)


async def _read_kubeconfig(paths: str, context: str) -> Credentials:
    from kubernetes_asyncio import client, config

    found = client.Configuration()
    await config.load_kube_config(paths, context or None, found, persist_config=False)
    return Credentials(
        server=found.host or "",
        authorization=found.api_key.get("BearerToken", "").strip(),
        authority_pem=Path(found.ssl_ca_cert).read_text() if found.ssl_ca_cert else "",
        client_pem="\n".join(Path(path).read_text() for path in (found.cert_file, found.key_file) if path),
        verify=found.verify_ssl,
        server_name=found.tls_server_name,
        proxy=found.proxy,
    )


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(_read_kubeconfig(*sys.argv[1:]))))
    except Exception as error:  # The library raises many kinds, and all mean the same to the user.
        sys.exit(str(error) or type(error).__name__)
