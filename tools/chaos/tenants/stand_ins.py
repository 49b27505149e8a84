"""The operators, cut down to when they make, remove and retry pods.

Each method is one pass over the cache, and yields the requests that its original would send.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, dig
from tools.chaos.tenants.nodes import Nodes
from tools.chaos.tenants.requests import Request, create, delete, edit, report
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
    is_deleting,
)

_PASS_S = 0.15
_KUBEFLOW_JOB = "training.kubeflow.org/job-name"
_ATTEMPT = "jobset.sigs.k8s.io/restart-attempt"
_SET_ENDS = ("Completed", "Failed")
_WRAPPER = "workload.codeflare.dev/appwrapper"
_SET = "leaderworkerset.sigs.k8s.io/"


class StandIns:
    def __init__(self, api: Api, view: View, seed: int) -> None:
        self._api, self._view = api, view
        self.nodes = Nodes(view, seed)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            operators = self._job_sets, self._mpi_jobs, self._pytorch_jobs, self._ray_clusters, self._ray_jobs
            others = self._ray_services, self._app_wrappers, self._leader_worker_sets
            for one_pass in (self.nodes.one_pass, *operators, *others):
                tasks.create_task(self._repeat(one_pass))

    async def _repeat(self, one_pass: Any) -> None:
        while True:
            await asyncio.gather(asyncio.sleep(_PASS_S), *map(self._send, list(one_pass())))

    async def _send(self, request: Request) -> None:
        content_type = "application/merge-patch+json" if request.method == "PATCH" else "application/json"
        with contextlib.suppress(ApiError):  # The next pass tries again.
            await self._api.request(*request, content_type=content_type)

    def _job_sets(self) -> Iterator[Request]:
        """It makes its Jobs even while it is suspended, and later passes the switch and the placement on to them.

        It makes again any Job that is missing. A restart deletes them all, and each goes only after its pods.
        """
        for job_set, jobs in self._view.with_children(JOB_SETS, JOBS):
            restarts, has_finished = dig(job_set, "status", "restarts", default=0), has_condition(job_set, *_SET_ENDS)
            current = [job for job in jobs if dig(job, "metadata", "labels", _ATTEMPT) == str(restarts)]
            unwanted = (job for job in jobs if job not in current or (has_finished and not _has_finished(job)))
            yield from (delete(JOBS, job, propagationPolicy="Foreground") for job in unwanted if not is_deleting(job))
            if has_finished:
                continue
            if any(has_condition(job, "Failed") for job in current):
                may_restart = restarts < dig(job_set, "spec", "failurePolicy", "maxRestarts", default=0)
                failed = {"conditions": [{"type": "Failed", "status": "True"}]}
                yield from report(JOB_SETS, job_set, {"restarts": restarts + 1} if may_restart else failed)
                continue
            is_suspended, statuses = bool(job_set["spec"].get("suspend")), []
            by_name = {job["metadata"]["name"]: job for job in jobs}
            for stage in job_set["spec"]["replicatedJobs"]:
                names = [f"{job_set['metadata']['name']}-{stage['name']}-{each}" for each in range(stage["replicas"])]
                spec = stage["template"]["spec"] | {"suspend": is_suspended}
                missing = (name for name in names if name not in by_name)
                yield from (create(JOBS, job_set, name, spec, labels={_ATTEMPT: str(restarts)}) for name in missing)
                own = [job for job in current if job["metadata"]["name"] in names]
                for job in own:
                    if job["spec"]["suspend"] != is_suspended and not _has_finished(job):
                        yield _switch(job, spec)
                counts = {field: sum(bool(job["status"].get(field)) for job in own) for field in ("active", "ready")}
                succeeded = sum(has_condition(job, "Complete") for job in own)
                statuses.append({"name": stage["name"], "succeeded": succeeded, **counts})
            status: Json = {"replicatedJobsStatus": statuses}
            if sum(each["succeeded"] for each in statuses) == sum(
                s["replicas"] for s in job_set["spec"]["replicatedJobs"]
            ):
                status["conditions"] = [{"type": "Completed", "status": "True"}]
            yield from report(JOB_SETS, job_set, status)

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
            spec = {"template": launcher["template"], "suspend": is_suspended, "backoffLimit": 1}
            made = next((each for each in jobs if controller_uid(each) == job["metadata"]["uid"]), None)
            if made is None:
                yield create(JOBS, job, f"{job['metadata']['name']}-launcher", spec)
            elif made["spec"]["suspend"] != is_suspended:
                yield edit(made, {"suspend": is_suspended})
            ends = {"Succeeded": "Complete", "Failed": "Failed"}
            conditions = [{"type": name, "status": str(has_condition(made or {}, end))} for name, end in ends.items()]
            active = sum(pod["status"]["phase"] == "Running" for pod in pods if wanted)
            yield from report(
                MPI_JOBS, job, {"conditions": conditions, "replicaStatuses": {"Worker": {"active": active}}}
            )

    def _pytorch_jobs(self) -> Iterator[Request]:
        """It succeeds with its master. By default it then leaves the workers running.

        A pod that fails is made again if its role may restart. Otherwise the job fails.
        """
        for job, pods in self._view.with_children(PYTORCH_JOBS, PODS):
            if has_condition(job, "Succeeded", "Failed"):
                continue
            roles, wanted = job["spec"]["pytorchReplicaSpecs"], {}
            if not dig(job, "spec", "runPolicy", "suspend"):
                for role, each in roles.items():
                    template = _marked(each["template"], {_KUBEFLOW_JOB: job["metadata"]["name"]}, {})
                    wanted |= _named(job, role.lower(), each["replicas"], template)
            may_restart = roles["Master"].get("restartPolicy") == "OnFailure"
            yield from _keep_pods(job, pods, wanted, replaces_ended=("Failed",) if may_restart else ())
            running = [pod for pod in pods if pod["status"]["phase"] == "Running" and wanted]
            is_done = any(
                "-master-" in pod["metadata"]["name"] and pod["status"]["phase"] == "Succeeded" for pod in pods
            )
            has_failed = any(pod["status"]["phase"] == "Failed" and not is_deleting(pod) for pod in pods)
            states = {"Succeeded": is_done, "Failed": has_failed and not (is_done or may_restart)}
            states["Running"] = bool(running) and not any(states.values())
            conditions = [{"type": name, "status": str(holds)} for name, holds in states.items()]
            status = {"conditions": conditions, "replicaStatuses": {"Worker": {"active": len(running)}}}
            yield from report(PYTORCH_JOBS, job, status)

    def _ray_clusters(self) -> Iterator[Request]:
        for cluster, pods in self._view.with_children(RAY_CLUSTERS, PODS):
            spec, wanted = cluster["spec"], {}
            if not spec.get("suspend"):
                wanted = _named(cluster, "head", 1, _head_template(spec))
                for group in spec["workerGroupSpecs"]:
                    count = max(group["replicas"], group.get("minReplicas", 0))
                    wanted |= _named(cluster, group["groupName"], count, group["template"])
            yield from _keep_pods(cluster, pods, wanted, replaces_ended=("Failed", "Succeeded"))
            if wanted and sum(pod["status"]["phase"] == "Running" for pod in pods) == len(wanted):
                yield from report(RAY_CLUSTERS, cluster, {"state": "ready"})
            elif not (wanted or pods):
                yield from report(RAY_CLUSTERS, cluster, {"state": "suspended"})

    def _ray_jobs(self) -> Iterator[Request]:
        """Its cluster gets its labels and annotations, and a new name in each run.

        A suspension or a retry deletes the cluster and the submitter, and does not wait for their pods.
        """
        jobs = self._view.all(JOBS)
        for job, clusters in self._view.with_children(RAY_JOBS, RAY_CLUSTERS):
            spec, name, status = job["spec"], job["metadata"]["name"], job.get("status", {})
            submitters = [each for each in jobs if controller_uid(each) == job["metadata"]["uid"]]
            state = new_state = status.get("jobDeploymentStatus", "")
            news: Json = {}
            if state in ("Complete", "Failed"):
                yield from (delete(RAY_CLUSTERS, each) for each in clusters)
            elif state in ("Suspending", "Retrying"):
                yield from (delete(RAY_CLUSTERS, each) for each in clusters)
                yield from (delete(JOBS, each) for each in submitters)
                new_state = state if clusters or submitters else "Suspended" if state == "Suspending" else ""
            elif spec.get("suspend"):
                new_state = state if state == "Suspended" else "Suspending"
            elif state in ("", "Suspended"):
                new_state, news = "Initializing", {"rayClusterName": f"{name}-{job['metadata']['resourceVersion']}"}
            elif not clusters:
                copied = {part: job["metadata"].get(part, {}) for part in ("labels", "annotations")}
                yield create(RAY_CLUSTERS, job, status["rayClusterName"], spec["rayClusterSpec"], **copied)
            elif state == "Initializing" and dig(clusters[0], "status", "state") == "ready":
                yield create(JOBS, job, name, {"template": spec["submitterPodTemplate"], "backoffLimit": 0})
                new_state = "Running" if submitters else state
            elif any(has_condition(each, "Failed") for each in submitters):
                news = {"failed": status.get("failed", 0) + 1}
                new_state = "Retrying" if news["failed"] <= spec.get("backoffLimit", 0) else "Failed"
            elif any(has_condition(each, "Complete") for each in submitters):
                new_state = "Complete"
            yield from report(RAY_JOBS, job, {"jobDeploymentStatus": new_state, **news})

    def _ray_services(self) -> Iterator[Request]:
        """An edit gets a second cluster, and the first goes once that is ready. Only a new one gets the switch."""
        for service, clusters in self._view.with_children(RAY_SERVICES, RAY_CLUSTERS):
            metadata, config = service["metadata"], service["spec"]["rayClusterConfig"]
            current = next(
                (each for each in clusters if each["spec"]["headGroupSpec"] == config["headGroupSpec"]), None
            )
            if current is None:
                copied = {part: metadata.get(part, {}) for part in ("labels", "annotations")}
                yield create(RAY_CLUSTERS, service, f"{metadata['name']}-{metadata['generation']}", config, **copied)
            elif dig(current, "status", "state") == "ready":
                yield from (delete(RAY_CLUSTERS, each) for each in clusters if each is not current)

    def _app_wrappers(self) -> Iterator[Request]:
        """For one component. It fails if that goes missing, and a suspension deletes it.

        If the component fails, it is deleted, and made again once its pods have gone.
        """
        pods = self._view.all(PODS)
        for resource in (JOBS, DEPLOYMENTS):
            for wrapper, made in self._view.with_children(APP_WRAPPERS, resource):
                [component] = wrapper["spec"]["components"]
                if component["template"]["kind"] != resource.kind:
                    continue
                name, namespace = wrapper["metadata"]["name"], wrapper["metadata"]["namespace"]
                labelled = (each["metadata"] for each in pods if dig(each, "metadata", "labels", _WRAPPER) == name)
                phase = _next_phase(wrapper, made, has_pods=any(each["namespace"] == namespace for each in labelled))
                if phase == "Resuming":
                    yield create(resource, wrapper, f"{name}-inner", _unwrapped(name, component))
                elif phase in ("Suspending", "Resetting"):
                    yield from (delete(resource, each) for each in made)
                holds = str(phase in ("Resuming", "Running", "Resetting", "Suspending"))
                conditions = [{"type": each, "status": holds} for each in ("QuotaReserved", "ResourcesDeployed")]
                yield from report(APP_WRAPPERS, wrapper, {"phase": phase, "conditions": conditions})

    def _leader_worker_sets(self) -> Iterator[Request]:
        """One StatefulSet makes the leaders, and each leader owns another for its workers."""
        for group_set, made in self._view.with_children(LEADER_WORKER_SETS, STATEFUL_SETS):
            name, spec = group_set["metadata"]["name"], group_set["spec"]
            template, size = (spec["leaderWorkerTemplate"][field] for field in ("workerTemplate", "size"))
            leaders = _stateful_set(template, spec["replicas"], {f"{_SET}name": name, f"{_SET}worker-index": "0"})
            if not made:
                yield create(STATEFUL_SETS, group_set, name, leaders)
            elif made[0]["spec"]["replicas"] != spec["replicas"]:
                yield Request("PATCH", STATEFUL_SETS.path_of(made[0]), {"spec": {"replicas": spec["replicas"]}})
            for pod, workers in self._view.with_children(PODS, STATEFUL_SETS) if made else ():
                if controller_uid(pod) == made[0]["metadata"]["uid"] and not workers:
                    leader = pod["metadata"]["name"]
                    labels = {f"{_SET}name": name, f"{_SET}group-index": leader.rpartition("-")[2]}
                    wanted = _stateful_set(template, size - 1, labels, {f"{_SET}leader-name": leader})
                    yield create(STATEFUL_SETS, pod, leader, wanted | {"ordinals": {"start": 1}})


def _has_finished(job: Json) -> bool:
    return has_condition(job, "Complete", "Failed")


def _next_phase(wrapper: Json, made: list[Json], *, has_pods: bool) -> str:
    phase, is_suspended = dig(wrapper, "status", "phase", default="Suspended"), wrapper["spec"].get("suspend")
    if phase == "Suspended":
        return phase if is_suspended else "Resuming"
    if phase == "Suspending":
        return phase if made else "Suspended"
    if phase in ("Succeeded", "Failed"):
        return phase
    if is_suspended:
        return "Suspending"
    if phase == "Resetting":
        return phase if made or has_pods else "Resuming"
    if not made:
        return phase if phase == "Resuming" else "Failed"
    if has_condition(made[0], "Failed"):
        return "Resetting"
    return "Succeeded" if has_condition(made[0], "Complete") else "Running"


def _unwrapped(wrapper: str, component: Json) -> Json:
    spec, [info] = component["template"]["spec"], component.get("podSetInfos") or [{}]
    labels = info.get("labels", {}) | {_WRAPPER: wrapper}
    return spec | {"template": _marked(spec["template"], labels, info.get("annotations", {}))}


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


def _keep_pods(
    owner: Json, pods: list[Json], wanted: dict[str, Json], replaces_ended: tuple[str, ...] = ()
) -> Iterator[Request]:
    """A pod that is terminating is not replaced until it has gone."""
    present = {pod["metadata"]["name"]: pod for pod in pods}
    unwanted = (pod for name, pod in present.items() if name not in wanted or pod["status"]["phase"] in replaces_ended)
    yield from (delete(PODS, pod) for pod in unwanted if not is_deleting(pod))
    for name in wanted.keys() - present.keys():
        yield create(PODS, owner, name, wanted[name]["spec"], **wanted[name].get("metadata", {}))


def _switch(job: Json, spec: Json) -> Request:
    if spec["suspend"]:
        return edit(job, {"suspend": True})
    if job["status"].get("startTime"):
        return next(report(JOBS, job, {"startTime": None}))
    return edit(job, {"suspend": False, "template": {"metadata": spec["template"].get("metadata", {})}})
