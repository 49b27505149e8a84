"""The kinds of job that the configuration turns on, each with its reviewer. The adapter's RBAC follows this too."""

from tidegate.adapters.kubernetes.resources import JOBS
from tidegate.adapters.kubernetes.webhook.jobs import JobRule, review_batch_job
from tidegate.engine.model.configuration import Configuration


def job_rules(config: Configuration) -> list[JobRule]:
    return [JobRule(JOBS, review_batch_job)] if "batch/job" in config.integrations.frameworks else []
