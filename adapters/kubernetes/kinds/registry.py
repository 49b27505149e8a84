"""The kinds of job that the configuration turns on."""

from tidegate.adapters.kubernetes.kinds.apps.finders import DeploymentFinder, stateful_sets
from tidegate.adapters.kubernetes.kinds.base import JobFinder
from tidegate.adapters.kubernetes.kinds.batch.job import batch_jobs
from tidegate.adapters.kubernetes.kinds.described.built_in import described_kinds
from tidegate.adapters.kubernetes.kinds.described.job import DescribedFinder
from tidegate.adapters.kubernetes.kinds.pods.finder import PodFinder
from tidegate.adapters.kubernetes.kube.cluster import Cluster

POD_FRAMEWORKS = frozenset({"pod", "deployment", "statefulset"})


def job_finders(cluster: Cluster) -> list[JobFinder]:
    """Pods come last: where their group's key is also a StatefulSet's, the first kind has it."""
    frameworks = cluster.config.integrations.frameworks
    kinds = [batch_jobs(cluster)] if "batch/job" in frameworks else []
    kinds += (DescribedFinder(cluster, *each) for each in described_kinds(cluster.config).items())
    if POD_FRAMEWORKS.isdisjoint(frameworks):
        return kinds
    pods = PodFinder(cluster)
    if "deployment" in frameworks:
        kinds.append(DeploymentFinder(cluster))
    if "statefulset" in frameworks:
        kinds.append(stateful_sets(cluster, pods))
    return [*kinds, pods]
