"""What Kubeflow's kinds need beyond their descriptions."""

from tidegate.adapters.kubernetes.kinds.described.fields import Part
from tidegate.adapters.kubernetes.kinds.described.job import DescribedJob
from tidegate.adapters.kubernetes.kinds.topology import KUBEFLOW_INDEX, with_index_offset
from tidegate.adapters.kubernetes.kube.resources import Json, dig


class KubeflowJob(DescribedJob):
    can_shrink = True

    def ranked(self, pod_set: Json, part: Part) -> Json:
        """An MPIJob's launcher takes the index 0 if it runs as a worker."""
        if part.name == "worker" and dig(self.obj, "spec", "runLauncherAsWorker"):
            pod_set = {**pod_set, "template": with_index_offset(pod_set["template"], 1)}
        return {**pod_set, "topologyRequest": {"podIndexLabel": KUBEFLOW_INDEX}}
