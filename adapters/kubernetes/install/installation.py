"""The whole installation, in the order in which it must be applied."""

from pathlib import Path

from tidegate.adapters.kubernetes.install import deployments, names, rbac
from tidegate.adapters.kubernetes.install.crds.definitions import crds
from tidegate.adapters.kubernetes.install.options import Options
from tidegate.adapters.kubernetes.install.redis_server import redis_objects
from tidegate.adapters.kubernetes.install.visibility import visibility_objects
from tidegate.adapters.kubernetes.kinds.registry import enabled_integrations
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET
from tidegate.adapters.kubernetes.webhook.configurations import Registration
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.yaml_output import as_yaml

_HEADER = "# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.\n"


def installation(options: Options) -> list[Json]:
    return [obj for part in parts_of(options).values() for obj in part]


def kustomize_base(options: Options) -> dict[str, str]:
    """The same objects as files, by name."""
    parts = parts_of(options)
    kustomization = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": list(parts)}
    return {name: _HEADER + as_yaml(part) for name, part in (parts | {"kustomization.yaml": [kustomization]}).items()}


def write_kustomize_base(options: Options, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in kustomize_base(options).items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise TidegateError(f"cannot write {error.filename}: {error.strerror}") from None


def parts_of(options: Options) -> dict[str, list[Json]]:
    """The objects, by the file of the kustomize base that holds them. The Helm chart is made from these too."""
    config = options.config
    endpoint = Endpoint.of(config)
    registration = Registration(config, endpoint, rbac.adapter_user(config.namespace), enabled_integrations(config))
    parts = {
        "namespace.yaml": [_namespace(config.namespace)],
        "crds.yaml": crds(endpoint),
        "rbac.yaml": [*rbac.adapter_rbac(config), *rbac.metrics_rbac(config.namespace)],
        "batch-roles.yaml": rbac.batch_roles(),
        "configuration.yaml": _configuration(options),
        "redis.yaml": redis_objects(options),
        "admitter.yaml": deployments.admitter_objects(options),
        "adapter.yaml": deployments.adapter_objects(options),
        "dashboard.yaml": deployments.dashboard_objects(options),
        "visibility.yaml": visibility_objects(options),
        "webhooks.yaml": [registration.mutating(), registration.validating()],
    }
    return {name: part for name, part in parts.items() if part}


def _namespace(name: str) -> Json:
    return manifest("v1", "Namespace", name, "", "namespace")


def _configuration(options: Options) -> list[Json]:
    """The Secrets are empty, and the adapter fills them. As they exist, it needs no right to create Secrets."""
    namespace, management = options.config.namespace, options.config.internal_cert_management
    secrets = [names.CREDENTIALS, SIGNING_KEY_SECRET, *([management.webhook_secret_name] if management.enable else [])]
    data = {names.CONFIG_FILE: options.config_yaml}
    return [
        manifest("v1", "ConfigMap", names.CONFIG_MAP, namespace, "configuration", data=data),
        *(manifest("v1", "Secret", name, namespace, "configuration", type="Opaque") for name in secrets),
    ]
