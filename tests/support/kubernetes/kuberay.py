"""What KubeRay, and the operator of an AppWrapper that holds its kinds, would make."""

from tests.support.kubernetes.job_kinds import CUSTOM, controlled_by, ray_cluster
from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.fields import parts_of
from tidegate.adapters.kubernetes.kinds.described.ray import RAY_CLUSTERS, REDIS_FINALIZER
from tidegate.adapters.kubernetes.kinds.start import add_to_template
from tidegate.adapters.kubernetes.kube.patches import copy_of
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine.model.basics.labels import QUEUE_NAME

FAULT_TOLERANT = ray_cluster() | {"gcsFaultToleranceOptions": {"redisAddress": "redis"}}

_CLEANUP_SIZE = {"cpu": "200m", "memory": "256Mi"}
_CLUSTER_FIELDS = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}


def unwrap(tenant, wrapper, index=0):
    component = copy_of(wrapper["spec"]["components"][index])
    inner = component["template"]
    parts = parts_of(BUILT_IN[f"ray.io/{inner['kind'].lower()}"], inner)
    for part, info in zip(parts, component.get("podSetInfos", ()), strict=False):
        add_to_template(part.template, info)
    name, owners = inner["metadata"]["name"], controlled_by(wrapper)
    return tenant.add(CUSTOM[inner["kind"]], name, inner["spec"], queue=None, ownerReferences=owners)


def make_cluster(tenant, owner, name="cluster", **metadata):
    """A fault-tolerant one, for a job of any kind."""
    if owner["kind"] == "AppWrapper":
        owner = unwrap(tenant, owner)
    if owner["kind"] == RAY_CLUSTERS.kind:
        name = owner["metadata"]["name"]
    else:
        queue = QUEUE if QUEUE_NAME in owner["metadata"].get("labels", ()) else None
        spec = owner["spec"][_CLUSTER_FIELDS[owner["kind"]]]
        tenant.add(RAY_CLUSTERS, name, spec, queue=queue, ownerReferences=controlled_by(owner))
    return tenant.patch(RAY_CLUSTERS, name, {"metadata": {"finalizers": [REDIS_FINALIZER], **metadata}})


def cleanup_job(cluster):
    template = copy_of(cluster["spec"]["headGroupSpec"]["template"])
    marks = template.setdefault("metadata", {})
    marks["labels"] = marks.get("labels", {}) | {"ray.io/node-type": "redis-cleanup"}
    template["spec"]["containers"][0]["resources"] = {"requests": _CLEANUP_SIZE, "limits": _CLEANUP_SIZE}
    return _job(cluster, marks | {"name": "cleanup"}, {"backoffLimit": 0, "template": template})


def submitter_job(ray_job):
    return _job(ray_job, {"name": ray_job["metadata"]["name"]}, {"template": ray_job["spec"]["submitterPodTemplate"]})


def create_as_reviewed(tenant, job):
    """The webhook may not know its owner yet, so it is asked with dry runs until it holds the Job back."""

    def answer():
        spec = tenant.plane.request("POST", f"{JOBS.path(tenant.name)}?dryRun=All", job)["spec"]
        return spec["suspend"] and spec["template"]["spec"]

    template = job["spec"]["template"] | {"spec": eventually(answer)}
    return tenant.create(job | {"spec": job["spec"] | {"suspend": True, "template": template}})


def let_go(tenant, cluster):
    tenant.patch(RAY_CLUSTERS, cluster["metadata"]["name"], {"metadata": {"finalizers": None}})


def _job(owner, metadata, spec):
    metadata = metadata | {"ownerReferences": controlled_by(owner)}
    return {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": metadata, "spec": spec}
