"""Merges kubeconfig files and picks a cluster and a user from them, by kubectl's rules."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.yaml_input import load_all


class CredentialsError(TidegateError):
    """There is no usable kubeconfig or ServiceAccount."""


class _Extension(msgspec.Struct):
    name: str
    extension: Any = None


class ClusterEntry(msgspec.Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: list[_Extension] = []


class _Variable(msgspec.Struct):
    name: str
    value: str = ""


class Plugin(msgspec.Struct, rename="camel"):
    command: str = ""
    api_version: str = ""
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""


class AuthProvider(msgspec.Struct):
    name: str = ""
    config: dict[str, str] = {}


class UserEntry(msgspec.Struct, rename="kebab"):
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Plugin | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _ContextEntry(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(msgspec.Struct):
    """An item of `clusters`, `users` or `contexts`."""

    name: str = ""
    cluster: ClusterEntry = msgspec.field(default_factory=ClusterEntry)
    user: UserEntry = msgspec.field(default_factory=UserEntry)
    context: _ContextEntry = msgspec.field(default_factory=_ContextEntry)


class _File(msgspec.Struct, rename="kebab"):
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: list[_Named] = []
    users: list[_Named] = []
    contexts: list[_Named] = []


class Choice(NamedTuple):
    context: str
    cluster: ClusterEntry
    user: UserEntry
    namespace: str


def kubeconfig_paths(given: str | None) -> list[Path]:
    """A file that is given must exist. Those in KUBECONFIG need not."""
    if given and not Path(given).expanduser().exists():
        raise CredentialsError(f"the kubeconfig {given} does not exist")
    listed = [given] if given else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [Path(each).expanduser().absolute() for each in listed if each]


def choose(paths: Sequence[Path], context: str | None) -> Choice | None:
    """The first file to set `current-context`, or to define a name, wins. None if no context is set."""
    files = [_read(path) for path in paths if path.exists()]
    context = context or next((file.current_context for file in files if file.current_context), "")
    if not context:
        return None

    def find(kind: str, name: str) -> _Named:
        named: list[_Named] = [each for file in files for each in getattr(file, f"{kind}s") if each.name == name]
        if not named:
            raise CredentialsError(f"there is no {kind} {shown(name)} in the kubeconfig {listed(paths)}")
        return named[0]

    names = find("context", context).context
    user = find("user", names.user).user if names.user else UserEntry()
    return Choice(context, find("cluster", names.cluster).cluster, user, names.namespace)


def listed(paths: Sequence[Path]) -> str:
    return os.pathsep.join(map(str, paths))


def _read(path: Path) -> _File:
    try:
        document = next(iter(load_all(path.read_bytes())), None)
        file = msgspec.convert(_without_nulls(document or {}), _File)
        for section in ("clusters", "users", "contexts"):
            check_distinct((each.name for each in getattr(file, section)), section + "[{}].name")
    except (OSError, InvalidError, msgspec.ValidationError) as error:
        raise CredentialsError(f"cannot use the kubeconfig {path}: {error}") from None
    _resolve_paths(file, path.parent)
    return file


def _without_nulls(value: Any) -> Any:
    """kubectl writes `null` for an empty list."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _resolve_paths(file: _File, folder: Path) -> None:
    """A path is relative to the file that holds it. A command with no slash is looked up on PATH instead."""

    def resolved(path: str) -> str:
        return path and os.path.normpath(folder / path)

    for cluster in (each.cluster for each in file.clusters):
        cluster.certificate_authority = resolved(cluster.certificate_authority)
    for user in (each.user for each in file.users):
        user.token_file = resolved(user.token_file)
        user.client_certificate = resolved(user.client_certificate)
        user.client_key = resolved(user.client_key)
        if user.exec and os.sep in user.exec.command:
            user.exec.command = resolved(user.exec.command)
