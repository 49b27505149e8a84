"""The scheduler, the kubelet and the operators, cut down to when they make and remove pods.

Each method is one pass over the cache, and yields the requests that its original would send.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, Resource, dig
from tools.chaos.tenants.view import (
    APP_WRAPPERS,
    JOB_SETS,
    LEADER_WORKER_SETS,
    MPI_JOBS,
    PYTORCH_JOBS,
    RAY_CLUSTERS,
    RAY_JOBS,
    RAY_SERVICES,
    Json,
    View,
    controller_uid,
    has_condition,
    has_ended,
    is_deleting,
    reference_to,
)

SCHEDULING_S = 0.5
_PASS_S = 0.15
_RUN_S = (2, 8)
_SHUTDOWN_S = (0.3, 2)
_KUBEFLOW_JOB = "training.kubeflow.org/job-name"
_SET = "leaderworkerset.sigs.k8s.io/"


class Request(NamedTuple):
    method: str
    path: str
    body: Any = None


class StandIns:
    def __init__(self, api: Api, view: View, seed: int) -> None:
        self._api, self._view, self._seed = api, view, seed
        self._first_seen: dict[tuple[str, str], float] = {}
        self.ends_pods = False

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            operators = self._job_sets, self._mpi_jobs, self._pytorch_jobs, self._ray_clusters, self._ray_jobs
            for one_pass in (self._nodes, *operators, self._ray_services, self._app_wrappers, self._leader_worker_sets):
                tasks.create_task(self._repeat(one_pass))

    async def _repeat(self, one_pass: Any) -> None:
        while True:
            await asyncio.gather(asyncio.sleep(_PASS_S), *map(self._send, list(one_pass())))

    async def _send(self, request: Request) -> None:
        content_type = "application/merge-patch+json" if request.method == "PATCH" else "application/json"
        with contextlib.suppress(ApiError):  # The next pass tries again.
            await self._api.request(*request, content_type=content_type)

    def _has_lasted(self, pod: Json, stage: str, span_s: tuple[float, float]) -> bool:
        since = self._first_seen.setdefault((pod["metadata"]["uid"], stage), time.monotonic())
        return time.monotonic() - since >= random.Random(f"{self._seed} {pod['metadata']['name']}").uniform(*span_s)

    def _nodes(self) -> Iterator[Request]:
        for pod in self._view.all(PODS):
            metadata, spec = pod["metadata"], pod["spec"]
            if not spec.get("nodeName"):
                is_due = not spec.get("schedulingGates") and self._has_lasted(pod, "ungated", (SCHEDULING_S,) * 2)
                if is_due and not is_deleting(pod):
                    binding = {"metadata": {"name": metadata["name"], "uid": metadata["uid"]}, "target": {"name": "n"}}
                    yield Request("POST", PODS.path_of(pod, "binding"), binding)
            elif is_deleting(pod) and has_ended(pod):
                if metadata.get("deletionGracePeriodSeconds"):
                    yield _delete(PODS, pod, gracePeriodSeconds=0)
            elif is_deleting(pod):
                if self._has_lasted(pod, "deleted", _SHUTDOWN_S):
                    yield from _report(PODS, pod, {"phase": "Failed"})
            elif pod["status"]["phase"] == "Pending":
                yield from _report(PODS, pod, {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
            elif not has_ended(pod) and spec["restartPolicy"] != "Always":  # noqa: SIM102
                if self.ends_pods and self._has_lasted(pod, "running", _RUN_S):
                    yield from _report(PODS, pod, {"phase": "Succeeded"})

    def _job_sets(self) -> Iterator[Request]:
        """It makes its Jobs even while it is suspended, and later passes the switch and the placement on to them."""
        for job_set, jobs in self._view.with_children(JOB_SETS, JOBS):
            if has_condition(job_set, "Completed"):
                continue
            is_suspended, statuses = bool(job_set["spec"].get("suspend")), []
            by_name = {job["metadata"]["name"]: job for job in jobs}
            for stage in job_set["spec"]["replicatedJobs"]:
                names = [f"{job_set['metadata']['name']}-{stage['name']}-{each}" for each in range(stage["replicas"])]
                spec = stage["template"]["spec"] | {"suspend": is_suspended}
                yield from (_create(JOBS, job_set, name, spec) for name in names if name not in by_name)
                own = [by_name[name] for name in names if name in by_name]
                for job in own:
                    if job["spec"]["suspend"] != is_suspended and not has_condition(job, "Complete", "Failed"):
                        yield _switch(job, spec)
                counts = {field: sum(bool(job["status"].get(field)) for job in own) for field in ("active", "ready")}
                succeeded = sum(has_condition(job, "Complete") for job in own)
                statuses.append({"name": stage["name"], "succeeded": succeeded, **counts})
            status: Json = {"replicatedJobsStatus": statuses}
            if sum(each["succeeded"] for each in statuses) == sum(
                s["replicas"] for s in job_set["spec"]["replicatedJobs"]
            ):
                status["conditions"] = [{"type": "Completed", "status": "True"}]
            yield from _report(JOB_SETS, job_set, status)

    def _mpi_jobs(self) -> Iterator[Request]:
        """It makes its launcher's Job even while it is suspended, and then changes only that Job's switch.

        It ends with that Job, and leaves its workers.
        """
        jobs = self._view.all(JOBS)
        for job, pods in self._view.with_children(MPI_JOBS, PODS):
            if has_condition(job, "Succeeded", "Failed"):
                continue
            launcher, workers = (job["spec"]["mpiReplicaSpecs"][role] for role in ("Launcher", "Worker"))
            is_suspended = bool(dig(job, "spec", "runPolicy", "suspend"))
            template = _marked(workers["template"], {_KUBEFLOW_JOB: job["metadata"]["name"]}, {})
            wanted = {} if is_suspended else _named(job, "worker", workers["replicas"], template)
            yield from _keep_pods(job, pods, wanted)
            spec = {"template": launcher["template"], "suspend": is_suspended}
            made = next((each for each in jobs if controller_uid(each) == job["metadata"]["uid"]), None)
            if made is None:
                yield _create(JOBS, job, f"{job['metadata']['name']}-launcher", spec)
            elif made["spec"]["suspend"] != is_suspended:
                yield _edit(made, {"suspend": is_suspended})
            ends = {"Succeeded": "Complete", "Failed": "Failed"}
            conditions = [{"type": name, "status": str(has_condition(made or {}, end))} for name, end in ends.items()]
            active = sum(pod["status"]["phase"] == "Running" for pod in pods if wanted)
            yield from _report(
                MPI_JOBS, job, {"conditions": conditions, "replicaStatuses": {"Worker": {"active": active}}}
            )

    def _pytorch_jobs(self) -> Iterator[Request]:
        """It succeeds with its master. By default it then leaves the workers running."""
        for job, pods in self._view.with_children(PYTORCH_JOBS, PODS):
            if has_condition(job, "Succeeded"):
                continue
            roles, wanted = job["spec"]["pytorchReplicaSpecs"], {}
            if not dig(job, "spec", "runPolicy", "suspend"):
                for role, each in roles.items():
                    template = _marked(each["template"], {_KUBEFLOW_JOB: job["metadata"]["name"]}, {})
                    wanted |= _named(job, role.lower(), each["replicas"], template)
            yield from _keep_pods(job, pods, wanted)
            running = [pod for pod in pods if pod["status"]["phase"] == "Running" and wanted]
            is_done = any(
                "-master-" in pod["metadata"]["name"] and pod["status"]["phase"] == "Succeeded" for pod in pods
            )
            states = {"Succeeded": is_done, "Running": bool(running) and not is_done}
            conditions = [{"type": name, "status": str(holds)} for name, holds in states.items()]
            status = {"conditions": conditions, "replicaStatuses": {"Worker": {"active": len(running)}}}
            yield from _report(PYTORCH_JOBS, job, status)

    def _ray_clusters(self) -> Iterator[Request]:
        for cluster, pods in self._view.with_children(RAY_CLUSTERS, PODS):
            spec, wanted = cluster["spec"], {}
            if not spec.get("suspend"):
                wanted = _named(cluster, "head", 1, _head_template(spec))
                for group in spec["workerGroupSpecs"]:
                    count = max(group["replicas"], group.get("minReplicas", 0))
                    wanted |= _named(cluster, group["groupName"], count, group["template"])
            yield from _keep_pods(cluster, pods, wanted)
            if wanted and sum(pod["status"]["phase"] == "Running" for pod in pods) == len(wanted):
                yield from _report(RAY_CLUSTERS, cluster, {"state": "ready"})
            elif not (wanted or pods):
                yield from _report(RAY_CLUSTERS, cluster, {"state": "suspended"})

    def _ray_jobs(self) -> Iterator[Request]:
        """Its cluster gets its labels and annotations. A suspension deletes the cluster and the submitter."""
        jobs = self._view.all(JOBS)
        for job, clusters in self._view.with_children(RAY_JOBS, RAY_CLUSTERS):
            spec, name = job["spec"], job["metadata"]["name"]
            submitters = [each for each in jobs if controller_uid(each) == job["metadata"]["uid"]]
            state = new_state = dig(job, "status", "jobDeploymentStatus", default="")
            if state == "Complete":
                yield from (_delete(RAY_CLUSTERS, each) for each in clusters)
            elif state == "Suspending":
                yield from (_delete(RAY_CLUSTERS, each) for each in clusters)
                yield from (_delete(JOBS, each) for each in submitters)
                new_state = state if clusters or submitters else "Suspended"
            elif spec.get("suspend"):
                new_state = state if state == "Suspended" else "Suspending"
            elif state in ("", "Suspended"):
                new_state = "Initializing"
            elif not clusters:
                copied = {part: job["metadata"].get(part, {}) for part in ("labels", "annotations")}
                yield _create(RAY_CLUSTERS, job, f"{name}-cluster", spec["rayClusterSpec"], **copied)
            elif state == "Initializing" and dig(clusters[0], "status", "state") == "ready":
                yield _create(JOBS, job, name, {"template": spec["submitterPodTemplate"], "backoffLimit": 2})
                new_state = "Running" if submitters else state
            elif any(has_condition(each, "Complete", "Failed") for each in submitters):
                new_state = "Complete"
            yield from _report(RAY_JOBS, job, {"jobDeploymentStatus": new_state})

    def _ray_services(self) -> Iterator[Request]:
        """An edit gets a second cluster, and the first goes once that is ready. Only a new one gets the switch."""
        for service, clusters in self._view.with_children(RAY_SERVICES, RAY_CLUSTERS):
            metadata, config = service["metadata"], service["spec"]["rayClusterConfig"]
            current = next(
                (each for each in clusters if each["spec"]["headGroupSpec"] == config["headGroupSpec"]), None
            )
            if current is None:
                copied = {part: metadata.get(part, {}) for part in ("labels", "annotations")}
                yield _create(RAY_CLUSTERS, service, f"{metadata['name']}-{metadata['generation']}", config, **copied)
            elif dig(current, "status", "state") == "ready":
                yield from (_delete(RAY_CLUSTERS, each) for each in clusters if each is not current)

    def _app_wrappers(self) -> Iterator[Request]:
        """For one component. It fails if that goes missing, and a suspension deletes it."""
        for resource in (JOBS, DEPLOYMENTS):
            for wrapper, made in self._view.with_children(APP_WRAPPERS, resource):
                [component] = wrapper["spec"]["components"]
                if component["template"]["kind"] != resource.kind:
                    continue
                phase = _next_phase(wrapper, made)
                if phase == "Resuming":
                    yield _create(resource, wrapper, f"{wrapper['metadata']['name']}-inner", _unwrapped(component))
                elif phase == "Suspending":
                    yield from (_delete(resource, each) for each in made)
                holds = str(phase in ("Resuming", "Running", "Suspending"))
                conditions = [{"type": name, "status": holds} for name in ("QuotaReserved", "ResourcesDeployed")]
                yield from _report(APP_WRAPPERS, wrapper, {"phase": phase, "conditions": conditions})

    def _leader_worker_sets(self) -> Iterator[Request]:
        """One StatefulSet makes the leaders, and each leader owns another for its workers."""
        for group_set, made in self._view.with_children(LEADER_WORKER_SETS, STATEFUL_SETS):
            name, spec = group_set["metadata"]["name"], group_set["spec"]
            template, size = (spec["leaderWorkerTemplate"][field] for field in ("workerTemplate", "size"))
            leaders = _stateful_set(template, spec["replicas"], {f"{_SET}name": name, f"{_SET}worker-index": "0"})
            if not made:
                yield _create(STATEFUL_SETS, group_set, name, leaders)
            elif made[0]["spec"]["replicas"] != spec["replicas"]:
                yield Request("PATCH", STATEFUL_SETS.path_of(made[0]), {"spec": {"replicas": spec["replicas"]}})
            for pod, workers in self._view.with_children(PODS, STATEFUL_SETS) if made else ():
                if controller_uid(pod) == made[0]["metadata"]["uid"] and not workers:
                    leader = pod["metadata"]["name"]
                    labels = {f"{_SET}name": name, f"{_SET}group-index": leader.rpartition("-")[2]}
                    wanted = _stateful_set(template, size - 1, labels, {f"{_SET}leader-name": leader})
                    yield _create(STATEFUL_SETS, pod, leader, wanted | {"ordinals": {"start": 1}})


def _next_phase(wrapper: Json, made: list[Json]) -> str:
    phase, is_suspended = dig(wrapper, "status", "phase", default="Suspended"), wrapper["spec"].get("suspend")
    if phase == "Suspended":
        return phase if is_suspended else "Resuming"
    if phase == "Suspending":
        return phase if made else "Suspended"
    if phase in ("Succeeded", "Failed"):
        return phase
    if is_suspended:
        return "Suspending"
    if not made:
        return phase if phase == "Resuming" else "Failed"
    return "Succeeded" if has_condition(made[0], "Complete") else "Running"


def _unwrapped(component: Json) -> Json:
    spec, [info] = component["template"]["spec"], component.get("podSetInfos") or [{}]
    return spec | {"template": _marked(spec["template"], info.get("labels", {}), info.get("annotations", {}))}


def _stateful_set(template: Json, replicas: int, labels: Json, annotations: Json | None = None) -> Json:
    spec = {"replicas": replicas, "podManagementPolicy": "Parallel", "selector": {"matchLabels": labels}}
    return spec | {"template": _marked(template, labels, annotations or {})}


def _marked(template: Json, labels: Json, annotations: Json) -> Json:
    added = {"labels": labels, "annotations": annotations}
    return template | {"metadata": {part: dig(template, "metadata", part, default={}) | added[part] for part in added}}


def _head_template(cluster: Json) -> Json:
    template = cluster["headGroupSpec"]["template"]
    autoscaler = {"name": "autoscaler", "image": "ray", "resources": {"requests": {"cpu": "500m"}}}
    added = [autoscaler] if cluster.get("enableInTreeAutoscaling") else []
    return {**template, "spec": template["spec"] | {"containers": template["spec"]["containers"] + added}}


def _named(owner: Json, role: str, count: int, template: Json) -> dict[str, Json]:
    return {f"{owner['metadata']['name']}-{role}-{index}": template for index in range(count)}


def _keep_pods(owner: Json, pods: list[Json], wanted: dict[str, Json]) -> Iterator[Request]:
    """A pod that is terminating is not replaced until it has gone."""
    present = {pod["metadata"]["name"]: pod for pod in pods}
    yield from (_delete(PODS, pod) for name, pod in present.items() if name not in wanted and not is_deleting(pod))
    for name in wanted.keys() - present.keys():
        yield _create(PODS, owner, name, wanted[name]["spec"], **wanted[name].get("metadata", {}))


def _switch(job: Json, spec: Json) -> Request:
    if spec["suspend"]:
        return _edit(job, {"suspend": True})
    if job["status"].get("startTime"):
        return next(_report(JOBS, job, {"startTime": None}))
    return _edit(job, {"suspend": False, "template": {"metadata": spec["template"].get("metadata", {})}})


def _edit(job: Json, spec: Json) -> Request:
    version = {"resourceVersion": job["metadata"]["resourceVersion"]}
    return Request("PATCH", JOBS.path_of(job), {"metadata": version, "spec": spec})


def _create(resource: Resource, owner: Json, name: str, spec: Json, **metadata: Any) -> Request:
    metadata |= {"name": name, "ownerReferences": [reference_to(owner)]}
    obj = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}
    return Request("POST", resource.path(owner["metadata"]["namespace"]), obj)


def _delete(resource: Resource, obj: Json, **options: Any) -> Request:
    options |= {"preconditions": {"uid": obj["metadata"]["uid"]}, "propagationPolicy": "Background"}
    return Request("DELETE", resource.path_of(obj), options)


def _report(resource: Resource, obj: Json, status: Json) -> Iterator[Request]:
    if any(dig(obj, "status", field) != value for field, value in status.items()):
        version = {"resourceVersion": obj["metadata"]["resourceVersion"]}
        yield Request("PATCH", resource.path_of(obj, "status"), {"metadata": version, "status": status})
