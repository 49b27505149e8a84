"""Runs a kubeconfig's `exec` command, which is how cloud providers hand out short-lived credentials."""

import asyncio
import base64
import os
from datetime import datetime
from subprocess import DEVNULL, PIPE

import msgspec

from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.kube.sign_in.kubeconfig import ClusterEntry, Plugin
from tidegate.engine.model.basics.errors import InvalidError

_VERSIONS = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
_EXTENSION = "client.authentication.k8s.io/exec"
_TIMEOUT_S = 300  # long enough to sign in with a browser


class Issued(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Answer(msgspec.Struct):
    status: Issued


async def run_plugin(plugin: Plugin, cluster: ClusterEntry, authority_pem: str) -> Issued:
    """The command shares our standard error, where it may ask the user to sign in."""
    if plugin.api_version not in _VERSIONS:
        raise InvalidError("exec.apiVersion", f"must be {' or '.join(_VERSIONS)}")
    is_interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not is_interactive:
        raise InvalidError("exec.interactiveMode", "is Always, but standard input is not a terminal")
    spec: Json = {"interactive": is_interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority_pem)
    request = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    env = {**os.environ, **{each.name: each.value for each in plugin.env}, "KUBERNETES_EXEC_INFO": request.decode()}
    try:
        issued = msgspec.json.decode(await _output_of(plugin, env, is_interactive), type=_Answer).status
    except msgspec.DecodeError as error:
        raise InvalidError("exec", f"{plugin.command} did not print an ExecCredential: {error}") from None
    if not (issued.token or (issued.client_certificate_data and issued.client_key_data)):
        raise InvalidError("exec", f"{plugin.command} gave neither a token nor a certificate and its key")
    return issued


async def _output_of(plugin: Plugin, env: dict[str, str], is_interactive: bool) -> bytes:
    try:
        child = await asyncio.create_subprocess_exec(
            plugin.command, *plugin.args, env=env, stdin=None if is_interactive else DEVNULL, stdout=PIPE
        )
    except OSError as error:
        problem = f"cannot run {plugin.command}: {error.strerror}. {plugin.install_hint}"
        raise InvalidError("exec.command", problem.strip()) from None
    try:
        output, _ = await asyncio.wait_for(child.communicate(), _TIMEOUT_S)
    except TimeoutError:
        raise InvalidError("exec", f"{plugin.command} did not end within {_TIMEOUT_S} s") from None
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        raise InvalidError("exec", f"{plugin.command} failed with exit code {child.returncode}")
    return output


def _cluster_info(cluster: ClusterEntry, authority_pem: str) -> Json:
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority_pem.encode()).decode(),
        "proxy-url": cluster.proxy_url,
    }
    config = next((each.extension for each in cluster.extensions if each.name == _EXTENSION), None)
    return {field: value for field, value in info.items() if value} | {"config": config}
