"""The kinds of job that the configuration turns on."""

from tidegate.adapters.kubernetes.cluster import Cluster
from tidegate.adapters.kubernetes.kinds.base import Kind
from tidegate.adapters.kubernetes.kinds.batch_job import batch_jobs


def enabled_kinds(cluster: Cluster) -> list[Kind]:
    frameworks = cluster.config.integrations.frameworks
    return [batch_jobs(cluster)] if "batch/job" in frameworks else []
