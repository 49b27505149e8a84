"""Where the visibility API is, for its server, its manifests and its clients.

Tidegate's own answers are in Kueue's group too. A group of their own would need a third APIService, and one that is
left without a server, as after a return to Kueue, stops every namespace from being deleted.
"""

from tidegate.adapters.kubernetes.kube.resources import Resource

GROUP = "visibility.kueue.x-k8s.io"
VERSIONS = ("v1beta2", "v1beta1")
"""The preferred one first."""

PENDING_WORKLOADS = "pendingworkloads"
SUMMARY_KIND = "PendingWorkloadsSummary"
EXPLANATIONS = Resource(f"{GROUP}/{VERSIONS[0]}", "Explanation", "explanations")
HISTORIES = Resource(f"{GROUP}/{VERSIONS[0]}", "History", "histories")
