"""The two webhook configurations, which decide when the API server calls us.

We fail closed, so everything matched here is refused while we are down. Hence the care to match only what we manage:
not other Jobs, not the adapter's own writes, and not an edit that only removes a finalizer.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kinds.scalable import Listing
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, Resource
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.adapters.kubernetes.webhook.hooks import paths
from tidegate.adapters.kubernetes.webhook.hooks.jobs import JobHooks
from tidegate.adapters.kubernetes.webhook.hooks.maker import job_rule, rule_for
from tidegate.adapters.kubernetes.webhook.hooks.pods import PodHooks
from tidegate.engine.model.basics.labels import GROUP
from tidegate.engine.model.config.configuration import Configuration

_API_VERSION = "admissionregistration.k8s.io/v1"
WEBHOOK_CONFIGURATION = "tidegate"
MUTATING = Resource(_API_VERSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False)
VALIDATING = Resource(_API_VERSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", False)

# A WorkloadPriorityClass has no rule beyond its schema.
_VALIDATED = [
    "admissionchecks",
    "clusterqueues",
    "cohorts",
    "localqueues",
    "provisioningrequestconfigs",
    "resourceflavors",
    "topologies",
    "workloads",
]


class Registration(NamedTuple):
    config: Configuration
    endpoint: Endpoint
    adapter_user: str
    integrations: Sequence[Integration]
    default_queue_namespaces: Collection[str] = ()
    scalable: Listing | None = None
    """Only the leader knows them. None keeps those that are registered."""

    def mutating(self) -> Json:
        jobs, pods = self._makers()
        guard = jobs.hook("workloads", paths.GUARD, [job_rule(WORKLOADS, ["CREATE", "UPDATE"])])
        hooks = [*jobs.mutating(self.default_queue_namespaces), *pods.mutating(), guard]
        return _configuration(MUTATING, [hook | {"reinvocationPolicy": "Never"} for hook in hooks])

    def validating(self, registered: Sequence[Json] = ()) -> Json:
        jobs, pods = self._makers()
        rule = rule_for(GROUP, "v1beta2", _VALIDATED, ["CREATE", "UPDATE"])
        # Creating a `default` LocalQueue widens the registration, which is a side effect.
        queues = jobs.hook("queues", paths.VALIDATE, [rule]) | {"sideEffects": "NoneOnDryRun"}
        hooks = [queues, *jobs.validating(self.scalable, registered), *pods.validating()]
        # The API server drops an empty list of rules, so such a hook would never look registered.
        return _configuration(VALIDATING, [hook for hook in hooks if hook["rules"]])

    def _makers(self) -> tuple[JobHooks, PodHooks]:
        shared = self.config, self.endpoint, self.adapter_user, self.integrations
        return JobHooks(*shared), PodHooks(*shared)


def _configuration(resource: Resource, hooks: list[Json]) -> Json:
    obj = manifest(_API_VERSION, resource.kind, WEBHOOK_CONFIGURATION, "", "adapter", webhooks=hooks)
    # Otherwise AKS adds to our namespace selectors, and we take its addition out again, for ever.
    obj["metadata"]["annotations"] = {"admissions.enforcer/disabled": "true"}
    return obj
