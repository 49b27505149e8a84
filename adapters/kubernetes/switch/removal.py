"""Takes Tidegate off a cluster, and leaves whatever Kueue or anyone else there uses."""

import contextlib
from dataclasses import dataclass, field
from functools import partial

from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.kinds.pods.pod import MANAGED
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.resources import NAMESPACES, PODS, SECRETS, WORKLOADS, Json, Resource, dig
from tidegate.adapters.kubernetes.switch import handover
from tidegate.adapters.kubernetes.switch.administrator import (
    OUR_LABEL,
    OURS,
    Administrator,
    SwitchError,
    for_all,
    is_ours,
    named,
)
from tidegate.adapters.kubernetes.switch.installations import (
    CLUSTER_ROLES,
    Tidegate,
    find_kueue,
    find_tidegate,
    refuse_an_outside_adapter,
)
from tidegate.adapters.kubernetes.switch.shared_objects import API_SERVICES, SharedObjects, is_shared
from tidegate.adapters.kubernetes.webhook.configurations import MUTATING, VALIDATING
from tidegate.adapters.kubernetes.webhook.conversion import crd_name
from tidegate.adapters.kubernetes.webhook.registrar import CRDS
from tidegate.engine.model.basics import labels

_RBAC = "rbac.authorization.k8s.io/v1"
_ROLE_BINDINGS = Resource(_RBAC, "RoleBinding", "rolebindings")
_CLUSTER_ROLE_BINDINGS = Resource(_RBAC, "ClusterRoleBinding", "clusterrolebindings", False)
_SERVICES = Resource("v1", "Service", "services")
# What Kubernetes puts in a namespace by itself.
_AUTOMATIC_KINDS = ("Event", "Endpoints")
_AUTOMATIC_OBJECTS = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}


@dataclass
class Removal:
    """Made by `plan_removal`, which changes nothing."""

    admin: Administrator
    is_alone: bool
    """There is no sign of a Kueue."""
    tidegate: Tidegate
    doomed: list[Json] = field(default_factory=list)
    """In the order of their deletion."""
    kept: list[str] = field(default_factory=list)

    async def go(self) -> None:
        admin, tidegate = self.admin, self.tidegate
        admin.say("Stopping Tidegate")
        await tidegate.adapter.stop()
        await SharedObjects(admin, tidegate.namespace, ours=True).remove(MUTATING, VALIDATING, API_SERVICES)
        admin.say("Removing its finalizers and notes")
        await admin.wait(self._let_go)
        admin.say("Deleting its objects")
        for obj in self.doomed:
            await admin.delete(obj)
        admin.say("Tidegate has been removed")

    async def _let_go(self) -> str:
        """Kueue's finalizers have the same names as ours, and stay where there is a Kueue to honour them."""
        admin, settings, namespace = self.admin, self.tidegate.settings, self.tidegate.namespace
        config = (settings.options(namespace) if settings else choose(namespace)).config
        await handover.remove_notes(admin, config, WORKLOADS)  # A later installation then adopts the jobs as Kueue's.
        if self.is_alone:
            has_crds = await admin.api.get(CRDS, "", crd_name(WORKLOADS.kind))
            for resource in (PODS, *(await admin.served(labels.API_VERSION) if has_crds else ())):
                finalizer = MANAGED if resource == PODS else labels.RESOURCE_IN_USE
                objects = await admin.all_of(resource, metadata_only=True)
                await for_all(admin.edit(each, partial(handover.without_finalizer, finalizer)) for each in objects)
        return ""


async def plan_removal(admin: Administrator, namespace: str | None, *, deletes_queues: bool) -> Removal:
    await admin.require_all_rights()
    kueue, tidegate = await find_kueue(admin), await find_tidegate(admin, namespace)
    if kueue and not await kueue.manager.is_on():
        raise SwitchError(
            f"Kueue is stopped in the namespace {kueue.namespace}, and needs the CRDs that Tidegate now has. Run "
            "`tidegate switch to-kueue` first, or delete that namespace to be rid of both"
        )
    if kueue and (deletes_queues or await tidegate.adapter.is_on()):
        problem = (
            "the queues are Kueue's" if deletes_queues else "both run: finish with `tidegate switch to-kueue` first"
        )
        raise SwitchError(f"Kueue runs in the namespace {kueue.namespace}, so {problem}")
    await refuse_an_outside_adapter(admin, tidegate)
    workloads = await admin.api.get(CRDS, "", crd_name(WORKLOADS.kind))
    removal = Removal(admin, not kueue and (workloads is None or is_ours(workloads)), tidegate)
    await _add_cluster_objects(removal, deletes_queues)
    await _add_namespace(removal)
    # Last, because it tells a second run where the installation is.
    removal.doomed += await admin.all_of(_CLUSTER_ROLE_BINDINGS, selector=OURS)
    return removal


async def _add_cluster_objects(removal: Removal, deletes_queues: bool) -> None:
    admin, namespace = removal.admin, removal.tidegate.namespace
    for resource in (MUTATING, VALIDATING, API_SERVICES, CLUSTER_ROLES):
        found = await admin.all_of(resource, selector=OURS)
        removal.doomed += (
            each for each in found if removal.is_alone or resource != CLUSTER_ROLES or not is_shared(each)
        )
    for binding in await admin.all_of(_ROLE_BINDINGS, "kube-system", OURS):
        if all(each.get("namespace") == namespace for each in binding.get("subjects", ())):
            removal.doomed.append(binding)
    crds = await admin.all_of(CRDS, selector=OURS, metadata_only=True)
    if not removal.is_alone:
        removal.kept.append("Kueue's CRDs, roles, queues, Workloads and finalizers")
    elif deletes_queues:
        removal.doomed += crds
    elif crds:
        removal.kept.append("the CRDs, with every queue and Workload. --delete-queues deletes those too")


async def _add_namespace(removal: Removal) -> None:
    """The namespace itself goes only if nothing else lives there."""
    admin, name = removal.admin, removal.tidegate.namespace
    if (namespace := await admin.api.get(NAMESPACES, "", name)) is None:
        return
    groups = (await admin.api.request("GET", "/apis"))["groups"]
    objects: list[Json] = []
    for version in ("v1", *(each["preferredVersion"]["groupVersion"] for each in groups)):
        with contextlib.suppress(ApiError):  # An aggregated API may be down.
            for resource in await admin.served(version):
                if resource.namespaced and resource.kind not in _AUTOMATIC_KINDS:
                    objects += await admin.all_of(resource, name, metadata_only=True)
    roots = [each for each in objects if not each["metadata"].get("ownerReferences")]
    releases = {dig(each, "metadata", "annotations", "meta.helm.sh/release-name") for each in roots if is_ours(each)}
    ours = [each for each in roots if is_ours(each) or _is_record_of(releases, each)]
    # This one has Kueue's name and labels, for its ServiceMonitor, and only its selector tells whose it is.
    metrics = await admin.api.get(_SERVICES, name, names.KUEUE_METRICS_SERVICE)
    if metrics and dig(metrics, "spec", "selector", OUR_LABEL) == "tidegate":
        ours += (each for each in roots if each["metadata"]["uid"] == metrics["metadata"]["uid"])
    removal.doomed += sorted(ours, key=lambda each: each["kind"] == "ConfigMap")  # A second run reads the settings.
    others = [
        each
        for each in roots
        if each not in ours and (each["kind"], each["metadata"]["name"]) not in _AUTOMATIC_OBJECTS
    ]
    if others:
        removal.kept.append(f"the namespace {name}, which also holds {', '.join(map(named, others[:5]))}")
    elif is_ours(namespace) and name != "default":
        removal.doomed.append(namespace)


def _is_record_of(releases: set[str | None], obj: Json) -> bool:
    """With Helm's record left, `helm uninstall` would later delete objects that are Kueue's by then."""
    own = obj["metadata"].get("labels", {})
    return obj["kind"] == SECRETS.kind and own.get("owner") == "helm" and own.get("name", "") in releases
