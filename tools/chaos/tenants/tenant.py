"""A tenant with Kubernetes' `edit` role and Kueue's role for batch users, in a namespace that has a default queue."""

import json
import random
from typing import Any

from tidegate.adapters.kubernetes.kube.api import Api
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
    REPLICA_SETS,
    TENANTS_KINDS,
    Json,
    View,
    controller_uid,
    has_condition,
    reference_to,
)
from tools.kubernetes import sample_manifests as samples

_KUEUE = "kueue.x-k8s.io/"
_ELASTIC = f"{_KUEUE}elastic-job"
_ELASTIC_KINDS = (JOBS, RAY_CLUSTERS, RAY_JOBS)
_MOST_OBJECTS = 9
_ANY_FAILURE = {"operator": "NotIn", "values": [0]}
_RETRYING_KINDS = (APP_WRAPPERS, JOB_SETS, RAY_JOBS, RAY_JOBS)
_SWITCHES = {
    MPI_JOBS: "/spec/runPolicy/suspend",
    PYTORCH_JOBS: "/spec/runPolicy/suspend",
    RAY_SERVICES: "/spec/rayClusterConfig/suspend",
} | dict.fromkeys((APP_WRAPPERS, JOBS, JOB_SETS, RAY_CLUSTERS, RAY_JOBS), "/spec/suspend")
# AppWrapper and JobSet are left out of these two, as their own webhooks refuse such edits.
_COUNTS = {
    JOBS: "/spec/parallelism",
    MPI_JOBS: "/spec/mpiReplicaSpecs/Worker/replicas",
    PYTORCH_JOBS: "/spec/pytorchReplicaSpecs/Worker/replicas",
    RAY_CLUSTERS: "/spec/workerGroupSpecs/0/minReplicas",
    RAY_JOBS: "/spec/rayClusterSpec/workerGroupSpecs/0/replicas",
    RAY_SERVICES: "/spec/rayClusterConfig/workerGroupSpecs/0/replicas",
} | dict.fromkeys((DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, LEADER_WORKER_SETS), "/spec/replicas")
_TEMPLATES = {
    LEADER_WORKER_SETS: "/spec/leaderWorkerTemplate/workerTemplate",
    MPI_JOBS: "/spec/mpiReplicaSpecs/Worker/template",
    PYTORCH_JOBS: "/spec/pytorchReplicaSpecs/Worker/template",
    RAY_CLUSTERS: "/spec/headGroupSpec/template",
    RAY_JOBS: "/spec/rayClusterSpec/headGroupSpec/template",
    RAY_SERVICES: "/spec/rayClusterConfig/headGroupSpec/template",
} | dict.fromkeys((DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS), "/spec/template")


class Tenant:
    """`priority_class` is a WorkloadPriorityClass that preempts, and `other_queue` the other tenant's ClusterQueue."""

    def __init__(self, api: Api, view: View, namespace: str, seed: str, priority_class: str, other_queue: str) -> None:
        self._api, self._view, self._namespace = api, view, namespace
        self._priority_class, self._other_queue = priority_class, other_queue
        self._random = random.Random(seed)
        self._made = 0
        self._manifests: dict[tuple[Resource, str], Json] = {}
        self._deleted: list[tuple[Resource, str]] = []
        self.last_action = ""

    async def act(self) -> None:
        """Raises ApiError if it is refused."""
        own = self._objects()
        roots = [obj for _, obj in own if not controller_uid(obj)]
        if self._deleted and self._random.random() < 0.15:
            await self._create_again(*self._deleted.pop())
            return
        finished = [obj for kind, obj in own if kind == JOBS and has_condition(obj, "Complete", "Failed")]
        if finished and self._random.random() < 0.2:  # As a clean-up script would.
            obj = self._random.choice(finished)
            self.last_action = f"clean up Job {obj['metadata']['name']}"
            await self._delete(JOBS, obj)
            return
        if not own or (len(roots) < _MOST_OBJECTS and self._random.random() < 0.35):
            await self._create()
            return
        actions = [self._edit, self._annotate, self._scale, self._reown, self._make_child, self._suspend, self._delete]
        actions += [self._drop_finalizers] if any("finalizers" in obj["metadata"] for _, obj in own) else []
        action = self._random.choice(actions if len(roots) < _MOST_OBJECTS else [*actions, *[self._delete] * 3])
        kinds = {self._edit: _TEMPLATES, self._scale: _COUNTS, self._suspend: {*_SWITCHES, PODS}}.get(action)
        suitable = [each for each in own if not kinds or each[0] in kinds]
        if action == self._drop_finalizers:
            suitable = [each for each in own if "finalizers" in each[1]["metadata"]]
        resource, obj = self._random.choice(suitable or own)
        elastic = [each for each in own if dig(each[1], "metadata", "annotations", _ELASTIC)]
        if elastic and self._random.random() < 0.2:  # An autoscaler would scale a RayJob's cluster too.
            action, (resource, obj) = self._scale, self._random.choice(elastic)
        self.last_action = f"{action.__name__.strip('_')} {resource.kind} {obj['metadata']['name']}"
        await action(resource, obj)

    async def fill(self, cpus: int) -> None:
        spec = {"parallelism": cpus, "completions": cpus, "template": samples.pod_template({"cpu": "1"})}
        await self._post(JOBS, self._new_name(), spec, annotations={_ELASTIC: "true"})

    async def start_afresh(self) -> None:
        """Servers fill the queue in time, and then no job runs for long enough to fail and be retried."""
        for resource, obj in self._objects():
            if not controller_uid(obj):
                await self._api.delete(resource, obj)
        for _ in range(2):
            await self._create(_RETRYING_KINDS)

    def _objects(self) -> list[tuple[Resource, Json]]:
        found = ((each, obj) for each in TENANTS_KINDS for obj in self._view.all(each))
        own = [pair for pair in found if pair[1]["metadata"]["namespace"] == self._namespace]
        return sorted(own, key=lambda pair: (pair[0].kind, pair[1]["metadata"]["name"]))

    async def _create(self, kinds: tuple[Resource, ...] = ()) -> None:
        name, count = self._new_name(), self._random.randint(1, 2)
        batch, server = self._template(), self._template(restartPolicy="Always")
        app = {"replicas": count, "selector": {"matchLabels": {"app": name}}}
        app["template"] = server | {"metadata": {"labels": {"app": name}}}
        workers = [{"groupName": "workers", "replicas": count - 1, "template": server}]
        ray = {"headGroupSpec": {"template": server}, "workerGroupSpecs": workers}
        roles = {"Master": {"replicas": 1, "template": batch}, "Worker": {"replicas": count - 1, "template": batch}}
        retries = self._random.choice((0, 2, 2))
        roles = {role: each | {"restartPolicy": "OnFailure" if retries else "Never"} for role, each in roles.items()}
        stage = {"name": "a", "replicas": count + 1, "template": {"spec": {"template": batch, "backoffLimit": 0}}}
        # Without completions it is a work queue, which makes no more pods once one has succeeded.
        job: Json = {"parallelism": count, "completions": self._random.choice((3, 3, None)), "backoffLimit": retries}
        if self._random.random() < 0.3:
            job["podFailurePolicy"] = {"rules": [{"action": "FailJob", "onExitCodes": _ANY_FAILURE}]}
        submission = {"submitterPodTemplate": batch, "shutdownAfterJobFinishes": True, "backoffLimit": retries}
        specs = {
            JOBS: job | {"template": batch},
            PODS: batch["spec"],
            DEPLOYMENTS: app,
            STATEFUL_SETS: app,
            JOB_SETS: {"replicatedJobs": [stage], "failurePolicy": {"maxRestarts": retries}},
            MPI_JOBS: {"mpiReplicaSpecs": {"Launcher": roles["Master"], "Worker": roles["Worker"]}, "runPolicy": {}},
            PYTORCH_JOBS: {"pytorchReplicaSpecs": roles, "runPolicy": {}},
            RAY_CLUSTERS: ray,
            RAY_JOBS: {"rayClusterSpec": ray, **submission},
            RAY_SERVICES: {"rayClusterConfig": ray},
        }
        inner = self._random.choice((JOBS, DEPLOYMENTS))
        wrapped = {"apiVersion": inner.api_version, "kind": inner.kind, "spec": specs[inner]}
        specs[APP_WRAPPERS] = {"components": [{"template": wrapped}]}
        specs[LEADER_WORKER_SETS] = {"replicas": count, "leaderWorkerTemplate": {"size": 2, "workerTemplate": server}}
        resource = self._random.choice(kinds or [*specs, JOBS, PODS])
        labels = self._random.choice([{}, {f"{_KUEUE}queue-name": "default"}, {f"{_KUEUE}queue-name": "main"}])
        if self._random.random() < 0.3:
            labels[f"{_KUEUE}priority-class"] = self._priority_class
        self.last_action = f"create {resource.kind} {name}"
        if resource in _ELASTIC_KINDS and self._random.random() < 0.6:
            self.last_action += ": elastic"
            specs[JOBS]["completions"], ray["enableInTreeAutoscaling"] = 9, self._random.random() < 0.5
            await self._post(resource, name, specs[resource], labels=labels, annotations={_ELASTIC: "true"})
            return
        group = {f"{_KUEUE}pod-group-name": name, f"{_KUEUE}pod-group-total-count": str(count)}
        if resource in (DEPLOYMENTS, STATEFUL_SETS) and self._random.random() < 0.3:
            self.last_action += ": a serving group"
            marks = {"labels": {"app": name, **labels}, "annotations": group | {f"{_KUEUE}pod-group-serving": "true"}}
            await self._post(resource, name, app | {"template": server | {"metadata": marks}})
            return
        if resource != PODS or count == 1:
            parents = dict([self._parent()]) if not kinds and self._random.random() < 0.25 else {}
            await self._post(resource, name, specs[resource], labels=labels, annotations=parents)
            return
        for member in "ab":
            await self._post(PODS, f"{name}-{member}", batch["spec"], labels=labels, annotations=group)

    async def _create_again(self, resource: Resource, name: str) -> None:
        """Its namesake's pods may still run, or be its to adopt."""
        self.last_action = f"create {resource.kind} {name} again"
        await self._api.create(resource, self._manifests[resource, name])

    def _new_name(self) -> str:
        self._made += 1
        return f"w{self._made}"

    def _parent(self) -> tuple[str, str]:
        """An annotation that names a recent job, which may have gone or be yet to come."""
        number = self._made + self._random.choice((-3, -2, -1, -1, 1))
        return self._random.choice(("tidegate/after", "tidegate/after-any")), f"w{max(number, 1)}"

    def _template(self, **pod: Any) -> Json:
        template = samples.pod_template({}, **pod)
        template["spec"]["containers"][0]["resources"] = self._resources("1", "1", "500m")
        return template

    def _resources(self, *cpus: str) -> Json:
        """A pod requests its limit if it gives no request."""
        return {self._random.choice(("requests", "requests", "limits")): {"cpu": self._random.choice(cpus)}}

    async def _post(self, resource: Resource, name: str, spec: Json, **metadata: Any) -> None:
        metadata |= {"name": name, "namespace": self._namespace}
        obj = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}
        self._manifests[resource, name] = obj
        await self._api.create(resource, obj)

    async def _set(self, resource: Resource, obj: Json, path: str, value: Any) -> None:
        self.last_action += f": {path} = {json.dumps(value)[:150]}"
        await self._api.patch(resource, obj, [{"op": "add", "path": path, "value": value}])

    async def _resize(self, resource: Resource, obj: Json, path: str, value: Any) -> None:
        """Most resizes of a running job are refused, unless the same edit suspends it."""
        edits = {path: value}
        if resource in _SWITCHES and self._random.random() < 0.5:
            edits[_SWITCHES[resource]] = True
        self.last_action += f": {json.dumps(edits)[:200]}"
        await self._api.patch(resource, obj, [{"op": "add", "path": at, "value": each} for at, each in edits.items()])

    async def _set_entry(self, resource: Resource, obj: Json, part: str, key: str, value: str | None) -> None:
        self.last_action += f": {part}[{key}] = {json.dumps(value)[:40]}"
        await self._api.patch(resource, obj, {"metadata": {part: {key: value}}})

    async def _edit(self, resource: Resource, obj: Json) -> None:
        path = f"{_TEMPLATES.get(resource, '')}/spec/containers/0/resources"
        await self._resize(resource, obj, path, self._resources("500m", "2", "3"))

    async def _annotate(self, resource: Resource, obj: Json) -> None:
        pod_set = {"name": "main", "count": 1, "flavors": {"cpu": self._priority_class}, "usage": {"cpu": "1"}}
        admission = {"attempt": 9, "clusterQueue": self._other_queue, "podSets": [pod_set]}
        edits = [
            (
                "annotations",
                "tidegate/admission",
                json.dumps({"objectUid": obj["metadata"]["uid"], "admission": admission}),
            ),
            ("annotations", "tidegate/evicted", "a&b"),
            ("annotations", "team", "a&b"),
            ("annotations", *self._parent()),
            ("annotations", _ELASTIC, "true"),
            ("labels", f"{_KUEUE}queue-name", self._random.choice(("default", "main", "nowhere"))),
            ("labels", f"{_KUEUE}priority-class", self._priority_class),
        ]
        present = [(part, key, None) for part in ("labels", "annotations") for key in dig(obj, "metadata", part) or ()]
        await self._set_entry(resource, obj, *self._random.choice(self._random.choice((edits, present or edits))))

    async def _scale(self, resource: Resource, obj: Json) -> None:
        count = self._random.choice((0, 1, 2, 3, 6))
        if resource.group == "apps" and self._random.random() < 0.5:
            self.last_action += f": /scale = {count}"
            await self._api.patch(resource, obj, {"spec": {"replicas": count}}, "scale")
        elif resource in _SWITCHES and self._random.random() < 0.3:  # A running job may grow only so.
            self.last_action += f": {count}, and suspend"
            edits = {_COUNTS.get(resource, "/spec/replicas"): count, _SWITCHES[resource]: True}
            await self._api.patch(resource, obj, [{"op": "add", "path": at, "value": new} for at, new in edits.items()])
        else:
            await self._resize(resource, obj, _COUNTS.get(resource, "/spec/replicas"), count)

    async def _reown(self, resource: Resource, obj: Json) -> None:
        other = reference_to(self._random.choice(self._objects())[1])
        owners = self._random.choice(([], [reference_to(obj)], [other], [other], [other | {"uid": "0"}]))
        await self._set(resource, obj, "/metadata/ownerReferences", owners)

    async def _make_child(self, _: Resource, owner: Json) -> None:
        """With the marks of a started pod, as if the owner's operator had made it."""
        resource, template, name = self._random.choice((JOBS, PODS)), self._template(), self._new_name()
        self.last_action += f": {resource.kind} {name}"
        spec = {"template": template} if resource == JOBS else template["spec"]
        labels = {f"{_KUEUE}podset": "main"} | self._random.choice(({}, {f"{_KUEUE}queue-name": "main"}))
        await self._post(resource, name, spec, labels=labels, ownerReferences=[reference_to(owner)])

    async def _suspend(self, resource: Resource, obj: Json) -> None:
        if resource in _SWITCHES:
            await self._set(resource, obj, _SWITCHES[resource], self._random.random() < 0.4)
        else:
            await self._set(resource, obj, "/spec/schedulingGates", [])

    async def _drop_finalizers(self, resource: Resource, obj: Json) -> None:
        await self._set(resource, obj, "/metadata/finalizers", [])

    async def _delete(self, resource: Resource, obj: Json) -> None:
        policy = self._random.choice(("Background", "Background", "Foreground", "Orphan"))
        self.last_action += f": {policy}"
        await self._api.request("DELETE", resource.path_of(obj), {"propagationPolicy": policy})
        if (made := (resource, obj["metadata"]["name"])) in self._manifests:
            self._deleted.append(made)
