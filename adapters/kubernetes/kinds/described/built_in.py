"""The custom kinds that need no description from the user, by their name in `integrations.frameworks`."""

from msgspec.structs import replace

from tidegate.engine.model.basics.labels import ELASTIC_JOB
from tidegate.engine.model.basics.quantity import Quantity
from tidegate.engine.model.config.job_kinds import JobKind, PodSetDescription, RefusalRule


def _condition(*types: str) -> str:
    is_of_type = " || ".join(f"type == '{each}'" for each in types)
    return f"status.conditions[?status == 'True' && ({is_of_type})]"


_JOB_SET = JobKind(
    api_version="jobset.x-k8s.io/v1alpha2",
    kind="JobSet",
    plural="jobsets",
    pod_sets=(
        PodSetDescription(
            at="spec.replicatedJobs",
            name_from="name",
            template="template.spec.template",
            replicas="replicas",
            pods_per_replica="template.spec | min([not_null(parallelism, `1`), completions][?@ != `null`])",
        ),
    ),
    active="status.replicatedJobsStatus[].active",
    ready="sum(status.replicatedJobsStatus[].[ready, succeeded][] | [?@ != `null`])"
    " >= sum(spec.replicatedJobs[].not_null(replicas, `1`))",
    succeeded=_condition("Completed"),
    failed=_condition("Failed"),
    message=f"{_condition('Completed', 'Failed')}.message | [0]",
    succeeded_replicas="status.replicatedJobsStatus[].[name, succeeded]",
    may_restart="spec.failurePolicy.[maxRestarts, rules[?ends_with(action, 'IgnoreMaxRestarts')]]",
)


def _kubeflow(kind: str, prefix: str, roles: str, version: str = "v1") -> JobKind:
    return JobKind(
        api_version=f"kubeflow.org/{version}",
        kind=kind,
        plural=f"{kind.lower()}s",
        suspend="spec.runPolicy.suspend",
        pod_sets=tuple(
            PodSetDescription(
                at=f"spec.{prefix}ReplicaSpecs.{role}", name=role.lower(), template="template", replicas="replicas"
            )
            for role in roles.split()
        ),
        active="status.replicaStatuses.*.active",
        ready=_condition("Running"),
        succeeded=_condition("Succeeded"),
        failed=_condition("Failed"),
        message=f"{_condition('Succeeded', 'Failed')}.message | [0]",
        priority_class_name="spec.runPolicy.schedulingPolicy.priorityClass",
        refuse=(
            RefusalRule(
                when=f"keys(spec.{prefix}ReplicaSpecs)[?!contains({roles.split()}, @)]",
                field=f"spec.{prefix}ReplicaSpecs",
                message=f"may have only the roles {roles.replace(' ', ', ')}: others would run without quota",
            ),
        ),
    )


# The operator reports Failed as soon as a worker is evicted, but runs the job on until its launcher ends.
_MPI_JOB = replace(
    _kubeflow("MPIJob", "mpi", "Launcher Worker", "v2beta1"),
    failed=f"{_condition('Failed')} && (status.completionTime || !(status.conditions[?reason == 'MPIJobEvicted']))",
    ready=f"{_condition('Running')}"
    " || (status.replicaStatuses.*.active | sum(@)) >= sum(spec.mpiReplicaSpecs.*.not_null(replicas, `1`))",
)

# KubeRay keeps a group between its bounds, and starts none of a suspended one.
WORKER_REPLICAS = (
    "suspend && `0` || min([max([not_null(replicas, `0`), not_null(minReplicas, `0`)]), maxReplicas][?@ != `null`])"
)


def _ray_head(cluster: str) -> PodSetDescription:
    return PodSetDescription(at=f"{cluster}.headGroupSpec", name="head", template="template")


def _ray_workers(cluster: str) -> PodSetDescription:
    return PodSetDescription(
        at=f"{cluster}.workerGroupSpecs",
        name_from="groupName",
        template="template",
        replicas=WORKER_REPLICAS,
        pods_per_replica="max([not_null(numOfHosts, `1`), `1`])",
    )


def _no_autoscaling(cluster: str) -> RefusalRule:
    switch = f"{cluster}.enableInTreeAutoscaling"
    when = f"{switch} && metadata.annotations.\"{ELASTIC_JOB}\" != 'true'"
    return RefusalRule(
        when=when, field=switch, message=f'must be false, unless the job has the annotation {ELASTIC_JOB}: "true"'
    )


_RAY_CLUSTER = JobKind(
    api_version="ray.io/v1",
    kind="RayCluster",
    plural="rayclusters",
    pod_sets=(_ray_head("spec"), _ray_workers("spec")),
    active="status.state == 'ready'",
    ready="status.state == 'ready'",
    refuse=(_no_autoscaling("spec"),),
)

_CONFIG = "spec.rayClusterConfig"
_RAY_SERVICE = JobKind(
    api_version="ray.io/v1",
    kind="RayService",
    plural="rayservices",
    suspend=f"{_CONFIG}.suspend",
    pod_sets=(_ray_head(_CONFIG), _ray_workers(_CONFIG)),
    active=_condition("Ready"),
    ready=_condition("Ready"),
    refuse=(_no_autoscaling(_CONFIG),),
)

_CLUSTER = "spec.rayClusterSpec"
SUBMITTER_REQUESTS: dict[str, Quantity] = {"cpu": "500m", "memory": "200Mi"}
_BY_JOB = "(spec.submissionMode || 'K8sJobMode') == 'K8sJobMode'"
_RAY_JOB = JobKind(
    api_version="ray.io/v1",
    kind="RayJob",
    plural="rayjobs",
    pod_sets=(
        replace(_ray_head(_CLUSTER), when="spec.submissionMode != 'SidecarMode'"),
        replace(_ray_head(_CLUSTER), when="spec.submissionMode == 'SidecarMode'", added_requests=SUBMITTER_REQUESTS),
        _ray_workers(_CLUSTER),
        PodSetDescription(
            when=f"{_BY_JOB} && spec.submitterPodTemplate", name="submitter", template="spec.submitterPodTemplate"
        ),
        PodSetDescription(
            when=f"{_BY_JOB} && !(spec.submitterPodTemplate)", name="submitter", added_requests=SUBMITTER_REQUESTS
        ),
    ),
    active="status.jobDeploymentStatus && status.jobDeploymentStatus != 'Suspended'",
    # KubeRay goes on to Waiting once the cluster is ready, and does not copy the cluster's status then.
    ready="status.rayClusterStatus.state == 'ready' || status.jobDeploymentStatus == 'Waiting'",
    succeeded="contains(['Complete', 'Failed'], status.jobDeploymentStatus) && status.jobStatus == 'SUCCEEDED'",
    failed="contains(['Complete', 'Failed', 'ValidationFailed'], status.jobDeploymentStatus)",
    message="status.message",
    ignore="length(spec.clusterSelector) > `0`",
    refuse=(
        RefusalRule(
            when="!(spec.shutdownAfterJobFinishes)",
            field="spec.shutdownAfterJobFinishes",
            message="must be true, or the cluster would outlive its quota",
        ),
        _no_autoscaling(_CLUSTER),
    ),
)

BUILT_IN = {
    "jobset.x-k8s.io/jobset": _JOB_SET,
    "kubeflow.org/jaxjob": _kubeflow("JAXJob", "jax", "Worker"),
    "kubeflow.org/mpijob": _MPI_JOB,
    "kubeflow.org/paddlejob": _kubeflow("PaddleJob", "paddle", "Master Worker"),
    "kubeflow.org/pytorchjob": _kubeflow("PyTorchJob", "pytorch", "Master Worker"),
    "kubeflow.org/tfjob": _kubeflow("TFJob", "tf", "Chief Master PS Worker Evaluator"),
    "kubeflow.org/xgboostjob": _kubeflow("XGBoostJob", "xgb", "Master Worker"),
    "ray.io/raycluster": _RAY_CLUSTER,
    "ray.io/rayjob": _RAY_JOB,
    "ray.io/rayservice": _RAY_SERVICE,
}
