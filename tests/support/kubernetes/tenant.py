"""A namespace with a queue of its own on the shared control plane, and what tests do in it.

There is no kubelet, so a test moves pods along by writing their status.
"""

import contextlib
import json
import secrets

from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube import resources
from tidegate.adapters.kubernetes.kube.names import workload_name
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, LOCAL_QUEUES, PODS, WORKLOADS, dig
from tidegate.adapters.kubernetes.webhook.configurations import VALIDATING, WEBHOOK_CONFIGURATION
from tidegate.engine.model.basics.labels import PRIORITY_CLASS
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ApiError

RESOURCES = {each.kind: each for each in vars(resources).values() if isinstance(each, resources.Resource)}
QUEUE = "main"


class Tenant:
    """Its namespace, ClusterQueue and flavor all have the name `name`. Its LocalQueue is `main`."""

    def __init__(self, installed, labels=None):
        self.installed = installed
        self.plane = installed.plane
        self.name = f"t-{secrets.token_hex(4)}"
        self._cluster_scoped = []
        self.plane.request("POST", resources.NAMESPACES.path(), samples.namespace(self.name, labels))

    def create(self, manifest, resource=None, user="admin"):
        resource = resource or RESOURCES[manifest["kind"]]
        created = self.plane.request("POST", resource.path(self.name), manifest, user=user)
        if not resource.namespaced:
            self._cluster_scoped.append(resource.path_of(created))
        return created

    def get(self, resource, name):
        try:
            return self.plane.request("GET", resource.path(self.name, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def list(self, resource, selector=""):
        return self.plane.request("GET", f"{resource.path(self.name)}?labelSelector={selector}")["items"]

    def patch(self, resource, name, patch, subresource="", user="admin"):
        return self.plane.request("PATCH", resource.path(self.name, name, subresource), patch, user=user)

    def delete(self, resource, name, propagation="Background"):
        self.plane.request("DELETE", resource.path(self.name, name), {"propagationPolicy": propagation})

    def unreviewed(self, method, path, body):
        """A write that our webhook does not see, as are those of the adapter, and were those of Kueue."""
        self.plane.tokens["adapter"] = json.loads(self.installed.kubeconfig.read_text())["users"][0]["user"]["token"]
        return self.plane.request(method, f"{path}?fieldManager=tidegate", body, user="adapter")

    @contextlib.contextmanager
    def outage(self):
        assert self.installed.adapter.stop() == 0
        try:
            yield
        finally:
            self.installed.adapter.start()
            self.installed.wait_until_attached()

    def unregister_checks(self):
        """For an adapter that is down: the cluster is as before the installation, until it is back."""
        self.plane.request("PATCH", VALIDATING.path("", WEBHOOK_CONFIGURATION), {"webhooks": None})
        eventually(self._lets_a_queue_in)

    def _lets_a_queue_in(self):
        """The API server takes a moment to read the registration."""
        with contextlib.suppress(ApiError):
            queue = samples.local_queue("probe", self.name, self.name)
            return self.plane.request("POST", f"{LOCAL_QUEUES.path(self.name)}?dryRun=All", queue)
        return None

    def let_in(self, user):
        """Gives a user the rights of a tenant: Kubernetes' `edit` role, and Kueue's for batch users."""
        for role in ("edit", "kueue-batch-user-role"):
            binding = samples.role_binding(f"{user}-{role}", role, user)
            self.plane.request(
                "POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.name}/rolebindings", binding
            )
        eventually(
            lambda: (
                self.plane.try_kubectl("auth", "can-i", "create", "pods", "-n", self.name, user=user).returncode == 0
            )
        )

    def queue(self, cpu=1, flavor_spec=None, **spec):
        self.create(samples.kueue_object("ResourceFlavor", self.name, spec=flavor_spec or {}))
        self.create(samples.cluster_queue(self.name, {self.name: {"cpu": cpu}}, **spec))
        self.create(samples.local_queue(QUEUE, self.name, self.name))
        return self

    def set_quota(self, cpu):
        groups = samples.resource_groups({self.name: {"cpu": cpu}})
        self.patch(CLUSTER_QUEUES, self.name, {"spec": {"resourceGroups": groups}})

    def priority_label(self, value):
        name = f"{self.name}-{value}"
        self.create(samples.kueue_object("WorkloadPriorityClass", name, value=value))
        return {PRIORITY_CLASS: name}

    def job_manifest(self, name, cpu=1, queue=QUEUE, labels=None, annotations=None, pod=None, **spec):
        template = samples.pod_template({"cpu": str(cpu)}, **(pod or {}))
        manifest = samples.job(name, self.name, queue, {}, **{"template": template, **spec})
        manifest["metadata"]["labels"] |= labels or {}
        manifest["metadata"]["annotations"] = annotations or {}
        return manifest

    def job(self, name, *args, **options):
        return self.create(self.job_manifest(name, *args, **options))

    def running(self):
        """The names of the Jobs that are not suspended and have not finished."""
        jobs = [job for job in self.list(JOBS) if not true_condition(job, "Complete", "Failed")]
        return {job["metadata"]["name"] for job in jobs if not job["spec"]["suspend"]}

    def wait_running(self, *names):
        eventually_equal(self.running, set(names))

    def counts(self):
        """The LocalQueue's pending and admitted workloads."""
        status = self.get(LOCAL_QUEUES, QUEUE).get("status", {})
        return status.get("pendingWorkloads"), status.get("admittedWorkloads")

    def wait_counts(self, pending, admitted):
        eventually_equal(self.counts, (pending, admitted))

    def used_cpu(self):
        flavors = dig(self.get(CLUSTER_QUEUES, self.name), "status", "flavorsReservation")
        return flavors and flavors[0]["resources"][0]["total"]

    def pods(self, job):
        """Those that have not ended."""
        pods = self.list(PODS, f"batch.kubernetes.io/job-name={job}")
        return [p for p in pods if p["status"]["phase"] in ("Pending", "Running") and not deleting(p)]

    def wait_pods(self, job, count=1):
        """Also waits for the Job to count them, as that is all the adapter sees."""
        eventually_equal(lambda: (len(self.pods(job)), self.get(JOBS, job)["status"].get("active", 0)), (count, count))
        return self.pods(job)

    def set_pod(self, pod, phase, ready=False):
        status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(ready)}]}
        self.patch(PODS, pod["metadata"]["name"], {"status": status}, "status")

    def finish(self, job, count=1, phase="Succeeded"):
        for pod in self.wait_pods(job, count):
            self.set_pod(pod, phase)

    def workload_name(self, job):
        return workload_name(JOBS, job, self.get(JOBS, job)["metadata"]["uid"])

    def workload(self, job):
        name = self.workload_name(job)
        return eventually(lambda: self.get(WORKLOADS, name))

    def wait_condition(self, job, type_, status="True", reason=None):
        return self.wait_workload_condition(self.workload_name(job), type_, status, reason)

    def wait_workload_condition(self, name, type_, status="True", reason=None):
        def found():
            conditions = dig(self.get(WORKLOADS, name), "status", "conditions", default=[])
            condition = next((each for each in conditions if each["type"] == type_), None)
            assert condition and condition["status"] == status and reason in (None, condition["reason"]), conditions
            return condition

        return eventually(found)

    def record(self, job):
        """The engine's record of the Job's workload."""
        return self.record_named(self.workload_name(job))

    def record_named(self, workload):
        data = self.installed.redis.client.hget("{tidegate}:workloads", f"{self.name}/{workload}")
        return json.loads(data) if data else {}

    def wait_state(self, job, state):
        eventually_equal(lambda: self.record(job).get("state"), state)

    def events(self, name):
        events = [each for each in self.list(resources.EVENTS) if each["involvedObject"]["name"] == name]
        return {each["reason"]: each["message"] for each in events if each["source"].get("component") == "tidegate"}

    def clear(self):
        """Leaves nothing for the next adapter to queue. The namespace stays, as deleting one is slow."""
        for resource in (JOBS, WORKLOADS, LOCAL_QUEUES):
            self.plane.request("DELETE", resource.path(self.name), {"propagationPolicy": "Background"})
        for path in reversed(self._cluster_scoped):
            try:
                self.plane.request("DELETE", path)
                self.plane.request("PATCH", path, {"metadata": {"finalizers": None}})
            except ApiError as error:
                if error.status != 404:
                    raise


def deleting(obj):
    return "deletionTimestamp" in obj["metadata"]
