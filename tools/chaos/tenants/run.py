"""One run: two tenants act while the adapter is restarted, the cluster must come to rest, and then it is emptied."""

import asyncio
import contextlib
import json
import random
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS
from tidegate.adapters.kubernetes.kube import resources
from tidegate.adapters.kubernetes.kube.api import MERGE_PATCH, STRATEGIC_PATCH, Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import dig
from tools.chaos.tenants.auditor import Auditor
from tools.chaos.tenants.stand_ins import StandIns
from tools.chaos.tenants.tenant import Tenant
from tools.chaos.tenants.view import APP_WRAPPERS, CUSTOM, TENANTS_KINDS, View, is_deleting
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.kubernetes.local_tidegate import LocalTidegate

USERS = ("alice", "bob")
"""The control plane must know them."""

_SETTINGS = {"integrations": {"frameworks": list(INTEGRATIONS)}}
_NOMINAL_CPU, _BORROWING_LIMIT_CPU = 3, 1
_ACTION_GAP_S = 0.2
_ACTIONS_PER_RESTART = 120
_ACTIONS_PER_HOLD, _ACTIONS_WHILE_HELD = 70, 15
_ACTIONS_PER_FRESH_START, _FRESH_START_S = 280, 12
_JOB_TRACKING = "batch.kubernetes.io/job-tracking"
_CLUSTER_ROLES = resources.Resource("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", namespaced=False)
_QUIET_S = 3
_PATIENCE_S = 90


def run(plane: ControlPlane, folder: Path, seed: int, actions: int, say: Callable[[str], None]) -> Auditor:
    plane.kubectl("apply", "--server-side", "-f", "-", stdin=[samples.schemaless_crd(*each[:3]) for each in CUSTOM])
    with LocalTidegate(plane, folder, _SETTINGS) as installed, (folder / "objects.jsonl").open("w") as trace:
        auditor = asyncio.run(_Run(installed, seed, say, trace).play(actions))
        auditor.conclude()
        auditor.violations += [f"see {each.log_path}" for each in installed.processes if "Traceback" in each.log()]
        return auditor


async def _remove(api: Api, resource: resources.Resource, obj: samples.Json) -> None:
    """Kubernetes' own finalizers can stick on an object whose owners were changed, which is no fault of ours."""
    finalizers = obj["metadata"].get("finalizers", ())
    if not is_deleting(obj) or "foregroundDeletion" in finalizers:
        await api.delete(resource, obj)
    elif _JOB_TRACKING in finalizers:
        with contextlib.suppress(ApiError):
            patch = {"metadata": {"$deleteFromPrimitiveList/finalizers": [_JOB_TRACKING]}}
            await api.patch(resource, obj, patch, content_type=STRATEGIC_PATCH)


class _Run:
    def __init__(self, installed: LocalTidegate, seed: int, say: Callable[[str], None], trace: TextIO) -> None:
        self._installed, self._plane, self._seed, self._say = installed, installed.plane, seed, say
        self._trace = trace
        self._name = f"audit-{secrets.token_hex(2)}"
        self._namespaces = [f"{self._name}-{user}" for user in USERS]
        limits = dict.fromkeys(self._namespaces, _NOMINAL_CPU + _BORROWING_LIMIT_CPU)
        self._auditor = Auditor(limits, _NOMINAL_CPU * len(USERS))
        self._queue_objects: list[str] = []

    async def play(self, actions: int) -> Auditor:
        self._create_queues()
        async with contextlib.AsyncExitStack() as stack:
            paths = map(self._plane.kubeconfig_for, ("admin", *USERS))
            admin, *apis = [await stack.enter_async_context(Api.from_kubeconfig(str(each), None, 0)) for each in paths]
            view = View(admin, self._namespaces)
            stand_ins = StandIns(admin, view, self._seed)
            tenants = [
                Tenant(api, view, own, f"{self._seed} {user}", self._name, other)
                for user, api, own, other in zip(USERS, apis, self._namespaces, self._namespaces[::-1], strict=True)
            ]
            for informer in view.informers.values():
                informer.handlers += [self._auditor.see, self._record]
            async with asyncio.TaskGroup() as tasks:
                loops = [tasks.create_task(each.run()) for each in (stand_ins, *view.informers.values())]
                await self._fill(tenants, view)
                stand_ins.nodes.ends_pods = True
                await self._act(admin, tenants, actions)
                stand_ins.nodes.ends_pods = False
                await self._come_to_rest()
                await self._empty(admin, view)
                for each in loops:
                    each.cancel()
        for path in reversed(self._queue_objects):
            self._plane.request("DELETE", path)
        return self._auditor

    def _create_queues(self) -> None:
        def create(resource: resources.Resource, manifest: samples.Json) -> None:
            created = self._plane.request("POST", resource.path(manifest["metadata"].get("namespace", "")), manifest)
            self._queue_objects.append(resource.path_of(created))

        name, preemption = self._name, {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
        create(resources.RESOURCE_FLAVORS, samples.kueue_object("ResourceFlavor", name))
        create(resources.WORKLOAD_PRIORITY_CLASSES, samples.kueue_object("WorkloadPriorityClass", name, value=9))
        # AppWrapper's users get their role from its operator.
        rule = {"apiGroups": [APP_WRAPPERS.group], "resources": [APP_WRAPPERS.plural], "verbs": ["*"]}
        create(_CLUSTER_ROLES, {"metadata": {"name": name}, "rules": [rule]})
        for user, namespace in zip(USERS, self._namespaces, strict=True):
            self._plane.request("POST", resources.NAMESPACES.path(), samples.namespace(namespace))
            queue = samples.cluster_queue(
                namespace, {name: {"cpu": _NOMINAL_CPU}}, cohortName=name, preemption=preemption
            )
            queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["borrowingLimit"] = _BORROWING_LIMIT_CPU
            create(resources.CLUSTER_QUEUES, queue)
            for local in ("default", "main"):
                create(resources.LOCAL_QUEUES, samples.local_queue(local, namespace, namespace))
            for role in ("edit", "kueue-batch-user-role", name):
                path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings"
                self._plane.request("POST", path, samples.role_binding(role, role, user))
        for user, namespace in zip(USERS, self._namespaces, strict=True):
            self._installed.adapter.wait_until(lambda user=user, at=namespace: self._is_queued(user, at), "the queues")

    def _is_queued(self, user: str, namespace: str) -> bool:
        probe = samples.job("probe", namespace, None, {})
        arguments = "create", "--dry-run=server", "--validate=false", "-o", "jsonpath={.spec.suspend}", "-f", "-"
        return self._plane.try_kubectl(*arguments, stdin=probe, user=user).stdout == "true"

    async def _fill(self, tenants: list[Tenant], view: View) -> None:
        """Every run begins with full queues and elastic jobs, whatever chance and timing bring after that."""
        for tenant in tenants:
            await tenant.fill(_NOMINAL_CPU)
        all_running = ["Running"] * _NOMINAL_CPU * len(tenants)
        async with asyncio.timeout(_PATIENCE_S):
            while [pod["status"]["phase"] for pod in view.all(resources.PODS)] != all_running:
                await asyncio.sleep(0.2)

    async def _act(self, admin: Api, tenants: list[Tenant], actions: int) -> None:
        chance, counts = random.Random(self._seed), self._auditor.counts
        held = ""
        for number in range(1, actions + 1):
            index = chance.randrange(len(tenants))
            try:
                await tenants[index].act()
                outcome = "accepted"
            except ApiError:
                outcome = "refused"
            counts[outcome] += 1
            self._note(f"{USERS[index]}: {tenants[index].last_action}: {outcome}")
            await asyncio.sleep(chance.uniform(0, _ACTION_GAP_S))
            if held and (number % _ACTIONS_PER_HOLD == 0 or number == actions):
                await self._set_stop_policy(admin, held, "None")
                held = ""
            elif number % _ACTIONS_PER_HOLD == _ACTIONS_PER_HOLD - _ACTIONS_WHILE_HELD and number < actions:
                held = chance.choice([each for each in self._queue_objects if "queues/" in each])
                await self._set_stop_policy(admin, held, chance.choice(("Hold", "HoldAndDrain")))
                counts["queues held"] += 1
            if number % _ACTIONS_PER_FRESH_START == 0:
                self._note("the tenants start afresh")
                for tenant in tenants:
                    with contextlib.suppress(ApiError):
                        await tenant.start_afresh()
                await asyncio.sleep(_FRESH_START_S)
            if number % _ACTIONS_PER_RESTART == _ACTIONS_PER_RESTART * 3 // 4:
                counts["restarts"] += 1
                await asyncio.to_thread(self._restart_adapter, is_killed=counts["restarts"] % 2 == 0)

    async def _set_stop_policy(self, admin: Api, path: str, policy: str) -> None:
        self._note(f"{path} gets the stopPolicy {policy}")
        await admin.request("PATCH", path, {"spec": {"stopPolicy": policy}}, content_type=MERGE_PATCH)

    def _note(self, text: str) -> None:
        self._say(f"[{time.monotonic() - self._auditor.began:.1f} s] {text}")

    def _record(self, old: samples.Json | None, new: samples.Json | None) -> None:
        at_s = round(time.monotonic() - self._auditor.began, 2)
        print(json.dumps({"at": at_s, "gone": new is None, "object": new or old}), file=self._trace)

    def _restart_adapter(self, *, is_killed: bool) -> None:
        adapter = self._installed.adapter
        self._note(f"the adapter is {'killed' if is_killed else 'restarted'}")
        (adapter.kill if is_killed else adapter.stop)()
        adapter.start()
        self._installed.wait_until_attached()

    async def _come_to_rest(self) -> None:
        auditor, deadline = self._auditor, time.monotonic() + _PATIENCE_S
        while time.monotonic() - auditor.last_write_at < _QUIET_S:
            if time.monotonic() > deadline:
                auditor.violations.append(f"the cluster does not come to rest: {auditor.last_written} is still written")
                return
            await asyncio.sleep(0.2)

    async def _empty(self, api: Api, view: View) -> None:
        """Nothing may be stuck on a finalizer of ours, and no quota may be left taken."""
        self._note("everything is deleted")
        deadline = time.monotonic() + _PATIENCE_S
        while left := await self._left_over(api, view):
            if time.monotonic() > deadline:
                self._auditor.violations.append(f"left after everything was deleted: {', '.join(left)}")
                return
            for resource in TENANTS_KINDS:
                for obj in view.all(resource):
                    await _remove(api, resource, obj)
            await asyncio.sleep(0.5)

    async def _left_over(self, api: Api, view: View) -> list[str]:
        left = [f"{each.kind} {resources.key_of(obj)}" for each in TENANTS_KINDS for obj in view.all(each)]
        for name in () if left else self._namespaces:
            queue = await api.get(resources.CLUSTER_QUEUES, "", name)
            counts = (dig(queue, "status", field) for field in ("reservingWorkloads", "pendingWorkloads"))
            left += [f"workloads in {name}"] if any(counts) else []
        return left
