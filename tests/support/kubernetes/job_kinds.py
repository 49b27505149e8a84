"""Manifests of the kinds other than Job, and the least that a CRD needs to hold them. No operator acts on them."""

from tests.support.kubernetes.tenant import QUEUE
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tools.kubernetes import sample_manifests as samples

CUSTOM = {each.resource.kind: each.resource for each in INTEGRATIONS.values() if "." in each.resource.group}


def crd(resource):
    return samples.schemaless_crd(*resource[:3])


def manifest(resource, name, spec, queue=QUEUE, **metadata):
    labels = ({QUEUE_NAME: queue} if queue else {}) | metadata.pop("labels", {})
    metadata = {"name": name, "labels": labels, **metadata}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}


def template(cpu=1, **pod):
    return samples.pod_template({"cpu": str(cpu)}, **pod)


def replicated_pods(replicas, **more):
    """The spec of a Deployment or a StatefulSet."""
    pods = {"metadata": {"labels": {"app": "web"}}, **template(restartPolicy="Always")}
    return {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": pods, **more}


def replicated_job(name, replicas=1, **job):
    return {"name": name, "replicas": replicas, "template": {"spec": {"template": template(), **job}}}


def replica_specs(prefix, **replicas):
    return {f"{prefix}ReplicaSpecs": {role: {"replicas": n, "template": template()} for role, n in replicas.items()}}


def ray_cluster(**workers):
    groups = [{"groupName": name, "replicas": count, "template": template()} for name, count in workers.items()]
    return {"headGroupSpec": {"template": template()}, "workerGroupSpecs": groups}


def ray_job(**spec):
    return {"shutdownAfterJobFinishes": True, "rayClusterSpec": ray_cluster(small=2), **spec}


def conditions(*types):
    return {"conditions": [{"type": each, "status": "True", "message": f"it is {each}"} for each in types]}


def controlled_by(owner):
    metadata = owner["metadata"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    return [{**reference, "name": metadata["name"], "uid": metadata["uid"]}]
