"""Manifests of the kinds other than Job, and the least that a CRD needs to hold them. No operator acts on them."""

from tests.support.kubernetes.tenant import QUEUE
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import GROUP_INDEX, LEADER_NAME, SET_NAME, WORKER_INDEX
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS
from tidegate.adapters.kubernetes.kinds.rendered.train_job import CLUSTER_RUNTIMES, RUNTIMES
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tools.kubernetes import sample_manifests as samples

CUSTOM = {each.resource.kind: each.resource for each in INTEGRATIONS.values() if "." in each.resource.group}
CUSTOM |= {each.kind: each for each in (RUNTIMES, CLUSTER_RUNTIMES)}
_SCALED = {
    "JAXJob": ".spec.jaxReplicaSpecs.Worker.replicas",
    "PaddleJob": ".spec.paddleReplicaSpecs.Worker.replicas",
    "PyTorchJob": ".spec.pytorchReplicaSpecs.Worker.replicas",
    "LeaderWorkerSet": ".spec.replicas",
    "Render": ".spec.workers",
}


def crd(resource):
    made = samples.schemaless_crd(*resource[:3])
    made["spec"]["scope"] = "Namespaced" if resource.namespaced else "Cluster"
    if resource.group.endswith(".k8s.io"):
        made["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    if path := _SCALED.get(resource.kind):
        scale = {"specReplicasPath": path, "statusReplicasPath": ".status.replicas"}
        made["spec"]["versions"][0]["subresources"]["scale"] = scale
    return made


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


def leader_worker_set(replicas, size, **worker):
    pods = {"leaderTemplate": template(restartPolicy="Always"), "workerTemplate": template(restartPolicy="Always")}
    return {
        "replicas": replicas,
        "leaderWorkerTemplate": {"size": size, **pods, "workerTemplate": pods["workerTemplate"] | worker},
    }


def stateful_set_of_group(leader_worker_set, leader=None, replicas=None):
    """The spec of the leaders' StatefulSet, or of that of one leader's workers, as the operator writes it."""
    spec, selector = leader_worker_set["spec"], {SET_NAME: leader_worker_set["metadata"]["name"]}
    group = spec["leaderWorkerTemplate"]
    pod = group["workerTemplate" if leader else "leaderTemplate"]
    selector |= {GROUP_INDEX: leader.rpartition("-")[2]} if leader else {WORKER_INDEX: "0"}
    annotations = pod["metadata"]["annotations"] | ({LEADER_NAME: leader} if leader else {})
    return {
        "replicas": replicas or (group["size"] - 1 if leader else spec["replicas"]),
        "ordinals": {"start": 1 if leader else 0},
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": selector},
        "template": pod | {"metadata": {"labels": pod["metadata"]["labels"] | selector, "annotations": annotations}},
    }
