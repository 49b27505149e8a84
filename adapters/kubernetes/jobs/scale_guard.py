"""Holds back the start of a job until the webhook is registered for its `scale`."""

from tidegate.adapters.kubernetes.jobs.deferred import postponement
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.scalable import ScalableObjects


def hold_until_registered(scalable: ScalableObjects, plan: Plan, observed: Observation) -> None:
    """If the registration keeps failing, the job does not hold quota meanwhile."""
    record, job = observed.record, observed.job
    scalable.note(observed.key, job, is_recorded=record is not None)
    is_starting = record and record.state == "Admitted" and job and not job.running
    if record and is_starting and scalable.awaits_registration(observed.key):
        plan.write = plan.notice = None
        if scalable.refusal:
            plan.sending(postponement(record, f"its scale cannot be guarded by the webhook: {scalable.refusal}"))
