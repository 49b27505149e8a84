"""The record that registers a kind of job. The reconciler, the webhook and the roles are all derived from it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Resource

PodClaim = Callable[[ReviewContext, Review], Awaitable[bool]]
Finders = Mapping[Resource, JobFinder]

# Some clusters let only those who may update an object's finalizers make it the owner of a Workload.
JOB_PERMISSIONS = {"": "get list watch patch delete", "/finalizers": "update"}


class Integration(NamedTuple):
    resource: Resource
    make_finder: Callable[[Cluster, Finders], JobFinder]
    """Gets the finders that have been made so far, among them that of Pods if the kind is `queued_as_pods`."""
    review: Callable[[ReviewContext, Review], Awaitable[None]]
    """Called when an object that is or may become managed is created, or has its spec or metadata edited."""
    permissions: Mapping[str, str] = JOB_PERMISSIONS
    """The verbs that the adapter needs, by subresource."""
    other_permissions: Mapping[Resource, str] = {}
    """The verbs that it needs on what its jobs make, other than pods."""
    reviewed_subresources: tuple[str, ...] = ()
    """Those through which its size can change. Their updates come to `review` too."""
    queued_as_pods: bool = False
    """It has no suspend field, so its Pods are gated. Turning it on also turns on the watch and review of Pods."""
    claims_pod: PodClaim | None = None
    """Asked about a new Pod whose template it has marked with its name. If it says yes, the Pod is gated."""
    covers_pod: PodClaim | None = None
    """Asked about a new Pod that no operator has made. If it says yes, the Pod runs on the quota of one of its jobs."""
    is_stock: bool = True
    """It is turned on in the configuration that comes with the installation."""
    has_user_roles: bool = False
    """The installation has an editor and a viewer role for it, as Kueue's does."""
    also_when: str = ""
    """A CEL condition for objects that need a review although they have no queue label."""
    only_when: str = ""
    """A CEL condition that every reviewed object must meet."""
