"""What Kubeflow's kinds need beyond their descriptions."""

from tidegate.adapters.kubernetes.kinds.base import Write
from tidegate.adapters.kubernetes.kinds.described.fields import Part
from tidegate.adapters.kubernetes.kinds.described.job import DescribedJob
from tidegate.adapters.kubernetes.kinds.described.last_run import after_last_run
from tidegate.adapters.kubernetes.kinds.topology import KUBEFLOW_INDEX, with_index_offset
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.protocol.records import Workload

LABEL_PREFIX = "training.kubeflow.org/"
JOB_NAME = f"{LABEL_PREFIX}job-name"
ELASTIC_KINDS = ("PyTorchJob", "TFJob")
"""Those that can give up workers, and whose workers decide their outcome."""


class KubeflowJob(DescribedJob):
    scaled_pod_set = "worker"

    @property
    def can_shrink(self) -> bool:
        """Also if it has shrunk already, and an edit has since ruled out any further lowering."""
        return self.fewest_workers is not None or bool(self._kept)

    def fewest_pods(self, pod_set: str) -> int | None:
        """Without a pod of any other role, the job fails, or counts as a success, or its operator ignores it."""
        return self.fewest_workers if pod_set == "worker" else None

    @property
    def fewest_workers(self) -> int | None:
        """Only elastic training can lose workers: in any other, those that remain wait for a world of the old size.

        The operator counts a pod that it removes as failed. Under `ExitCode` that fails the job if the code is below
        128, and under `Never` it fails a PyTorchJob of which another worker is not running at that moment.
        """
        kind, spec = self.resource.kind, self.obj.get("spec")
        if kind == "TFJob" and _restart_policy(spec, "tf") != "ExitCode":
            return 1 if dig(spec, "enableDynamicWorker") else None
        if kind == "PyTorchJob" and _restart_policy(spec, "pytorch") not in ("Never", "ExitCode"):
            least = dig(spec, "elasticPolicy", "minReplicas", default=dig(spec, "elasticPolicy", "maxReplicas"))
            return max(least, 1) if isinstance(least, int) else None
        return None

    def ranked(self, pod_set: Json, part: Part) -> Json:
        """An MPIJob's launcher takes the index 0 if it runs as a worker."""
        if part.name == "worker" and dig(self.obj, "spec", "runLauncherAsWorker"):
            pod_set = {**pod_set, "template": with_index_offset(pod_set["template"], 1)}
        return {**pod_set, "topologyRequest": {"podIndexLabel": KUBEFLOW_INDEX}}

    def start(self, workload: Workload) -> Write | None:
        """If its user has suspended it, the operator may be about to delete the pods that still run."""
        return None if self.active else after_last_run(self, JOB_NAME, super().start(workload))


def _restart_policy(spec: Json | None, prefix: str) -> object:
    return dig(spec, f"{prefix}ReplicaSpecs", "Worker", "restartPolicy")
