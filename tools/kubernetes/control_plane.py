"""A real Kubernetes control plane on loopback: etcd, kube-apiserver and, if asked for, kube-controller-manager.

kube-scheduler runs inside `with plane.scheduler()`. There is no kubelet.
Pods are created but never run, so a caller ends one by patching its status.
"""

import contextlib
import datetime
import ipaddress
import json
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tools.processes import Process, free_port
from tools.servers import binary

CONTROLLERS = (
    "job,cronjob,garbagecollector,namespace,deployment,replicaset,statefulset,clusterrole-aggregation,"
    "resourceclaim-controller"
)
FEATURE_GATES = "DRAExtendedResource=true,DRAPartitionableDevices=true"
CERTIFICATE_USER = "certified"
"""Signs in with the `.crt` and `.key` of this name in the folder."""
CONTROLLER_USER = "system:kube-controller-manager"
KUBELET_USER = "system:node:node"
"""Reports on the pods of the node named `node`, with no more freedom than a kubelet has."""
WRITE_VERBS = ["create", "update", "patch", "delete", "deletecollection"]


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class ControlPlane:
    """Use it as a context manager.

    `users` maps further user names to their groups; `admin` always exists. The writes of `audited_users` are logged.
    """

    def __init__(
        self,
        folder: Path,
        *,
        controllers: bool = True,
        users: Mapping[str, Sequence[str]] | None = None,
        audited_users: Sequence[str] = (),
    ) -> None:
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate = folder / "apiserver.crt"
        self.audit_log = folder / "audit.log"
        self._controllers = controllers
        self._groups = {"admin": ["system:masters"], CONTROLLER_USER: ["system:masters"], **(users or {})}
        self._groups[KUBELET_USER] = ["system:nodes", "system:masters"]
        self._audited_users = list(audited_users)
        self.tokens = {user: secrets.token_hex(16) for user in self._groups}
        self._children = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in ("apiserver", "front-proxy", CERTIFICATE_USER):
            write_self_signed_pair(self.folder, name)
        # Connections are kept, as a TLS handshake costs more than most requests.
        self._http = urllib3.PoolManager(ca_certs=str(self.certificate), maxsize=16, retries=False, timeout=60)
        self._children.callback(self._http.clear)
        self.kubeconfig = self.kubeconfig_for("admin")
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self._children)
            self.etcd_url = self._start_etcd()
            self.api_server = self._run("kube-apiserver", self._api_server_flags(self.etcd_url))
            self._wait_for_api_server()
            if self._controllers:
                self._start_controllers()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._children.close()

    def restart_api_server(self) -> None:
        self.api_server.kill()
        self.api_server.start()
        self._wait_for_api_server()

    def scheduler(self) -> Process:
        """Use it as a context manager. It binds pods to the Node objects that the caller creates."""
        flags = [f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
        flags.append(f"--feature-gates={FEATURE_GATES}")
        return Process([binary("kube-scheduler"), *flags], self.folder / "kube-scheduler.log")

    def kubeconfig_for(self, user: str, token: str | None = None, token_file: Path | None = None) -> Path:
        """Writes a kubeconfig for one of `users`, or for anyone whose token is given, such as a ServiceAccount."""
        credentials = {"tokenFile": str(token_file)} if token_file else {"token": token or self.tokens[user]}
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def try_kubectl(self, *args: str, stdin: Any = None, user: str = "admin") -> subprocess.CompletedProcess[str]:
        """Runs kubectl whether or not it succeeds. `stdin` is text, a manifest or a list of manifests."""
        if isinstance(stdin, list):
            stdin = {"apiVersion": "v1", "kind": "List", "items": stdin}
        text = json.dumps(stdin) if isinstance(stdin, dict) else stdin or ""
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}"]
        command = [binary("kubectl"), *flags, f"--token={self.tokens[user]}", *args]
        return subprocess.run(command, input=text, capture_output=True, text=True, timeout=180)

    def kubectl(self, *args: str, stdin: Any = None, user: str = "admin") -> str:
        """Returns what kubectl printed; a failure is an AssertionError, which `wait_until` takes as "not yet"."""
        result = self.try_kubectl(*args, stdin=stdin, user=user)
        assert result.returncode == 0, f"kubectl {' '.join(args)}: {result.stderr}"
        return result.stdout

    def request(self, method: str, path: str, body: Any = None, *, user: str = "admin") -> Any:
        """One API call, far cheaper than kubectl. A PATCH is a merge patch, or a JSON patch if `body` is a list."""
        patch_type = "json-patch+json" if isinstance(body, list) else "merge-patch+json"
        headers = {
            "Authorization": f"Bearer {self.tokens[user]}",
            "Content-Type": f"application/{patch_type if method == 'PATCH' else 'json'}",
        }
        data = None if body is None else json.dumps(body).encode()
        try:
            response = self._http.request(method, self.url + path, body=data, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(f"{method} {path}: {error}") from error
        if response.status >= 300:
            raise ApiError(response.status, response.data.decode())
        is_json = response.headers.get("Content-Type", "").startswith("application/json")
        return response.json() if is_json else response.data.decode()

    def audited_writes(self) -> list[dict[str, Any]]:
        """The audit events of `audited_users` so far, oldest first."""
        whole_lines = self.audit_log.read_text().split("\n")[:-1] if self.audit_log.exists() else []
        return [json.loads(line) for line in whole_lines]

    def _run(self, program: str, flags: Mapping[str, Any], env: Mapping[str, str] | None = None) -> Process:
        command = [binary(program), *(f"--{name}={value}" for name, value in flags.items())]
        process = Process(command, self.folder / f"{program}.log", env)
        self._children.callback(process.kill)
        return process

    def _start_etcd(self) -> str:
        client_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        flags = {
            "data-dir": self.folder / "etcd",
            "listen-client-urls": client_url,
            "advertise-client-urls": client_url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
        }
        self._run("etcd", flags, {"ETCD_UNSUPPORTED_ARCH": "arm64"})
        return client_url

    def _api_server_flags(self, etcd_url: str) -> dict[str, Any]:
        key, tokens = self.folder / "apiserver.key", self.folder / "tokens.csv"
        rows = [f'{self.tokens[user]},{user},{user},"{",".join(groups)}"\n' for user, groups in self._groups.items()]
        tokens.write_text("".join(rows))
        return self._audit_flags() | {
            "etcd-servers": etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": self.certificate,
            "tls-private-key-file": key,
            "token-auth-file": tokens,
            "client-ca-file": self.folder / f"{CERTIFICATE_USER}.crt",
            "authorization-mode": "RBAC",
            "feature-gates": FEATURE_GATES,
            "service-account-issuer": self.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "127.1.0.0/24",  # so that even a Service is dialled on loopback
            "enable-admission-plugins": "NodeRestriction",  # as nearly every cluster does
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",  # nothing would untaint a new Node
            # The aggregation layer.
            "requestheader-client-ca-file": self.folder / "front-proxy.crt",
            "requestheader-allowed-names": "front-proxy",
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
            "proxy-client-cert-file": self.folder / "front-proxy.crt",
            "proxy-client-key-file": self.folder / "front-proxy.key",
        }

    def _audit_flags(self) -> dict[str, Any]:
        if not self._audited_users:
            return {}
        rule = {"level": "Metadata", "users": self._audited_users, "verbs": WRITE_VERBS}
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [rule]}
        path = self.folder / "audit-policy.json"
        path.write_text(json.dumps(policy))
        return {"audit-policy-file": path, "audit-log-path": self.audit_log}

    def _wait_for_api_server(self) -> None:
        def is_ready() -> bool:
            with contextlib.suppress(OSError, ApiError):
                return bool(self.request("GET", "/readyz") and self.request("GET", "/api/v1/namespaces/default"))
            return False

        self.api_server.wait_until(is_ready, "the API server", timeout_s=240)

    def _start_controllers(self) -> None:
        flags = {
            "kubeconfig": self.kubeconfig_for(CONTROLLER_USER),
            "secure-port": 0,
            "leader-elect": "false",
            "controllers": CONTROLLERS,
            "kube-api-qps": 500,
            "kube-api-burst": 1000,
        }
        self._run("kube-controller-manager", flags)


def write_self_signed_pair(folder: Path, name: str) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    yesterday = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
    addresses = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(yesterday)
        .not_valid_after(yesterday + datetime.timedelta(days=30))
        .add_extension(x509.SubjectAlternativeName(addresses), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
