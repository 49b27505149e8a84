"""What the engine is told of a job's pods: that they are ready, have lost their gate, or are done for good."""

from collections.abc import Iterator

from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.engine.protocol.commands import Command, Ready, Reclaim, Ungate
from tidegate.engine.protocol.records import Workload


def progress_reports(scope: JobScope, job: GenericJob, record: Workload) -> Iterator[Command]:
    attempt = record.attempt if record.holds_quota else None
    ready = record.state == "Admitted" and scope.is_ready(job)
    if record.state == "Admitted" and ready != (record.pods_ready in ("Started", "Recovered")):
        yield Ready(**naming(record), attempt=attempt, ready=ready)
    elif record.state == "Admitted" and not ready and (due_at := job.pods_due_at()) > record.awaits_pods_since:
        yield Ready(**naming(record), attempt=attempt, ready=False, asked_at=due_at)
    if record.state == "Admitted" and (ungated := job.ungated(record.attempt)) > record.ungated_pods:
        yield Ungate(**naming(record), attempt=attempt, pods=ungated, is_group=job.is_pod_group)
    if (pods := job.reclaimable()) != (record.reclaimable or {}):
        yield Reclaim(**naming(record), attempt=attempt, pods=pods)
