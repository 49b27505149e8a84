"""The choices that an installation offers, and the configuration that follows from them."""

from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec

from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS, check_frameworks
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import check_label, check_subdomain
from tidegate.engine.model.config.configuration import Configuration, parse_configuration
from tidegate.engine.model.config.process_settings import host_and_port
from tidegate.engine.model.files import FileError, load_configuration, read_documents
from tidegate.engine.model.yaml_output import as_yaml

# Like Kueue's stock installation, and unlike a bare Configuration, it turns on nearly every kind of job.
_STOCK_CONFIGURATION = {
    "apiVersion": Configuration().api_version,
    "kind": "Configuration",
    "integrations": {"frameworks": [name for name, each in INTEGRATIONS.items() if each.is_stock]},
}
# An empty host is every address, so that the pods answer in an IPv4 cluster and in an IPv6 one.
_ADDRESSES: Json = {
    "health": {"healthProbeBindAddress": ":8081"},
    "metrics": {"bindAddress": ":8443"},
    "webhook": {"host": "", "port": 9443},
}


class Options(NamedTuple):
    config: Configuration
    config_yaml: str
    image: str
    redis_secret: str  # empty for the Redis that comes with the installation
    redis_sentinel: bool = False
    redis_image: str = ""  # empty for Tidegate's, which has Redis's programs too

    @property
    def defaults_json(self) -> str:
        """What the pods take where the ConfigMap is silent: the values that the other manifests were made for."""
        config = self.config
        addresses = {
            "health": {"healthProbeBindAddress": config.health.health_probe_bind_address},
            "metrics": {"bindAddress": config.metrics.bind_address},
            "webhook": {"host": config.webhook.host, "port": config.webhook.port},
        }
        return msgspec.json.encode({"namespace": config.namespace} | addresses).decode()


def choose(
    namespace: str | None = None,
    config_path: Path | None = None,
    image: str | None = None,
    redis_secret: str = "",
    *,
    redis_sentinel: bool = False,
    redis_image: str = "",
) -> Options:
    defaults = dict(_ADDRESSES)
    if namespace:
        check_label(namespace, "--namespace")
        defaults["namespace"] = namespace
    if redis_secret:
        check_subdomain(redis_secret, "--redis-secret")
        if redis_sentinel or redis_image:
            raise InvalidError("--redis-secret", "installs no Redis, so leave out --redis-sentinel and --redis-image")
    if config_path is None:
        config, data = parse_configuration(defaults | _STOCK_CONFIGURATION), _STOCK_CONFIGURATION
    else:
        config, data = load_configuration(config_path, defaults), read_documents([config_path])[0].data
        check_frameworks(config, str(config_path))
        try:
            _check_fits(config, namespace)
        except InvalidError as error:
            raise FileError(str(config_path), error.field, error.problem) from None
    image = image or f"tidegate:{version('tidegate')}"
    return Options(config, as_yaml([data]), image, redis_secret, redis_sentinel, redis_image)


def _check_fits(config: Configuration, namespace: str | None) -> None:
    if namespace and config.namespace != namespace:
        raise InvalidError("namespace", f"is {config.namespace}, but --namespace is {namespace}")
    probes = host_and_port(config.health.health_probe_bind_address)
    if probes is None or probes[0]:
        raise InvalidError("health.healthProbeBindAddress", "must be of the form :PORT, for the kubelet to reach it")
    metrics = host_and_port(config.metrics.bind_address)
    if metrics and metrics[1] == probes[1]:
        raise InvalidError("metrics.bindAddress", "needs a port of its own, apart from the probes")
