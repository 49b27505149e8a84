"""Finds Kueue and Tidegate in a cluster, under whatever names and in whatever namespace they were installed.

The search starts from role bindings. A tenant can make a Deployment that looks like either, but cannot give it rights.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.options import Options, choose
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, Json, Resource, dig, key_of
from tidegate.adapters.kubernetes.switch.administrator import Administrator, SwitchError, is_ours
from tidegate.adapters.kubernetes.switch.deployments import Deployment
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING, VALIDATING, WEBHOOK_CONFIGURATION
from tidegate.engine.model.basics.labels import GROUP, NAMESPACE_NAME
from tidegate.engine.model.config.configuration import DEFAULT_NAMESPACE
from tidegate.engine.model.files import FileError, parse_documents
from tidegate.engine.model.yaml_output import as_yaml

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
CLUSTER_ROLES = Resource("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", False)
_BINDINGS = Resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", False)

# These describe Kueue's own process, and its certificates are for its own Service.
_ABOUT_KUEUES_PROCESS = (
    "namespace",
    "internalCertManagement",
    "webhook",
    "health",
    "leaderElection",
    "controller",
    "pprofBindAddress",
    "visibilityServer",
)


@dataclass
class Settings:
    """A Configuration as plain data."""

    data: Json
    source: str

    @classmethod
    def held_by(cls, config_map: Json | None) -> "Settings | None":
        if not (config_map and (text := dig(config_map, "data", names.CONFIG_FILE))):
            return None
        source = f"the ConfigMap {key_of(config_map)}"
        return next((cls(each.data, source) for each in parse_documents(text.encode(), source)), None)

    def options(self, namespace: str, image: str | None = None) -> Options:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, names.CONFIG_FILE)
            path.write_text(as_yaml([self.data]), encoding="utf-8")
            try:
                return choose(namespace, path, image)
            except FileError as error:
                raise FileError(self.source, error.field, error.problem) from None


@dataclass
class Kueue:
    manager: Deployment
    obj: Json
    settings: Settings

    @property
    def namespace(self) -> str:
        return self.manager.namespace

    def settings_for_tidegate(self) -> Settings:
        data = {key: value for key, value in self.settings.data.items() if key not in _ABOUT_KUEUES_PROCESS}
        others = {"key": NAMESPACE_NAME, "operator": "NotIn", "values": ["kube-system", self.namespace]}
        data["managedJobsNamespaceSelector"] = data.get("managedJobsNamespaceSelector") or {
            "matchExpressions": [others]
        }
        if gates := self._gates_among_its_arguments():
            data["featureGates"] = (data.get("featureGates") or {}) | gates
        return Settings(data, self.settings.source)

    def _gates_among_its_arguments(self) -> dict[str, bool]:
        containers = self.obj["spec"]["template"]["spec"]["containers"]
        arguments = " ".join(word for each in containers for word in each.get("args", ()))
        given = ",".join(re.findall(r"--feature-gates[= ](\S+)", arguments))
        return {name: value == "true" for name, value in re.findall(r"(\w+)=(true|false)", given)}


class Tidegate:
    """It need not be installed yet."""

    def __init__(self, admin: Administrator, namespace: str, settings: Settings | None) -> None:
        self.namespace = namespace
        self.settings = settings
        self.adapter = Deployment(admin, namespace, names.ADAPTER)
        self.admitter = Deployment(admin, namespace, names.ADMITTER)
        self.visibility = Deployment(admin, namespace, names.VISIBILITY)


async def find_kueue(admin: Administrator) -> Kueue | None:
    roles = {each["metadata"]["name"] for each in await admin.all_of(CLUSTER_ROLES) if _is_a_managers(each)}
    accounts = {
        (subject["namespace"], subject["name"])
        for binding in await admin.all_of(_BINDINGS)
        if binding["roleRef"]["name"] in roles
        for subject in binding.get("subjects", ())
        if subject["kind"] == "ServiceAccount"
    }
    found = [
        Kueue(Deployment(admin, namespace, obj["metadata"]["name"]), obj, settings)
        for namespace, account in sorted(accounts)
        for obj in await admin.all_of(DEPLOYMENTS, namespace)
        if obj["spec"]["template"]["spec"].get("serviceAccountName") == account
        and (settings := await _mounted_settings(admin, obj))
    ]
    if len(found) > 1:
        raise SwitchError(f"there is more than one Kueue: {' and '.join(key_of(each.obj) for each in found)}")
    return found[0] if found else None


async def find_tidegate(admin: Administrator, asked_namespace: str | None) -> Tidegate:
    binding = await admin.api.get(_BINDINGS, "", names.ADAPTER)
    namespace = binding["subjects"][0]["namespace"] if binding else asked_namespace or DEFAULT_NAMESPACE
    if asked_namespace not in (None, namespace):
        raise SwitchError(f"Tidegate is installed in the namespace {namespace}, not in {asked_namespace}")
    return Tidegate(admin, namespace, Settings.held_by(await admin.api.get(CONFIG_MAPS, namespace, names.CONFIG_MAP)))


async def refuse_an_outside_adapter(admin: Administrator, tidegate: Tidegate) -> None:
    hooks = dig(await admin.api.get(MUTATING, "", WEBHOOK_CONFIGURATION), "webhooks", default=())
    if any("url" in each["clientConfig"] for each in hooks) and not await tidegate.adapter.read():
        raise SwitchError(
            "an adapter outside the cluster has registered here. Stop it, and run `kubectl delete "
            f"{MUTATING.plural},{VALIDATING.plural} {WEBHOOK_CONFIGURATION}` first"
        )


def _is_a_managers(role: Json) -> bool:
    return not is_ours(role) and any(
        GROUP in rule.get("apiGroups", ())
        and "clusterqueues/status" in rule.get("resources", ())
        and "update" in rule["verbs"]
        for rule in role.get("rules") or ()
    )


async def _mounted_settings(admin: Administrator, deployment: Json) -> Settings | None:
    for volume in deployment["spec"]["template"]["spec"].get("volumes", ()):
        name = dig(volume, "configMap", "name")
        config_map = await admin.api.get(CONFIG_MAPS, deployment["metadata"]["namespace"], name) if name else None
        if settings := Settings.held_by(config_map):
            return settings
    return None
