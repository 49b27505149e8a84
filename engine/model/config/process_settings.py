"""The sections of Kueue's Configuration that are about its process and its connections, not about admission."""

import ipaddress
from typing import Annotated, Any

from msgspec import Meta

from tidegate.engine.model.basics.base import Count, Int32, Positive
from tidegate.engine.model.basics.duration import Duration
from tidegate.engine.model.basics.names import Label, Name
from tidegate.engine.model.config.settings import Section

_PORT = r"(?:[0-9]{1,4}|[0-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_ADDRESS_RULE = {"rule": "HOST:PORT, :PORT for every interface, or 0 for none"}

Address = Annotated[str, Meta(pattern=rf"^(?:0?|(?:\[[^\]]+\]|[^:/\s]*):{_PORT})\Z", extra=_ADDRESS_RULE)]
Port = Annotated[int, Meta(ge=1, le=65535)]


def host_and_port(address: str | None) -> tuple[str, int] | None:
    """Where to listen, or None for nowhere. An empty host means every interface, over IPv4 and IPv6."""
    if address is None or address in ("", "0"):
        return None
    host, _, port = address.rpartition(":")
    return listening_host(host.strip("[]")), int(port)


def listening_host(host: str) -> str:
    """To Kueue, the wildcard of either family means both."""
    return "" if host in ("0.0.0.0", "::") else host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Health(Section, frozen=True, kw_only=True):
    health_probe_bind_address: Address | None = None
    readiness_endpoint_name: str = "/readyz"
    liveness_endpoint_name: str = "/healthz"


class WebhookSettings(Section, frozen=True, kw_only=True):
    port: Port | None = None
    host: str = ""
    cert_dir: str = "/tmp/k8s-webhook-server/serving-certs"


class InternalCertManagement(Section, frozen=True, kw_only=True):
    enable: bool = True
    webhook_service_name: Label = "tidegate-webhook-service"
    webhook_secret_name: Name = "tidegate-webhook-server-cert"


class LeaderElection(Section, frozen=True, kw_only=True):
    leader_elect: bool = True
    resource_name: str = "c1f6bfd2.kueue.x-k8s.io"
    resource_lock: str = "leases"
    resource_namespace: str = ""
    lease_duration: Duration = "15s"
    renew_deadline: Duration = "10s"
    retry_period: Duration = "2s"


class ClientConnection(Section, frozen=True, kw_only=True):
    qps: float = 300.0  # negative for no limit
    burst: Int32 = 500


class Controller(Section, frozen=True, kw_only=True):
    group_kind_concurrency: dict[str, Count] = {}
    cache_sync_timeout: Duration | int | None = None


class Tls(Section, frozen=True, kw_only=True):
    min_version: str = ""
    cipher_suites: tuple[str, ...] = ()
    curve_preferences: tuple[int, ...] = ()


class VisibilityServer(Section, frozen=True, kw_only=True):
    bind_address: str = ""
    bind_port: Port = 8082


class ExternalFramework(Section, frozen=True, kw_only=True):
    name: str


class AccessProvider(Section, frozen=True, kw_only=True):
    name: str
    exec_config: dict[str, Any] = {}


class ClusterProfile(Section, frozen=True, kw_only=True):
    access_providers: tuple[AccessProvider, ...] = ()
    credentials_providers: tuple[AccessProvider, ...] = ()


class IncrementalDispatcher(Section, frozen=True, kw_only=True):
    step_size: Positive = 3


class MultiKueue(Section, frozen=True, kw_only=True):
    gc_interval: Duration = "1m"
    origin: str = "multikueue"
    worker_lost_timeout: Duration = "15m"
    dispatcher_name: str = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once"
    external_frameworks: tuple[ExternalFramework, ...] = ()
    cluster_profile: ClusterProfile = ClusterProfile()
    incremental_dispatcher_config: IncrementalDispatcher = IncrementalDispatcher()
