"""The way there and the way back.

In both, the new controller's webhooks are registered before the old one's go, so no job slips in unqueued. Tidegate's
stand guard while neither runs, because Kueue's would then refuse every Pod in the cluster.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.passwords import fill_passwords
from tidegate.adapters.kubernetes.install.rbac import adapter_user
from tidegate.adapters.kubernetes.kinds.registry import enabled_integrations
from tidegate.adapters.kubernetes.kinds.reviewing.job import DEFAULT_QUEUE
from tidegate.adapters.kubernetes.kube.resources import (
    DEPLOYMENTS,
    LOCAL_QUEUES,
    NAMESPACES,
    WORKLOADS,
    Json,
    Resource,
    dig,
)
from tidegate.adapters.kubernetes.switch import check, handover
from tidegate.adapters.kubernetes.switch.administrator import Administrator, SwitchError, for_all, is_ours
from tidegate.adapters.kubernetes.switch.installations import (
    CLUSTER_ROLES,
    CONFIG_MAPS,
    Kueue,
    Settings,
    Tidegate,
    find_kueue,
    find_tidegate,
    refuse_an_outside_adapter,
)
from tidegate.adapters.kubernetes.switch.probe import Probe, probe_namespace
from tidegate.adapters.kubernetes.switch.shared_objects import API_SERVICES, SAVED, SharedObjects, is_shared, is_webhook
from tidegate.adapters.kubernetes.switch.survey import Survey, surveying, take_survey
from tidegate.adapters.kubernetes.webhook.configurations import (
    MUTATING,
    VALIDATING,
    WEBHOOK_CONFIGURATION,
    Registration,
)
from tidegate.adapters.kubernetes.webhook.conversion import CONVERTED_KINDS, crd_name
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.adapters.kubernetes.webhook.registrar import CRDS, Registrar
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.files import read_documents

_AT_REST_S = 5


class Manifests:
    """A file of them. It is read once, as it may be a pipe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        documents = read_documents([path])
        for obj, source in documents:
            if not (obj.get("apiVersion") and obj.get("kind") and dig(obj, "metadata", "name")):
                raise SwitchError(f"{source}: needs apiVersion, kind and metadata.name")
        self.objects = [each.data for each in documents]

    def require(self, resource: Resource, name: str) -> Json:
        if found := [each for each in self.objects if _is(each, resource, name)]:
            return found[0]
        raise SwitchError(f"{self.path} does not hold the {resource.kind} {name}")


class Wishes(NamedTuple):
    """What the user has asked for. Each way reads those that concern it."""

    namespace: str | None = None
    image: str | None = None
    manifests: Manifests | None = None
    """Those of the controller that is to take over."""
    probe_namespace: str | None = None
    accepts_losses: bool = False


class Way(ABC):
    """Call `check`, which changes nothing, and then `go`."""

    before: Survey

    def __init__(self, admin: Administrator, wishes: Wishes, kueue: Kueue, tidegate: Tidegate) -> None:
        self.admin = admin
        self.wishes = wishes
        self.kueue = kueue
        self.tidegate = tidegate
        self.kueues = SharedObjects(admin, kueue.namespace, ours=False)
        self.ours = SharedObjects(admin, tidegate.namespace, ours=True)

    @classmethod
    async def find(cls, admin: Administrator, wishes: Wishes) -> "Way":
        await admin.require_all_rights()
        if (kueue := await find_kueue(admin)) is None:
            raise SwitchError("found no Kueue: no Deployment has both its rights and its configuration")
        tidegate = await find_tidegate(admin, wishes.namespace)
        if tidegate.namespace == kueue.namespace:
            raise SwitchError(f"Tidegate needs a namespace of its own, and {kueue.namespace} is Kueue's")
        crd = await admin.api.get(CRDS, "", crd_name(WORKLOADS.kind))
        if not any(each["name"] == "v1beta2" and each["storage"] for each in dig(crd, "spec", "versions", default=())):
            raise SwitchError("this Kueue does not store its objects as v1beta2: upgrade it first")
        return cls(admin, wishes, kueue, tidegate)

    @abstractmethod
    async def check(self) -> list[check.Finding]: ...

    @abstractmethod
    async def go(self) -> None: ...

    async def _take_stock(self, config: Configuration) -> None:
        self.config = config
        self.before = await take_survey(self.admin, config, trusts_notes=not await self.kueue.manager.is_on())
        self._probe_namespace = self.wishes.probe_namespace or await probe_namespace(self.admin, self.before)
        if not self.before.cluster.manages_namespace(self._probe_namespace):
            raise SwitchError(f"--probe-namespace: {self._probe_namespace} is not a managed namespace")

    async def _prove(self, controller: str, frameworks: tuple[str, ...]) -> None:
        self.admin.say(f"Proving that {controller} admits, in the namespace {self._probe_namespace}")
        await Probe(self.admin, self._probe_namespace, queues_jobs="batch/job" in frameworks).run()
        after = await take_survey(self.admin, self.config)
        were_running = {each.observed.key for each in self.before.jobs if each.is_running}
        for each in after.jobs:
            if each.observed.key in were_running and not each.is_running:
                self.admin.say(f"warning: {each.title} has been stopped. Its Events say why")
        self.admin.say(f"{controller} is in charge. Jobs: {after.summary()}")


class ToTidegate(Way):
    @classmethod
    async def find(cls, admin: Administrator, wishes: Wishes) -> Way:
        if wishes.manifests and (wishes.image or wishes.namespace):
            raise SwitchError("--manifests gives the image and the namespace, so leave out --image and --namespace")
        if manifests := wishes.manifests:
            adapter = manifests.require(DEPLOYMENTS, names.ADAPTER)
            wishes = wishes._replace(namespace=dig(adapter, "metadata", "namespace", default="default"))
            for resource, name in ((CRDS, crd_name(WORKLOADS.kind)), (MUTATING, WEBHOOK_CONFIGURATION)):
                manifests.require(resource, name)
        return await super().find(admin, wishes)

    async def check(self) -> list[check.Finding]:
        manifests, image, tidegate = self.wishes.manifests, self.wishes.image, self.tidegate
        adapter = await tidegate.adapter.read()
        installed = adapter and adapter["spec"]["template"]["spec"]["containers"][0]["image"]
        if installed and image not in (None, installed):  # The stock manifests could undo its user's choices.
            raise SwitchError(
                f"Tidegate is installed already, from {installed}: leave out --image, or give --manifests"
            )
        self._installs = bool(manifests or (image and not installed))
        if not (self._installs or (tidegate.settings and installed)):
            raise SwitchError("Tidegate is not installed yet, so give --image or --manifests")
        given = manifests and Settings.held_by(manifests.require(CONFIG_MAPS, names.CONFIG_MAP))
        options = (given or tidegate.settings or self.kueue.settings_for_tidegate()).options(tidegate.namespace, image)
        self._objects = manifests.objects if manifests else installation(options)
        await self._take_stock(options.config)
        return await check.check_way_there(self.admin, self.kueue, self.before, self.config)

    async def go(self) -> None:
        admin, kueue, tidegate, objects = self.admin, self.kueue, self.tidegate, self._objects
        adapter = [each for each in objects if _is(each, DEPLOYMENTS, names.ADAPTER)]
        shared = ([] if self._installs else await self.ours.saved()) or [each for each in objects if is_shared(each)]

        admin.say(f"Saving Kueue's CRDs, roles and webhooks in the ConfigMap {kueue.namespace}/{SAVED}")
        await self.kueues.save()
        await self.kueues.exempt_from_webhooks(tidegate.namespace)

        admin.say(f"Starting Redis, the admitter and the visibility server in the namespace {tidegate.namespace}")
        if self._installs:
            if not any(_is(each, NAMESPACES, tidegate.namespace) for each in objects):  # As from `helm template`.
                await admin.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": tidegate.namespace}})
            for obj in (each for each in objects if not is_shared(each) and each not in adapter):
                await admin.wait(partial(self._apply, obj))
            await fill_passwords(admin.api, tidegate.namespace)  # The adapter's pods would, but they start last.
        await tidegate.admitter.start()
        await tidegate.visibility.start()

        if await kueue.manager.is_on() or not await tidegate.adapter.is_on():
            await self._take_over(shared)

        admin.say("Starting the adapter")
        if self._installs:
            await admin.apply(*adapter)
        await tidegate.adapter.start()
        await self.ours.drop_saved()
        await self._prove("Tidegate", self.config.integrations.frameworks)

    async def _apply(self, obj: Json) -> str:
        """It may meet a stopped Kueue's webhook, in the moment before the API server has read the exemption."""
        await self.admin.apply(obj)
        return ""

    async def _take_over(self, shared: list[Json]) -> None:
        admin, kueue = self.admin, self.kueue
        await self.tidegate.adapter.stop()
        await handover.mark_log_as_out_of_date(admin, self.tidegate.namespace)
        if await kueue.manager.is_on():
            admin.say("Noting the order of the waiting jobs")
            await self.ours.exempt_from_webhooks(kueue.namespace)
            await handover.hand_to_kueue(admin, self.before)  # What an earlier Tidegate may have left is out of date.
            await handover.note_kueues_order(admin, self.config)
            await self._store_as_v1beta2()

        admin.say("Stopping Kueue. New queued jobs are refused until the adapter is up")
        await self.ours.put_in_place([each for each in shared if is_webhook(each)])
        await self._cover_default_queues()
        await self.ours.let_kueues_pods_pass()
        await self.kueues.remove(MUTATING, VALIDATING)
        await kueue.manager.stop()

        admin.say("Putting Tidegate's CRDs, roles and APIs in place")
        await self.ours.put_in_place([each for each in shared if not is_webhook(each)])
        await self.kueues.remove(API_SERVICES)

    async def _store_as_v1beta2(self) -> None:
        """While Kueue can still convert them: with neither running, one old object would make its kind unreadable."""
        for resource in await self.admin.served(WORKLOADS.api_version):
            crd = (
                await self.admin.api.get(CRDS, "", crd_name(resource.kind))
                if resource.kind in CONVERTED_KINDS
                else None
            )
            if "v1beta1" in dig(crd, "status", "storedVersions", default=()):
                objects = await self.admin.all_of(resource, metadata_only=True)
                await for_all(self.admin.edit(each, lambda _: {"metadata": {}}) for each in objects)

    async def _cover_default_queues(self) -> None:
        """Jobs need no label there, and the manifests cannot know these namespaces."""
        config, queues = self.config, await self.admin.all_of(LOCAL_QUEUES)
        if found := {each["metadata"]["namespace"] for each in queues if each["metadata"]["name"] == DEFAULT_QUEUE}:
            user, kinds = adapter_user(config.namespace), enabled_integrations(config)
            wanted = Registration(config, Endpoint.of(config), user, kinds, found)
            await Registrar(self.admin.api).register_admission(wanted, may_narrow=False)


class ToKueue(Way):
    async def check(self) -> list[check.Finding]:
        tidegate, adapter = self.tidegate, await self.tidegate.adapter.read()
        await refuse_an_outside_adapter(self.admin, tidegate)
        self._kueues_objects = await self._objects_to_put_back()
        await self._take_stock(
            (tidegate.settings or self.kueue.settings_for_tidegate()).options(tidegate.namespace).config
        )
        if not self.config.tidegate.kubernetes.mirror_workloads:
            raise SwitchError(
                "Kueue stops a job that has no Workload: turn tidegate.kubernetes.mirrorWorkloads on first"
            )
        return await check.check_way_back(self.admin, self.kueue, self.before, adapter)

    async def _objects_to_put_back(self) -> list[Json]:
        if manifests := self.wishes.manifests:
            if is_ours(manifests.require(CRDS, crd_name(WORKLOADS.kind))):
                raise SwitchError(f"{manifests.path} holds Tidegate's manifests, where Kueue's are needed")
            return [each for each in manifests.objects if is_shared(each)]
        if not (saved := await self.kueues.saved()) and await self.ours.in_place(CRDS):
            missing = f"{self.kueue.namespace}/{SAVED}"
            raise SwitchError(f"Kueue's CRDs and webhooks were not saved in {missing}, so give --manifests")
        return saved

    async def go(self) -> None:
        admin, kueue, tidegate, objects = self.admin, self.kueue, self.tidegate, self._kueues_objects
        admin.say("Stopping Tidegate, once the Workloads are up to date. New queued jobs are refused until Kueue is up")
        await tidegate.admitter.stop()
        last = await self._stop_adapter()

        admin.say("Handing the jobs and their Workloads to Kueue")
        if tidegate.settings:
            await self.ours.save()
        await self.ours.let_kueues_pods_pass()
        await self.ours.exempt_from_webhooks(kueue.namespace)
        await handover.mark_log_as_out_of_date(admin, tidegate.namespace)
        await admin.wait(lambda: self._hand_over(last))

        admin.say("Putting Kueue's CRDs, roles and APIs back, and starting it")
        await self.kueues.put_in_place([each for each in objects if not is_webhook(each)])
        await kueue.manager.start()
        await self.kueues.put_in_place([each for each in objects if is_webhook(each)])
        await self.ours.remove(MUTATING, VALIDATING, API_SERVICES, CLUSTER_ROLES)
        await admin.wait(partial(handover.start_side_jobs, admin, last))
        await self.kueues.drop_saved()
        await self._prove(
            "Kueue", kueue.settings_for_tidegate().options(tidegate.namespace).config.integrations.frameworks
        )

    async def _hand_over(self, survey: Survey) -> str:
        """It may meet our stopped webhook, in the moment before the API server has read the exemption."""
        await handover.hand_to_kueue(self.admin, survey)
        return ""

    async def _stop_adapter(self) -> Survey:
        """It may start a job in its last moment, and must then run again to write that job's Workload."""
        adapter = self.tidegate.adapter
        could_catch_up = await adapter.is_available()
        while True:
            if could_catch_up:
                await self._let_workloads_catch_up()
            await adapter.stop()
            survey = await take_survey(self.admin, self.config)
            if not could_catch_up or self.wishes.accepts_losses or not check.unproven_admissions(survey):
                return survey
            await adapter.start()

    async def _let_workloads_catch_up(self) -> None:
        """Until none seems to lag, or the adapter has stopped making progress on those that do."""
        lagging: set[str] = set()
        changed_at = time.monotonic()
        async with surveying(self.admin, self.config) as survey:
            while now_lagging := {each.observed.key for each in survey().jobs if each.may_lag}:
                if lagging - now_lagging:
                    changed_at = time.monotonic()
                lagging, still_s = now_lagging, time.monotonic() - changed_at
                unproven = [] if self.wishes.accepts_losses else check.unproven_admissions(survey())
                if still_s > _AT_REST_S and not unproven:
                    return
                if unproven and still_s > self.admin.timeout_s:
                    raise SwitchError(f"{unproven[0]}. With --accept-losses the switch goes on all the same")
                await asyncio.sleep(0.5)


def _is(obj: Json, resource: Resource, name: str) -> bool:
    return (obj["kind"], obj["metadata"]["name"]) == (resource.kind, name)
