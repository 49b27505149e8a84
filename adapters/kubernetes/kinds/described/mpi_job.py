"""MPIJobs. The operator makes the launcher's Job at once, even for a suspended one, and keeps it through every run.

Before 0.8 it never changes that Job's template, so each start is written there too. The Job is not made anew, as it has
the count of failures that `backoffLimit` applies to.
"""

from functools import cached_property, partial
from typing import Any

from tidegate.adapters.kubernetes.kinds.base import JOB_OUTCOMES, Cleanup, Write
from tidegate.adapters.kubernetes.kinds.children.owned import Owned
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.job import DescribedFinder
from tidegate.adapters.kubernetes.kinds.described.kubeflow import LABEL_PREFIX, KubeflowJob
from tidegate.adapters.kubernetes.kinds.described.replicated_jobs import unlock_template, with_jobs_restored
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms, time_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, Resource, dig

MPI_JOBS = Resource("kubeflow.org/v2beta1", "MPIJob", "mpijobs")
LAUNCHER_PERMISSIONS = {JOBS: "list watch patch delete", JOBS._replace(plural="jobs/status"): "patch"}

_TEMPLATE = ("spec", "mpiReplicaSpecs", "Launcher", "template")
_LAUNCHER_WAIT_S = 3
_HOST_DISCOVERY = "discover_hosts.sh"


class MpiJob(KubeflowJob):
    def __init__(self, jobs: Owned, *args: Any) -> None:
        super().__init__(*args)
        self._jobs = jobs

    @cached_property
    def _launcher(self) -> Json | None:
        """None once its outcome is decided: it needs its start time to end, and changing its template clears that."""
        named = (
            each for each in self._jobs.of(self.obj) if each["metadata"]["name"] == f"{self.metadata.name}-launcher"
        )
        return next((each for each in named if not true_condition(each, *JOB_OUTCOMES)), None)

    @property
    def fewest_workers(self) -> int | None:
        """`mpirun` aborts when it loses a host. Elastic Horovod does not, and is given the operator's list of hosts.

        Under `runLauncherAsWorker`, the operator also deletes the last of the workers that should stay.
        """
        is_elastic = _HOST_DISCOVERY in str(dig(self.obj, *_TEMPLATE, "spec", "containers"))
        return 1 if is_elastic and not dig(self.obj, "spec", "runLauncherAsWorker") else None

    @property
    def reports_active(self) -> bool:
        """A launcher that has yet to be suspended may make a pod, and its template cannot change."""
        is_due = self._launcher and not (self.running or self.deleting or self._launcher["spec"].get("suspend"))
        return super().reports_active or bool(is_due)

    @property
    def start_delay_s(self) -> float:
        """The operator may be making the launcher of a new job just now, from the template without the start."""
        age_s = (now_ms() - time_ms(self.obj["metadata"]["creationTimestamp"])) / 1000
        return 0 if self.running or self._launcher else max(0, _LAUNCHER_WAIT_S - age_s)

    def rewrite(self, new: Json) -> Write | None:
        if self._launcher and dig(new, *_TEMPLATE) and not dig(new, *self.suspend_path):
            return partial(self._start_with, self._launcher, new)
        return super().rewrite(new)

    async def _start_with(self, launcher: Json, started: Json) -> Json:
        """An apply also takes out what the last one added, as for a start that was cut short."""
        template = dig(started, *_TEMPLATE)
        metadata, spec = template["metadata"], template["spec"]
        labels = {key: value for key, value in metadata["labels"].items() if not key.startswith(LABEL_PREFIX)}
        placing: Json = {"nodeSelector": {}, "tolerations": [], "schedulingGates": []}
        applied = {
            "metadata": {"labels": labels, "annotations": metadata["annotations"]},
            "spec": {field: spec.get(field) or empty for field, empty in placing.items()},
        }
        identity = {field: launcher["metadata"][field] for field in ("namespace", "name", "uid")}
        job = {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": identity, "spec": {"template": applied}}
        await unlock_template(self.cluster.api, launcher)
        self.cluster.informer(JOBS).observe(await self.cluster.api.apply(JOBS, job))
        return await self.cluster.change(self.resource, self.obj, started)

    def stop(self, reason: str, message: str) -> Write | None:
        async def kept_jobs() -> list[Json]:
            return [self._launcher] if self._launcher else []

        return with_jobs_restored(self, kept_jobs, super().stop(reason, message))

    def cleanup(self) -> Cleanup | None:
        """For a launcher that came late and missed the start. The operator makes another once its pods have gone.

        A job that Kueue started has no charge, and its launcher may be at work, so that is left alone.
        """
        charge = _charge_in(dig(self.obj, *_TEMPLATE))
        if not (self._launcher and charge and self.adoptable) or self.deleting or self.ending():
            return None
        if _charge_in(self._launcher["spec"]["template"]) == charge:
            return None
        options = {"preconditions": {"resourceVersion": self._launcher["metadata"]["resourceVersion"]}}
        deletion = partial(self.cluster.api.delete, JOBS, self._launcher, propagationPolicy="Foreground", **options)
        return Cleanup(deletion, ("LauncherReplaced", "Its launcher was made without its admission"))


def _charge_in(template: Json | None) -> str:
    return str(dig(template, "metadata", "annotations", names.CHARGE, default=""))


class MpiJobFinder(DescribedFinder):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster, MPI_JOBS, BUILT_IN["kubeflow.org/mpijob"], lambda *args: MpiJob(self._jobs, *args))
        self._jobs: Owned = Owned(self, JOBS, lambda each: each["metadata"]["resourceVersion"])
