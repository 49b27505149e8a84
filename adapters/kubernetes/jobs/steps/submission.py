"""Gives the engine a job that it lacks: to be queued, or to be adopted under the admission that it runs with."""

from tidegate.adapters.kubernetes.jobs.edits import Edits
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.observing.past import past_of
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request
from tidegate.adapters.kubernetes.jobs.steps.stopping import stop
from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.hand_made import HandMade
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, dig
from tidegate.engine.model.basics.errors import InvalidError, decode
from tidegate.engine.protocol.commands import Adopt, Submit, Update, encode_command
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.submit_forms import check_submit

_MAX_ADOPTED_ANNOTATION = 1024


class Submitter:
    def __init__(self, cluster: Cluster, edits: Edits) -> None:
        self._cluster = cluster
        self._edits = edits

    def plan_unrecorded(self, observed: Observation, job: GenericJob, request: Request | None) -> Plan:
        """For a job of which the engine has no record."""
        if request and job.note and job.adoptable:
            return self.submit_or_adopt(observed, request, job.note)
        plan = Plan() if job.deleting else stop(job, "NotAdmitted", "Not admitted yet")
        if request and not job.deleting and names.ENDED not in job.metadata.annotations:
            plan.commands = self.submit_or_adopt(observed, request, None).commands
        return plan

    def submit_or_adopt(self, observed: Observation, request: Request, note: StartNote | None) -> Plan:
        fields = request.fields()
        stored = observed.slice or observed.stored
        is_name_reused = not observed.hand_made and true_condition(stored, "Finished") is not None
        afresh = self._edits.was_deleted(observed) or is_name_reused
        stored = None if afresh else stored
        fields["active"] = dig(stored, "spec", "active", default=True)
        fields["created_at"] = None if afresh else observed.place[0]
        fields["past"] = past_of(stored, is_adopted=note is not None)
        if note:
            fields["pod_sets"] = request.sized((observed.job or request.job).granted_sizes)
        plan = _adoption(observed.job or request.job, fields, note) if note else Plan([Submit(**fields)])
        # If Redis was emptied, an edited priority survives only on the Workload object.
        manifest = (
            HandMade(self._cluster, WORKLOADS, stored, observed.key) if stored and not observed.hand_made else None
        )
        if manifest and manifest.priority_class == fields["priority_class"] and "priority" in manifest.obj["spec"]:
            identity = {name: fields[name] for name in ("name", "namespace", "uid")}
            plan.sending(Update(**identity, priority=manifest.obj["spec"]["priority"]))
        return plan


def has_lost_admission(job: GenericJob, record: Workload) -> bool:
    """The job runs under an attempt that the log does not have, as after a failover of Redis."""
    return job.adoptable and not record.holds_quota and bool(job.note and job.note.admission.attempt > record.attempt)


def _adoption(job: GenericJob, fields: Json, note: StartNote) -> Plan:
    """Nothing that the tenant has written since the start may make the engine refuse it, or it would run for free."""
    annotations = {
        key: value
        for key, value in fields["annotations"].items()
        if len(value) <= _MAX_ADOPTED_ANNOTATION and not key.startswith(names.PREFIX)
    }
    annotations[names.PODS_DIGEST] = note.pods_digest or fields["annotations"][names.PODS_DIGEST]
    if (admission := note.whole_admission()) is None:
        return stop(job, "NotAdmitted", "The record of where its pods belong has been lost")
    started: Json = {"annotations": annotations, "admission": admission, "admitted_at": note.admitted_at or None}
    try:
        adopt = Adopt(**fields | started)
        check_submit(decode(encode_command(adopt), Adopt))
    except InvalidError as error:
        return stop(job, "NoMatchingWorkload", str(error))
    return Plan([adopt])
