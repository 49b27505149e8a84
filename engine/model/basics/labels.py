"""The labels and annotations through which jobs talk to Kueue, and so to us."""

GROUP = "kueue.x-k8s.io"
API_VERSION = f"{GROUP}/v1beta2"
OLD_API_VERSION = f"{GROUP}/v1beta1"

# Labels that users put on a job.
QUEUE_NAME = f"{GROUP}/queue-name"
PRIORITY_CLASS = f"{GROUP}/priority-class"
MAX_EXEC_TIME = f"{GROUP}/max-exec-time-seconds"

# Annotations that users put on a job. The prebuilt name may also be a label.
MIN_PARALLELISM = f"{GROUP}/job-min-parallelism"
COMPLETIONS_EQUAL_PARALLELISM = f"{GROUP}/job-completions-equal-parallelism"
ADMISSION_GATED_BY = f"{GROUP}/admission-gated-by"
PREBUILT_WORKLOAD_NAME = f"{GROUP}/prebuilt-workload-name"
ELASTIC_JOB = f"{GROUP}/elastic-job"

# Annotations on a pod template that ask for topology-aware placement.
REQUIRED_TOPOLOGY = f"{GROUP}/podset-required-topology"
PREFERRED_TOPOLOGY = f"{GROUP}/podset-preferred-topology"
UNCONSTRAINED_TOPOLOGY = f"{GROUP}/podset-unconstrained-topology"
SLICE_TOPOLOGY = f"{GROUP}/podset-slice-required-topology"
SLICE_SIZE = f"{GROUP}/podset-slice-size"
SLICE_CONSTRAINTS = f"{GROUP}/podset-slice-required-topology-constraints"
POD_SET_GROUP_NAME = f"{GROUP}/podset-group-name"
TOPOLOGY_ANNOTATIONS = (
    REQUIRED_TOPOLOGY,
    PREFERRED_TOPOLOGY,
    UNCONSTRAINED_TOPOLOGY,
    SLICE_TOPOLOGY,
    SLICE_SIZE,
    SLICE_CONSTRAINTS,
    POD_SET_GROUP_NAME,
)

# Labels on a node.
HOSTNAME = "kubernetes.io/hostname"
NODE_POOL = "tidegate/pool"

# Written on pods at their start: three labels and an annotation.
POD_SET = f"{GROUP}/podset"
LOCAL_QUEUE_NAME = f"{GROUP}/local-queue-name"
CLUSTER_QUEUE_NAME = f"{GROUP}/cluster-queue-name"
WORKLOAD = f"{GROUP}/workload"

JOB_UID = f"{GROUP}/job-uid"
STOPPING = f"{GROUP}/stopping"
RESOURCE_IN_USE = f"{GROUP}/resource-in-use"
MULTIKUEUE = f"{GROUP}/multikueue"  # As a Job's `managedBy`, and as an AdmissionCheck's controller.
PROVISIONING_CONTROLLER = f"{GROUP}/provisioning-request"

NAMESPACE_NAME = "kubernetes.io/metadata.name"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
