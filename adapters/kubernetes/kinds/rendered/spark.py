"""SparkApplications. The operator makes only the driver, which then makes the executors."""

import time

from tidegate.adapters.kubernetes.kinds.base import JobEnding, controller_of
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, annotation, label
from tidegate.adapters.kubernetes.kinds.rendered import spark_pods
from tidegate.adapters.kubernetes.kinds.review import ReviewContext
from tidegate.adapters.kubernetes.kinds.start import additions
from tidegate.adapters.kubernetes.kinds.suspendable import ObjectFinder, SuspendableJob
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.patches import child
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.model.objects.workloads import prebuilt_workload_name
from tidegate.engine.protocol.records import workload_key

SPARK_APPLICATIONS = Resource("sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications")

_MAX_MESSAGE = 4096
_UNSEEN_POD_S = 10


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
        return self._state in ("SUBMITTED", "RUNNING", "SUSPENDING")

    @property
    def ready(self) -> bool:
        states = dig(self.obj, "status", "executorState", default={}).values()
        started = sum(each in ("RUNNING", "COMPLETED") for each in states)
        return self._state == "RUNNING" and started >= self.pods_needed(self.obj)["executor"]

    def ending(self) -> JobEnding | None:
        """Under a restart policy a failed submission is tried again, and ends as FAILED."""
        may_retry = (dig(self.obj, "spec", "restartPolicy", "type") or "Never") != "Never"
        if self._state not in ("COMPLETED", "FAILED") and (self._state != "SUBMISSION_FAILED" or may_retry):
            return None
        message = dig(self.obj, "status", "applicationState", "errorMessage", default="")
        return JobEnding("Succeeded" if self._state == "COMPLETED" else "Failed", message[:_MAX_MESSAGE])


class SparkFinder(ObjectFinder):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster, SPARK_APPLICATIONS, SparkApplication, optional=True)
        self._let_in: dict[tuple[str, str], float] = {}  # When, by workload and pod.

    def has_seat(self, key: str, name: str, seats: int, live: set[str], *, dry_run: bool) -> bool:
        """A driver makes its executors faster than the informer sees them, so those just let in count too."""
        now = time.monotonic()
        self._let_in = {
            (of, pod): at
            for (of, pod), at in self._let_in.items()
            if now - at < _UNSEEN_POD_S and not (of == key and pod in live)
        }
        taken = (live | {pod for of, pod in self._let_in if of == key}) - {name}
        if len(taken) < seats and not dry_run:
            self._let_in[key, name] = now
        return len(taken) < seats


async def covers_executor(context: ReviewContext, review: Review) -> bool:
    """A driver has only a tenant's rights, so a Pod is taken for its executor only if the quota has room for it."""
    obj, finder = review.obj, context.scope.finder_for(*SPARK_APPLICATIONS[:2])
    key = workload_key(obj["metadata"]["namespace"], annotation(obj, labels.WORKLOAD))
    if not isinstance(finder, SparkFinder) or label(obj, labels.POD_SET) != "executor":
        return False
    job, live = finder.job(key), context.scope.pods.live(key)
    if not (isinstance(job, SparkApplication) and job.note and job.running and not job.ending()):
        return False
    drivers = {pod.uid for pod in live if pod.controller and pod.controller.uid == job.metadata.uid}
    executor = convert_without_nulls(spark_pods.pod_template(job.obj["spec"], "executor")["spec"], PodSpec)
    if dig(controller_of(obj), "uid") not in drivers or not Pod(obj, context.cluster.signer).fits(executor):
        return False
    name, seats = obj["metadata"].get("name") or str(time.monotonic()), sum(job.pods_needed(job.obj).values())
    return finder.has_seat(key, name, seats, {pod.name for pod in live}, dry_run=review.dry_run)
