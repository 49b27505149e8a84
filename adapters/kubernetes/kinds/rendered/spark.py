"""SparkApplications. The operator makes only the driver, which then makes the executors."""

from tidegate.adapters.kubernetes.kinds.base import JobEnding, Write
from tidegate.adapters.kubernetes.kinds.children.seats import add_seat_gate, gate_for_a_seat
from tidegate.adapters.kubernetes.kinds.described.last_run import after_last_run
from tidegate.adapters.kubernetes.kinds.pods.pod import annotation
from tidegate.adapters.kubernetes.kinds.rendered import spark_pods
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kinds.start import additions
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.workloads import prebuilt_workload_name
from tidegate.engine.protocol.records import Workload, workload_key

SPARK_APPLICATIONS = Resource("sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications")

APP_NAME = "sparkoperator.k8s.io/app-name"

_MAX_MESSAGE = 4096
_SUBMITTING = ("PENDING_RERUN", "RESUMING", "SUBMISSION_FAILED")
"""In these states the operator may be running spark-submit, which takes seconds and makes the driver."""


class SparkApplication(SuspendableJob):
    def pod_sets(self) -> list[Json]:
        if prebuilt_workload_name(self.metadata):
            raise InvalidError(f"metadata.labels[{labels.PREBUILT_WORKLOAD_NAME}]", "is not for a SparkApplication")
        spark_pods.check_application(self.obj["spec"])
        return super().pod_sets()

    def pod_sets_in(self, obj: Json) -> list[Json]:
        counts = self.pods_needed(obj).items()
        return [
            {"name": role, "count": n, "template": spark_pods.pod_template(obj["spec"], role)} for role, n in counts
        ]

    def store_templates(self, obj: Json, pod_sets: list[Json]) -> None:
        spec = obj["spec"]
        spec.pop("nodeSelector", None)  # The operator refuses it beside those of the roles, which now include it.
        for role, template in ((each["name"], each["template"]) for each in pod_sets):
            own, added = child(spec, role), additions(spark_pods.given_template(spec, role), template)
            for field in ("labels", "annotations", "nodeSelector", "tolerations"):
                own.pop(field, None)
                own |= {field: added[field]} if field in added else {}
            dig(own, "template", "spec", default={}).pop("schedulingGates", None)
            if gates := template["spec"].get("schedulingGates"):
                child(own, "template", "spec").setdefault("containers", [{"name": f"spark-kubernetes-{role}"}])
                own["template"]["spec"]["schedulingGates"] = gates

    def pods_needed(self, obj: Json) -> dict[str, int]:
        return {role: spark_pods.pod_count(obj["spec"], role) for role in spark_pods.ROLES}

    @property
    def _state(self) -> str:
        return str(dig(self.obj, "status", "applicationState", "state"))

    @property
    def reports_active(self) -> bool:
        return self._state in (*_SUBMITTING, "SUBMITTED", "RUNNING", "SUSPENDING")

    def start(self, workload: Workload) -> Write | None:
        return None if self.note and self.active else after_last_run(self, APP_NAME, super().start(workload))

    def annotate(self, key: str, value: str) -> Write | None:
        """After any write the operator cannot record the submission, and then waits for ever for that driver to go."""
        return None if self.running and self._state in _SUBMITTING else super().annotate(key, value)

    @property
    def ready(self) -> bool:
        states = dig(self.obj, "status", "executorState", default={}).values()
        started = sum(each in ("RUNNING", "COMPLETED") for each in states)
        return self._state == "RUNNING" and started >= self.pods_needed(self.obj)["executor"]

    @property
    def why_not_to_suspend(self) -> str:
        """The operator would suspend it even now, and run it again from the start."""
        return "its driver has ended" if self._state in ("SUCCEEDING", "FAILING") else ""

    def ending(self) -> JobEnding | None:
        """A failed submission is tried again under a restart policy, or if a suspension has interrupted it."""
        may_retry = not self.running or (dig(self.obj, "spec", "restartPolicy", "type") or "Never") != "Never"
        if self._state not in ("COMPLETED", "FAILED") and (self._state != "SUBMISSION_FAILED" or may_retry):
            return None
        message = dig(self.obj, "status", "applicationState", "errorMessage", default="")
        return JobEnding("Succeeded" if self._state == "COMPLETED" else "Failed", message[:_MAX_MESSAGE])


async def gate_driver(context: ReviewContext, review: Review) -> None:
    """A driver that is refused fails its application. Behind a gate it can wait for quota, if it turns out larger."""
    obj = review.obj
    key = workload_key(obj["metadata"]["namespace"], annotation(obj, labels.WORKLOAD))
    charge, job = Charge.on(obj, key, context.cluster.signer), context.scope.cached_parent(obj)
    is_charged = charge and charge.owner.uid == dig(controller_of(obj), "uid")
    is_adopted = job and job.key == key and job.note  # Kueue started it, so its pods have no charge.
    if (is_charged or is_adopted) and not obj["spec"].get("nodeName"):
        add_seat_gate(obj)


async def covers_executor(context: ReviewContext, review: Review) -> bool:
    """A driver has only a tenant's rights, so each of its Pods waits until the quota has room for it."""
    obj, scope = review.obj, context.scope
    if dig(controller_of(obj), "kind") != "Pod":
        return False
    for informer in (context.cluster.informer(SPARK_APPLICATIONS), scope.pods.informer):
        await informer.synced.wait()  # A replica answers from its first moment.
    key = workload_key(obj["metadata"]["namespace"], annotation(obj, labels.WORKLOAD))
    finder = scope.finder_for(*SPARK_APPLICATIONS[:2])
    job = finder.job(key) if finder else None
    if not (job and job.note and job.running and not job.ending()):
        return False
    drivers = {pod.uid for pod in scope.pods.live(key) if pod.controller and pod.controller.uid == job.metadata.uid}
    return dig(controller_of(obj), "uid") in drivers and gate_for_a_seat(job, obj, obj["spec"])
