"""Deletes a job that has been deactivated for longer than `afterDeactivatedByKueue`."""

import time

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.protocol.records import Workload


def expire_if_deactivated(job: GenericJob, record: Workload, plan: Plan) -> None:
    retention = job.cluster.config.object_retention_policies.workloads.after_deactivated_by_kueue
    if retention is None or record.active or not record.deactivation_cause or plan.write or job.deleting:
        return
    left_s = (record.deactivated_at + duration_ms(retention)) / 1000 - time.time()
    if left_s > 0:
        plan.again_in_s = left_s
    elif deletion := job.delete():
        plan.write, plan.notice = deletion, Notice("Deleted", f"Deactivated for longer than {retention}")
