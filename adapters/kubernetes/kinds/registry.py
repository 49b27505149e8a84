"""Every kind of job, and those that a configuration turns on. A new kind is one more entry in `INTEGRATIONS`."""

from functools import partial

from tidegate.adapters.kubernetes.kinds.apps.finders import DeploymentFinder, StatefulSetFinder
from tidegate.adapters.kubernetes.kinds.apps.group_review import (
    claim_group_pod,
    covers_wrapped_worker,
    review_leader_worker_set,
)
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import LEADER_WORKER_SETS, LeaderWorkerSetFinder
from tidegate.adapters.kubernetes.kinds.apps.review import (
    claim_deployments_pod,
    claim_stateful_sets_pod,
    review_deployment,
    review_stateful_set,
)
from tidegate.adapters.kubernetes.kinds.batch.finder import BatchJobFinder
from tidegate.adapters.kubernetes.kinds.batch.review import review_batch_job
from tidegate.adapters.kubernetes.kinds.children.conditions import unlabelled_job_condition
from tidegate.adapters.kubernetes.kinds.children.owners import REPLICA_SETS, external_kinds
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.job import DescribedFinder, DescribedJob
from tidegate.adapters.kubernetes.kinds.described.job_set import JobSet
from tidegate.adapters.kubernetes.kinds.described.kubeflow import KubeflowJob
from tidegate.adapters.kubernetes.kinds.described.mpi_job import LAUNCHER_PERMISSIONS, MpiJobFinder
from tidegate.adapters.kubernetes.kinds.described.ray import (
    RAY_CLUSTERS,
    RAY_JOBS,
    RayCluster,
    RayClusterOwnerFinder,
    RayJob,
)
from tidegate.adapters.kubernetes.kinds.described.ray_service import RAY_SERVICES, RayServiceFinder, review_ray_service
from tidegate.adapters.kubernetes.kinds.described.replicated_jobs import RESTORE_PERMISSIONS
from tidegate.adapters.kubernetes.kinds.described.review import review_described
from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.integration import JOB_PERMISSIONS, Integration
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kinds.pods.finder import PodFinder
from tidegate.adapters.kubernetes.kinds.pods.review import pod_conditions, review_pod
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import APP_WRAPPERS, AppWrapper
from tidegate.adapters.kubernetes.kinds.rendered.review import review_rendered
from tidegate.adapters.kubernetes.kinds.rendered.spark import SPARK_APPLICATIONS, SparkApplication, covers_executor
from tidegate.adapters.kubernetes.kinds.rendered.train_job import (
    CLUSTER_RUNTIMES,
    JOB_SETS,
    RUNTIMES,
    TRAIN_JOBS,
    TrainJobFinder,
    review_train_job,
)
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS, Resource
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.config.job_kinds import JobKind
from tidegate.engine.model.files import FileError


def _described(kind: JobKind, job_type: type[DescribedJob] = DescribedJob) -> Integration:
    resource = Resource(kind.api_version, kind.kind, kind.plural)
    return Integration(
        resource,
        lambda cluster, _: DescribedFinder(cluster, resource, kind, job_type),
        partial(review_described, kind),
    )


def _built_in(name: str, job_type: type[DescribedJob] = DescribedJob) -> Integration:
    return _described(BUILT_IN[name], job_type)._replace(has_user_roles=True)


# By name in `integrations.frameworks`.
INTEGRATIONS: dict[str, Integration] = {
    "batch/job": Integration(
        JOBS,
        lambda cluster, _: BatchJobFinder(cluster),
        review_batch_job,
        JOB_PERMISSIONS | {"": "get list watch patch delete create update", "/status": "patch"},
        has_user_roles=True,
    ),
    "deployment": Integration(
        DEPLOYMENTS,
        lambda cluster, _: DeploymentFinder(cluster),
        review_deployment,
        {"": "get"},
        reviewed_subresources=("scale",),
        queued_as_pods=True,
        claims_pod=claim_deployments_pod,
    ),
    "statefulset": Integration(
        STATEFUL_SETS,
        StatefulSetFinder,
        review_stateful_set,
        reviewed_subresources=("scale",),
        queued_as_pods=True,
        claims_pod=claim_stateful_sets_pod,
    ),
    "leaderworkerset.x-k8s.io/leaderworkerset": Integration(
        LEADER_WORKER_SETS,
        LeaderWorkerSetFinder,
        review_leader_worker_set,
        other_permissions={STATEFUL_SETS: "get"},
        reviewed_subresources=("scale",),
        queued_as_pods=True,
        claims_pod=claim_group_pod,
        covers_pod=covers_wrapped_worker,
        has_user_roles=True,
    ),
    "jobset.x-k8s.io/jobset": _built_in("jobset.x-k8s.io/jobset", JobSet)._replace(
        other_permissions=RESTORE_PERMISSIONS
    ),
    **{name: _built_in(name, KubeflowJob) for name in BUILT_IN if name.startswith("kubeflow.org/")},
    **{
        name: _built_in(name, KubeflowJob)._replace(reviewed_subresources=("scale",))
        for name in ("kubeflow.org/jaxjob", "kubeflow.org/paddlejob", "kubeflow.org/pytorchjob")
    },
    "kubeflow.org/mpijob": _built_in("kubeflow.org/mpijob")._replace(
        make_finder=lambda cluster, _: MpiJobFinder(cluster), other_permissions=LAUNCHER_PERMISSIONS
    ),
    "ray.io/raycluster": _built_in("ray.io/raycluster", RayCluster),
    "ray.io/rayjob": _built_in("ray.io/rayjob")._replace(
        make_finder=lambda cluster, _: RayClusterOwnerFinder(cluster, RAY_JOBS, BUILT_IN["ray.io/rayjob"], RayJob),
        permissions=JOB_PERMISSIONS | {"/status": "patch"},
        other_permissions={RAY_CLUSTERS: "list watch patch delete"},
    ),
    "ray.io/rayservice": Integration(
        RAY_SERVICES,
        lambda cluster, _: RayServiceFinder(cluster),
        review_ray_service,
        other_permissions={RAY_CLUSTERS: "list watch patch delete"},
        has_user_roles=True,
    ),
    "workload.codeflare.dev/appwrapper": Integration(
        APP_WRAPPERS, lambda cluster, _: ObjectFinder(cluster, APP_WRAPPERS, AppWrapper, optional=True), review_rendered
    ),
    "trainer.kubeflow.org/trainjob": Integration(
        TRAIN_JOBS,
        lambda cluster, _: TrainJobFinder(cluster),
        review_train_job,
        other_permissions=dict.fromkeys((RUNTIMES, CLUSTER_RUNTIMES, JOB_SETS), "list watch") | RESTORE_PERMISSIONS,
        has_user_roles=True,
    ),
    "sparkoperator.k8s.io/sparkapplication": Integration(
        SPARK_APPLICATIONS,
        lambda cluster, _: ObjectFinder(cluster, SPARK_APPLICATIONS, SparkApplication, optional=True),
        review_rendered,
        covers_pod=covers_executor,
        is_stock=False,
        has_user_roles=True,
    ),
    "pod": Integration(
        PODS,
        lambda cluster, _: PodFinder(cluster),
        review_pod,
        JOB_PERMISSIONS | {"/status": "patch"},
        reviewed_subresources=("resize",),
        queued_as_pods=True,
    ),
}


CRON_JOBS = Resource("batch/v1", "CronJob", "cronjobs")
# Kinds that are not queued, although what they make can be: the kind that each makes, and where that gets its labels.
MAKERS = {
    CRON_JOBS: (JOBS, "spec.jobTemplate.metadata.labels"),
    Resource("apps/v1", "DaemonSet", "daemonsets"): (PODS, "spec.template.metadata.labels"),
    REPLICA_SETS: (PODS, "spec.template.metadata.labels"),
    Resource("v1", "ReplicationController", "replicationcontrollers"): (PODS, "spec.template.metadata.labels"),
}


def check_frameworks(config: Configuration, source: str) -> None:
    """`source` is the file that gave it."""
    for index, name in enumerate(config.integrations.frameworks):
        if name not in INTEGRATIONS:
            problem = f"{shown(name)} is not one of {', '.join(INTEGRATIONS)}"
            raise FileError(source, f"integrations.frameworks[{index}]", problem)


def enabled_integrations(config: Configuration) -> list[Integration]:
    """Pods come last, so that a StatefulSet is found before the plain group that its Pods also form."""
    named = {name: each for name, each in INTEGRATIONS.items() if name in config.integrations.frameworks}
    # The user's description of a kind replaces the built-in one.
    described = (_described(each) for each in config.tidegate.kubernetes.job_kinds)
    chosen = (*named.values(), *(each._replace(reviewed_subresources=("scale",)) for each in described))
    by_kind = {(each.resource.group, each.resource.kind): each for each in chosen}
    enabled = [each for each in by_kind.values() if each.resource != PODS]
    unlabelled = unlabelled_job_condition(config, [each.resource for each in enabled])
    enabled = [each._replace(also_when=unlabelled) for each in enabled]
    if any(each.queued_as_pods for each in named.values()):
        also_when, only_when = pod_conditions(config, [each.resource for each in enabled])
        review = partial(review_pod, kinds=named)
        enabled.append(INTEGRATIONS["pod"]._replace(review=review, also_when=also_when, only_when=only_when))
    return enabled


def unqueued_kinds(config: Configuration) -> list[Resource]:
    """The kinds that users may expect to be queued, and that are not."""
    queued = [each.resource for each in enabled_integrations(config) if each.resource != PODS]
    queued += [PODS] if "pod" in config.integrations.frameworks else []
    taken = {(each.group, each.kind) for each in (*queued, *external_kinds(config))}
    known = (*(each.resource for each in INTEGRATIONS.values()), *MAKERS)
    return [each for each in known if (each.group, each.kind) not in taken]


def job_finders(cluster: Cluster) -> list[JobFinder]:
    """In the order of `enabled_integrations`. They are made in reverse, as others build on the finder of Pods."""
    finders: dict[Resource, JobFinder] = {}
    for each in reversed(enabled_integrations(cluster.config)):
        finders[each.resource] = each.make_finder(cluster, finders)
    return list(reversed(finders.values()))
