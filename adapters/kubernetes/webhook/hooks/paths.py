"""Where the API server sends each kind of review."""

from tidegate.adapters.kubernetes.kube.resources import Resource

VALIDATE = "/validate"
WARN = "/warn"
WARN_OF_KIND = "/warn-of-kind"
GUARD = "/guard"
ALLOCATION = "/allocation"
CLAIMING_POD = "/claiming-pod"
QUEUED_CLAIM = "/queued-claim"
CHILD_DELETION = "/child-deletion"
SUCCESSOR = "/successor"
DRIVER = "/driver"
ELASTIC_POD = "/elastic-pod"
PLACED_POD = "/placed-pod"
SEATED_POD = "/seated-pod"
CHILD_JOB = "/child-job"
SWITCHED_JOB = "/switched-job"
INTERRUPTED_POD = "/interrupted-pod"
DISMISSED_POD = "/dismissed-pod"
LARGER_POD = "/larger-pod"
LONG_DELETION = "/long-deletion"
RESIZED_POD = "/resized-pod"
MARKS = "/marks"


def mutation_of(resource: Resource) -> str:
    return f"/mutate/{qualified(resource)}"


def qualified(resource: Resource) -> str:
    return f"{resource.plural}.{resource.group or 'core'}"
