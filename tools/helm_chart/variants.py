"""The options for which the installation is made: markers where values go, and one variant for each switch.

A setting that the objects depend on needs a row in `_SETTINGS`, or a switch. Everything else follows by itself.
"""

import copy
import json
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import msgspec

from tidegate.adapters.kubernetes.install import pod_template
from tidegate.adapters.kubernetes.install.options import Options, choose
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.model.config.process_settings import VisibilityServer
from tools.helm_chart.template_text import BASE, Switch

NAMESPACE = "marked-namespace"
CERT_MANAGER = Switch("$.Values.certManager.enabled")
MONITORING = Switch("$.Values.monitoring.enabled")
OPENSHIFT = Switch('($.Capabilities.APIVersions.Has "security.openshift.io/v1")')


class _Setting(NamedTuple):
    variable: str
    path: str
    marker: str | int


_SETTINGS = [
    _Setting("$probesAddress", "health.healthProbeBindAddress", ":51001"),
    _Setting("$livenessPath", "health.livenessEndpointName", "marked-liveness"),
    _Setting("$readinessPath", "health.readinessEndpointName", "marked-readiness"),
    _Setting("$metricsAddress", "metrics.bindAddress", ":51002"),
    _Setting("$webhookHost", "webhook.host", "marked-host"),
    _Setting("$webhookPort", "webhook.port", 51003),
    _Setting("$certDir", "webhook.certDir", "/marked-cert-dir"),
    _Setting("$ownsCertificate", "internalCertManagement.enable", True),
    _Setting("$webhookService", "internalCertManagement.webhookServiceName", "marked-service"),
    _Setting("$webhookSecret", "internalCertManagement.webhookSecretName", "marked-secret"),
    _Setting("$visibilityPort", "visibilityServer.bindPort", 51004),
    _Setting("$frameworks", "integrations.frameworks", ""),
    _Setting("$externalFrameworks", "integrations.externalFrameworks", ""),
    _Setting("$jobKinds", "tidegate.kubernetes.jobKinds", ""),
]
_CONFIG_TEXT = "marked-config"
_LOOPBACK = "localhost:51002"
_JOB_KIND = {
    "apiVersion": "marked.group/v1",
    "kind": "Described",
    "plural": "marked-plural",
    "podSets": [{"template": "spec"}],
    "active": "a",
    "ready": "r",
}

MARKERS = {
    NAMESPACE: "$.Release.Namespace",
    "marked-image": "$image",
    "marked-redis-image": "($.Values.redis.image | default $image)",
    "marked-redis-secret": "$.Values.redis.existingSecret",
    _CONFIG_TEXT: "$configText",
    pod_template.digest(_CONFIG_TEXT): '(sha256sum $configText | trunc 16 | print "sha256-")',
    # In quotes, they stand inside JSON.
    '":51001"': "(toJson $probesAddress)",
    '":51002"': "(toJson $metricsAddress)",
    f'"{_LOOPBACK}"': "(toJson $metricsAddress)",
    '"marked-host"': "(toJson $webhookHost)",
    "51001": '(splitList ":" $probesAddress | last | int)',
    "51002": '(splitList ":" $metricsAddress | last | int)',
    "51003": "(int $webhookPort)",
    "51004": "(int $visibilityPort)",
    "marked-liveness": '(regexReplaceAll "^/+" $livenessPath "")',
    "marked-readiness": '(regexReplaceAll "^/+" $readinessPath "")',
    "/marked-cert-dir": "$certDir",
    "marked-service": "$webhookService",
    "marked-secret": "$webhookSecret",
    "marked.group": '(splitList "/" $each.apiVersion | first)',
    "marked-plural": "$each.plural",
    "marked.external": '(splitn "." 3 $each)._2',
    "markedkind": '(splitList "." $each | first | lower)',
}


def declarations() -> Iterator[str]:
    """Each setting as a variable of the template, with the default that `tidegate manifests` has."""
    config = msgspec.structs.replace(choose().config, visibility_server=VisibilityServer())
    defaults = msgspec.to_builtins(msgspec.structs.replace(config, integrations=type(config.integrations)()))
    for variable, path, _ in _SETTINGS:
        keys = path.split(".")
        default = reduce(lambda section, key: section[key], keys, defaults)
        is_list = isinstance(default, list | tuple)
        literal = f"({' '.join(['list', *map(json.dumps, default)])})" if is_list else json.dumps(default)
        yield f"{{{{- {variable} := dig {' '.join(map(json.dumps, keys))} {literal} $config }}}}"


def variants() -> dict[Switch, Options]:
    """The base has no kind of job, so that each kind's own variant shows all the rights that it needs."""
    base, other_certificate = _options(), _options(("internalCertManagement.enable", False))
    return {
        BASE: base,
        Switch("$.Values.redis.sentinel"): base._replace(redis_sentinel=True),
        Switch("$.Values.redis.existingSecret"): base._replace(redis_secret="marked-redis-secret"),
        Switch("$hidesMetrics"): _options(("metrics.bindAddress", _LOOPBACK)),
        Switch("(not $ownsCertificate)"): other_certificate,
        CERT_MANAGER: other_certificate,
        MONITORING: base,
        OPENSHIFT: base,
        **{
            Switch(f'(has "{each}" $frameworks)'): _options(("integrations.frameworks", [each]))
            for each in INTEGRATIONS
        },
        Switch("$jobKinds", is_list=True): _options(("tidegate.kubernetes.jobKinds", [_JOB_KIND])),
        Switch("$externalFrameworks", is_list=True): _options(
            ("integrations.externalFrameworks", ["MarkedKind.v1.marked.external"])
        ),
    }


def _options(*changes: tuple[str, Any]) -> Options:
    data: dict[str, Any] = {"namespace": NAMESPACE}
    for path, value in (*((each.path, each.marker or []) for each in _SETTINGS), *changes):
        *sections, key = path.split(".")
        reduce(lambda parent, name: parent.setdefault(name, {}), sections, data)[key] = copy.deepcopy(value)
    return Options(parse_configuration(data), _CONFIG_TEXT, "marked-image", "", redis_image="marked-redis-image")
