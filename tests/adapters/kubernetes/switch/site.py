"""A cluster on which the switch can run: scaling a Deployment starts or stops its program."""

import asyncio
import contextlib
import json

import pytest
import yaml

from tests.adapters.kubernetes.switch import imitation
from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, crd
from tests.support.kubernetes.stand_in_kubelet import StandInKubelet
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.kube.api import APPLY_PATCH, Api
from tidegate.adapters.kubernetes.kube.names import workload_name
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Resource
from tidegate.adapters.kubernetes.switch.administrator import Administrator
from tidegate.adapters.kubernetes.switch.directions import Wishes
from tidegate.adapters.kubernetes.switch.installations import CONFIG_MAPS
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import condition
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import ControlPlane
from tools.processes import free_port
from tools.redis_server import RedisServer


class InterruptionError(Exception):
    pass


class Site:
    """Use it as a context manager. It starts with Kueue in charge."""

    def __init__(self, folder):
        self.folder = folder
        self._ports = {"kueue": free_port(), "adapter": free_port()}
        self._cleanups = contextlib.ExitStack()

    def __enter__(self):
        enter = self._cleanups.enter_context
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self._cleanups)
            self.plane, self.redis = enter(ControlPlane(self.folder)), enter(RedisServer(self.folder))
            self.cli = enter(Tidegate(self.redis.url, self.folder))
            self.cli.env["KUBECONFIG"] = str(self.plane.kubeconfig)
            objects = [crd(CUSTOM[kind]) for kind in ("RayJob", "RayCluster")]
            objects += imitation.installation(self.plane, self._ports["kueue"])
            self.plane.kubectl("apply", "--server-side", "--field-manager=helm", "-f", "-", stdin=objects)
            programs = {"manager": self._kueue, "admitter": self._admitter, "adapter": self._adapter}
            self.kubelet = enter(StandInKubelet(self.plane, programs))
            self.plane.kubectl("wait", "--for=condition=Available", "deployments", "--all", "-A", "--timeout=120s")
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanups.close()

    def _kueue(self, pod):
        return imitation.running(self.plane, self._ports["kueue"])

    def _config(self, pod):
        namespace, path = pod["metadata"]["namespace"], self.folder / "config.json"
        text = self.plane.request("GET", CONFIG_MAPS.path(namespace, names.CONFIG_MAP))["data"][names.CONFIG_FILE]
        path.write_text(json.dumps(yaml.safe_load(text) | {"namespace": namespace}))
        return path

    def _admitter(self, pod):
        return self.cli.start("admitter", "--config", self._config(pod))

    def _adapter(self, pod):
        account = pod["spec"]["serviceAccountName"]
        token = self.plane.kubectl("create", "token", account, "--namespace", pod["metadata"]["namespace"]).strip()
        where = ["--kubeconfig", self.plane.kubeconfig_for(account, token)]
        where += ["--webhook-url", f"https://127.0.0.1:{self._ports['adapter']}"]
        adapter = self.cli.start("adapter", "kubernetes", *where, "--config", self._config(pod))
        adapter.wait_until(lambda: "the webhook is ready" in adapter.log(), "the adapter")
        return adapter

    def _with_api(self, work):
        async def run():
            async with Api.from_kubeconfig(str(self.plane.kubeconfig)) as api:
                return await work(api)

        return asyncio.run(run())

    def interrupt(self, way, step, writes, **wishes):
        """Switches until the step whose line starts with `step` has made that many writes."""

        async def switch(api):
            send, left = api.request, []

            async def request(method, *args, **options):
                if left and method != "GET":
                    left[0] -= 1
                    if left[0] < 0:
                        raise InterruptionError
                return await send(method, *args, **options)

            api.request = request
            admin = Administrator(api, lambda line: line.startswith(step) and left.append(writes), 60)
            found = await way.find(admin, Wishes(**wishes))
            await found.check()
            await found.go()

        with pytest.raises(InterruptionError):
            self._with_api(switch)

    def set_status_as_kueue(self, workload, status):
        """By server-side apply, so a field that is left out is cleared, unless someone else manages it."""
        metadata = {key: workload["metadata"][key] for key in ("name", "namespace")}
        body = {"apiVersion": WORKLOADS.api_version, "kind": WORKLOADS.kind, "metadata": metadata, "status": status}
        path, params = WORKLOADS.path_of(workload, "status"), {"fieldManager": "kueue-admission", "force": "true"}
        return self._with_api(lambda api: api.request("PATCH", path, body, params, APPLY_PATCH))

    def queue_as_kueue(self, job, pod_sets, name="", annotations=None):
        """`pod_sets` has a count and a template for each name."""
        metadata, resource = job["metadata"], Resource(job["apiVersion"], job["kind"], "")
        name = name or workload_name(resource, metadata["name"], metadata["uid"])
        listed = [{"name": each, "count": count, "template": pods} for each, (count, pods) in pod_sets.items()]
        spec = {"queueName": metadata["labels"][labels.QUEUE_NAME], "priority": 0, "active": True, "podSets": listed}
        workload = samples.kueue_object("Workload", name, metadata["namespace"], spec=spec)
        workload["metadata"] |= {
            "finalizers": [labels.RESOURCE_IN_USE],
            "labels": {labels.JOB_UID: metadata["uid"]},
            "annotations": annotations or {},
            "ownerReferences": controlled_by(job),
        }
        return self.plane.request("POST", WORKLOADS.path(metadata["namespace"]), workload)

    def admit_as_kueue(self, workload, queue, **more):
        """Each pod takes one CPU of the flavor that has the ClusterQueue's name."""
        assignments = [
            {"name": each["name"], "count": each["count"], "flavors": {"cpu": queue}}
            | {"resourceUsage": {"cpu": str(each["count"])}, **more}
            for each in workload["spec"]["podSets"]
        ]
        conditions = [condition(each, True, each, "", now_ms()) for each in ("QuotaReserved", "Admitted")]
        admission = {"clusterQueue": queue, "podSetAssignments": assignments}
        self.set_status_as_kueue(workload, {"admission": admission, "conditions": conditions})

    def installed_objects(self):
        """What an installation consists of, without what the cluster adds to it."""
        kinds = "crds,clusterroles,clusterrolebindings,apiservices,deployments,configmaps,namespaces"
        kinds += ",mutatingwebhookconfigurations,validatingwebhookconfigurations"
        listed = eventually(lambda: self.plane.kubectl("get", kinds, "-A", "-o", "json", "--show-managed-fields"))
        found = {}
        for obj in json.loads(listed)["items"]:
            metadata = obj.pop("metadata")
            if metadata.get("labels", {}).get("app.kubernetes.io/name") in ("kueue", "tidegate"):
                obj.pop("status", None)
                obj.pop("rules" if "aggregationRule" in obj else "", None)
                managers = [each for each in metadata["managedFields"] if each["manager"] == "helm"]
                marks = {"labels": metadata["labels"], "annotations": metadata.get("annotations"), "helm": managers}
                found[obj["kind"], metadata["name"]] = obj | ({} if obj["kind"] == "Deployment" else marks)
        return found
