"""Stopping and starting a controller's Deployment."""

from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, PODS, Json, dig, key_of
from tidegate.adapters.kubernetes.switch.administrator import Administrator

_REPLICAS_BEFORE = "tidegate/replicas-before-switch"


class Deployment:
    """It need not exist."""

    def __init__(self, admin: Administrator, namespace: str, name: str) -> None:
        self._admin = admin
        self.namespace = namespace
        self.name = name

    async def read(self) -> Json | None:
        return await self._admin.api.get(DEPLOYMENTS, self.namespace, self.name)

    async def is_on(self) -> bool:
        return bool(dig(await self.read(), "spec", "replicas"))

    async def is_available(self) -> bool:
        return await self.is_on() and bool(dig(await self.read(), "status", "availableReplicas"))

    async def stop(self) -> None:
        """Returns when its last pod has gone."""

        def to_zero(obj: Json) -> Json | None:
            noted = {"annotations": {_REPLICAS_BEFORE: str(obj["spec"]["replicas"])}}
            return {"metadata": noted, "spec": {"replicas": 0}} if obj["spec"]["replicas"] else None

        if obj := await self.read():
            await self._admin.edit(obj, to_zero)
            await self._admin.wait(self._what_still_runs)

    async def start(self) -> None:
        """With as many replicas as it had. Returns when one is ready and none is out of date."""

        def as_before(obj: Json) -> Json | None:
            before = dig(obj, "metadata", "annotations", _REPLICAS_BEFORE)
            replicas = obj["spec"]["replicas"] or int(before or 1)
            patch = {"metadata": {"annotations": {_REPLICAS_BEFORE: None}}, "spec": {"replicas": replicas}}
            return patch if before or not obj["spec"]["replicas"] else None

        if obj := await self.read():
            await self._admin.edit(obj, as_before)
        await self._admin.wait(self._why_not_ready)

    async def _pods(self, obj: Json) -> list[Json]:
        labels = dig(obj, "spec", "selector", "matchLabels", default={})
        pods = await self._admin.all_of(PODS, self.namespace, ",".join(map("=".join, labels.items())))
        own = (pod for pod in pods if pod["metadata"]["name"].startswith(f"{self.name}-"[:58]))
        return [pod for pod in own if dig(pod, "status", "phase") not in ("Succeeded", "Failed")]

    async def _what_still_runs(self) -> str:
        obj = await self.read()
        if obj and (pods := await self._pods(obj)):
            return f"the pod {key_of(pods[0])} has not stopped"
        return f"the Deployment {key_of(obj)} has not stopped" if obj and not _is_rolled_out(obj) else ""

    async def _why_not_ready(self) -> str:
        if (obj := await self.read()) is None:
            return f"the Deployment {self.namespace}/{self.name} does not exist"
        if _is_rolled_out(obj) and dig(obj, "status", "availableReplicas"):
            return ""
        causes = (cause for each in (*await self._pods(obj), obj) for cause in _causes(each))
        return f"the Deployment {key_of(obj)} is not ready: {next(causes, 'see the logs of its pods')}"


def _is_rolled_out(obj: Json) -> bool:
    status = obj.get("status", {})
    counts = {obj["spec"]["replicas"], status.get("replicas", 0), status.get("updatedReplicas", 0)}
    return len(counts) == 1 and status.get("observedGeneration", 0) >= obj["metadata"]["generation"]


def _causes(obj: Json) -> list[str]:
    """Why a pod waits, such as for its image, or why a Deployment has none."""
    status = obj.get("status", {})
    containers = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    waiting = [dig(each, "state", "waiting", default={}) for each in containers]
    failed = [each for each in status.get("conditions", ()) if each.get("reason") in ("Unschedulable", "FailedCreate")]
    return [f"{each['reason']}: {each['message']}" for each in (*waiting, *failed) if each.get("message")]
