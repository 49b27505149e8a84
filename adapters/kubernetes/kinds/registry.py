"""The kinds of job that the configuration turns on."""

from tidegate.adapters.kubernetes.cluster import Cluster
from tidegate.adapters.kubernetes.kinds.apps import DeploymentKind, stateful_sets
from tidegate.adapters.kubernetes.kinds.base import Kind
from tidegate.adapters.kubernetes.kinds.batch_job import batch_jobs
from tidegate.adapters.kubernetes.kinds.built_in import described_kinds
from tidegate.adapters.kubernetes.kinds.described import DescribedKind
from tidegate.adapters.kubernetes.kinds.pods import PodKind

POD_FRAMEWORKS = frozenset({"pod", "deployment", "statefulset"})


def enabled_kinds(cluster: Cluster) -> list[Kind]:
    """Pods come last: where their group's key is also a StatefulSet's, the first kind has it."""
    frameworks = cluster.config.integrations.frameworks
    kinds = [batch_jobs(cluster)] if "batch/job" in frameworks else []
    kinds += (DescribedKind(cluster, *each) for each in described_kinds(cluster.config).items())
    if POD_FRAMEWORKS.isdisjoint(frameworks):
        return kinds
    pods = PodKind(cluster)
    if "deployment" in frameworks:
        kinds.append(DeploymentKind(cluster))
    if "statefulset" in frameworks:
        kinds.append(stateful_sets(cluster, pods))
    return [*kinds, pods]
