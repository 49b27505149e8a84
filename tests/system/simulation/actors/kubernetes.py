"""A cluster with Jobs, a Job controller, and replicas of the real Kubernetes adapter."""

import asyncio
import json
from functools import partial

from tests.system.simulation.actors.api_server import ApiClient, ApiServer
from tests.system.simulation.event_loop import EventLoop
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.workers.adapters.kubernetes import _Replica
from tools.kubernetes import sample_manifests as samples


class NoWebhook:
    """The simulated users create their Jobs suspended."""

    def __init__(self, *_):
        self.ready = asyncio.Event()
        self.ready.set()

    def set_leading(self, is_leading):
        """There is nothing to register."""

    def follow(self, scalable):
        """No start waits for a registration."""


class Kubernetes:
    def __init__(self, world):
        self._world, self._scheduler, self._random = world, world.scheduler, world.random
        self._server = ApiServer()
        self._server.on_change = self._on_change
        self._loops = []
        self._run_ms = {}

    def begin(self, storm_ms):
        random = self._random
        for name in ("kube-system", "default"):
            self._server.store("namespaces", name, samples.namespace(name, {"kubernetes.io/metadata.name": name}))
        self._server_uid = self._server.objects["namespaces"]["kube-system"]["metadata"]["uid"]
        for priority in range(4):
            manifest = samples.kueue_object("WorkloadPriorityClass", f"p{priority}", value=priority)
            self._server.store("workloadpriorityclasses", f"p{priority}", manifest)
        for number in range(random.randint(1, 2)):
            self._scheduler.supervise(f"Kubernetes adapter {number}", self._start_replica)
        for number in range(random.randint(2, 4)):
            self._world.users.act(partial(self._own_job, f"j{number}"), random.randint(0, storm_ms // 2), faults=())

    def _start_replica(self):
        world, loop = self._world, EventLoop(self._scheduler, self._scheduler.process)

        async def serve():
            cluster = Cluster(ApiClient(self._server, self._scheduler), world.configuration)
            cluster.signer.use(b"simulated")
            replica = _Replica(cluster, world.store(), None)
            try:
                replica._cluster_uid = self._server_uid
                await asyncio.gather(cluster.run(), replica._stand_by())
            except Exception as error:
                self._scheduler.fail(error)

        self._loops.append(loop)
        loop.create_task(serve())

    def _own_job(self, name):
        random, users = self._random, self._world.users
        job = samples.job(
            name, "default", random.choice(users.queues), {"cpu": str(random.randint(1, 2))}, suspend=True
        )
        job["metadata"]["uid"] = name
        if int(name[1:]) % 2:  # An old Job is started by an update, and a new one by a patch.
            job["metadata"]["creationTimestamp"] = "2000-01-01T00:00:00Z"
        job["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = f"p{random.randrange(4)}"
        self._run_ms[name] = random.choice((10, 500, 2000))
        self._server.store("jobs", name, job | {"status": {}})
        users.acknowledged[name] = None
        if random.random() < 0.15:
            self._scheduler.sleep(random.randint(1, 2000))
            self._server.store("jobs", name, None)
            del users.acknowledged[name]
        elif random.random() < 0.15:
            self._scheduler.sleep(random.randint(1, 2000))
            if life := self._world.auditor.lives.get(name):
                users.send("cancel", {"name": life.spec["name"], "uid": name})

    def _on_change(self, plural, old, new):
        if plural != "jobs" or old is None:
            return
        name, auditor = old["metadata"]["name"], self._world.auditor
        if new and old["spec"]["suspend"] and not new["spec"]["suspend"] and not _has_ended(new):
            note = json.loads(new["metadata"]["annotations"]["tidegate/admission"])
            self._scheduler.counts["Job starts"] += 1
            auditor.started(name, note["admission"]["attempt"])
        elif _may_run(old) and not (new and _may_run(new)):
            auditor.stopped(name, succeeded=bool(new and _has_ended(new)))
        if new and new["spec"]["suspend"] != old["spec"]["suspend"]:
            self._scheduler.after(self._random.choice((2, 50, 600)), partial(self._control, name))

    def _control(self, name):
        job = self._server.objects["jobs"].get(name)
        if job is None or _has_ended(job) or job["spec"]["suspend"] != bool(job["status"].get("active")):
            return
        status = {} if job["spec"]["suspend"] else {"active": 1, "ready": 1, "startTime": str(self._scheduler.now)}
        self._server.store("jobs", name, job | {"status": status})
        if status:
            self._scheduler.after(self._run_ms[name], partial(self._complete, name, status["startTime"]))

    def _complete(self, name, start_time):
        job = self._server.objects["jobs"].get(name)
        if job and job["status"].get("startTime") == start_time and not job["spec"]["suspend"]:
            status = {"succeeded": 1, "conditions": [{"type": "Complete", "status": "True"}]}
            self._server.store("jobs", name, job | {"status": status})

    def close(self):
        for loop in self._loops:
            loop.close()


def _has_ended(job):
    return "conditions" in job["status"]


def _may_run(job):
    return not _has_ended(job) and (not job["spec"]["suspend"] or job["status"].get("active"))
