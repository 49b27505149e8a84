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


class KubeflowJob(DescribedJob):
    @property
    def can_shrink(self) -> bool:
        """The operator counts a pod that it removes as failed, and these two kinds fail with any pod."""
        if self.resource.kind == "TFJob":
            return bool(dig(self.obj, "spec", "enableDynamicWorker"))
        return self.resource.kind != "XGBoostJob"

    def ranked(self, pod_set: Json, part: Part) -> Json:
        """An MPIJob's launcher takes the index 0 if it runs as a worker."""
        if part.name == "worker" and dig(self.obj, "spec", "runLauncherAsWorker"):
            pod_set = {**pod_set, "template": with_index_offset(pod_set["template"], 1)}
        return {**pod_set, "topologyRequest": {"podIndexLabel": KUBEFLOW_INDEX}}

    def start(self, workload: Workload) -> Write | None:
        """If its user has suspended it, the operator may be about to delete the pods that still run."""
        return None if self.active else after_last_run(self, JOB_NAME, super().start(workload))
