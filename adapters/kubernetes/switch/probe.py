"""Proves that a controller is in charge: a new Job is suspended by its webhook, admitted, and started.

The Job has a queue of its own, so it takes nobody's quota, and a scheduling gate, so its pod never runs.
"""

from functools import partial

from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import JOBS, LIMIT_RANGES, LOCAL_QUEUES, WORKLOADS, Json, dig
from tidegate.adapters.kubernetes.switch.administrator import Administrator, SwitchError, named
from tidegate.adapters.kubernetes.switch.survey import PROBE, Survey
from tidegate.engine.model.basics import labels


async def probe_namespace(admin: Administrator, survey: Survey) -> str:
    """A managed one. One that has queues is known to take Jobs."""
    cluster = survey.cluster
    with_queues = {each["metadata"]["namespace"] for each in await admin.all_of(LOCAL_QUEUES)}
    live = (each["metadata"] for each in cluster.namespaces.objects() if "deletionTimestamp" not in each["metadata"])
    managed = [each["name"] for each in live if cluster.manages_namespace(each["name"])]
    if not managed:
        raise SwitchError("no namespace matches managedJobsNamespaceSelector, so no admission could be proved")
    return str(min(managed, key=lambda name: (name not in with_queues, name != "default", name)))


class Probe:
    """Where Jobs are not queued, a Workload stands in for one."""

    def __init__(self, admin: Administrator, namespace: str, *, queues_jobs: bool) -> None:
        self._admin = admin
        self._namespace = namespace
        container = {"name": "probe", "image": "registry.k8s.io/pause:3.10"}
        pod = {"restartPolicy": "Never", "schedulingGates": [{"name": "tidegate/probe"}], "containers": [container]}
        if queues_jobs:
            self._work = manifest(
                JOBS.api_version, JOBS.kind, PROBE, namespace, "probe", spec={"template": {"spec": pod}}
            )
            self._work["metadata"]["labels"][labels.QUEUE_NAME] = PROBE
        else:
            pod_sets = [{"name": "main", "count": 1, "template": {"spec": pod}}]
            self._work = _object(WORKLOADS.kind, namespace, queueName=PROBE, podSets=pod_sets)

    async def run(self) -> None:
        objects = [*await self._queue(), self._work]
        await self._remove(objects)  # An interrupted run's, which the other controller may have admitted.
        for obj in objects:
            await self._admin.wait(partial(self._create, obj))
        await self._admin.wait(self._why_not_started)
        await self._remove(objects)

    async def _queue(self) -> list[Json]:
        limits = (
            each for obj in await self._admin.all_of(LIMIT_RANGES, self._namespace) for each in obj["spec"]["limits"]
        )
        covered = sorted({"cpu", *(name for each in limits for name in each.get("defaultRequest", ()))})
        flavor = {"name": PROBE, "resources": [{"name": name, "nominalQuota": "1Ti"} for name in covered]}
        return [
            _object("ResourceFlavor", ""),
            _object(
                "ClusterQueue",
                "",
                namespaceSelector={},
                resourceGroups=[{"coveredResources": covered, "flavors": [flavor]}],
            ),
            _object("LocalQueue", self._namespace, clusterQueue=PROBE),
        ]

    async def _create(self, obj: Json) -> str:
        """As a user would, under another field manager than the one that webhooks let pass."""
        if await self._admin.live(obj):
            return ""
        path, params = (await self._admin.resource_of(obj)).path(self._namespace), {"fieldManager": PROBE}
        tried = await self._admin.api.request("POST", path, obj, params | {"dryRun": "All"})
        if obj["kind"] == JOBS.kind and not tried["spec"]["suspend"]:
            return "no webhook suspends a new Job"
        await self._admin.api.request("POST", path, obj, params)
        return ""

    async def _why_not_started(self) -> str:
        work = await self._admin.live(self._work)
        if true_condition(work, "Admitted") or dig(work, "spec", "suspend") is False:
            return ""
        selector = f"{labels.JOB_UID}={dig(work, 'metadata', 'uid')}"
        shown = (work, *await self._admin.all_of(WORKLOADS, self._namespace, selector))
        conditions = (each for obj in shown for each in dig(obj, "status", "conditions", default=()))
        cause = next((each["message"] for each in conditions if each["type"] == "QuotaReserved"), "see the logs")
        return f"the {named(self._work)} has not been admitted: {cause}"

    async def _remove(self, objects: list[Json]) -> None:
        async def what_is_left() -> str:
            left = [live for obj in reversed(objects) if (live := await self._admin.live(obj))]
            for obj in left:
                await self._admin.delete(obj)
            return f"the {named(left[0])} has not gone" if left else ""

        await self._admin.wait(what_is_left)


def _object(kind: str, namespace: str, **spec: object) -> Json:
    return manifest(labels.API_VERSION, kind, PROBE, namespace, "probe", spec=spec)
