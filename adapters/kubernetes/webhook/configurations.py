"""The two webhook configurations, which decide when the API server calls us.

We fail closed, so everything matched here is refused while we are down. Hence the care to match only what we manage:
not other Jobs, not the adapter's own writes, and not an edit that only removes a finalizer.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from tidegate.adapters.kubernetes.devices.component import RESOURCE_CLAIMS
from tidegate.adapters.kubernetes.kinds.children.conditions import (
    EMPTIES_NAMESPACES,
    OWNERS_CHANGED,
    OwnerConditions,
    child_deletion_condition,
    runs_unmarked_condition,
)
from tidegate.adapters.kubernetes.kinds.children.owners import external_kinds, has_operator
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE, SLICE_NAME
from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kinds.pods.pod import MANAGED
from tidegate.adapters.kubernetes.kinds.registry import unqueued_kinds
from tidegate.adapters.kubernetes.kinds.rendered.spark import SPARK_APPLICATIONS
from tidegate.adapters.kubernetes.kinds.scalable import Listing
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import FIELD_MANAGER
from tidegate.adapters.kubernetes.kube.names import SEAT
from tidegate.adapters.kubernetes.kube.own_objects import manifest
from tidegate.adapters.kubernetes.kube.pods.started_pods import max_grace_s
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, WORKLOADS, Json, Resource
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.adapters.kubernetes.webhook.larger_pods import QUEUES_BY_ITSELF, WAITS_FOR_A_SEAT, may_be_larger_condition
from tidegate.engine.model.basics.labels import GROUP, NAMESPACE_NAME, POD_SET, QUEUE_NAME, WORKLOAD
from tidegate.engine.model.config.configuration import Configuration

_API_VERSION = "admissionregistration.k8s.io/v1"
WEBHOOK_CONFIGURATION = "tidegate"
MUTATING = Resource(_API_VERSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False)
VALIDATING = Resource(_API_VERSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", False)

VALIDATE_PATH = "/validate"
WARN_PATH = "/warn"
WARN_OF_KIND_PATH = "/warn-of-kind"
GUARD_PATH = "/guard"
ALLOCATION_PATH = "/allocation"
CLAIMING_POD_PATH = "/claiming-pod"
QUEUED_CLAIM_PATH = "/queued-claim"
CHILD_DELETION_PATH = "/child-deletion"
DRIVER_PATH = "/driver"
ELASTIC_POD_PATH = "/elastic-pod"
PLACED_POD_PATH = "/placed-pod"
SEATED_POD_PATH = "/seated-pod"
CHILD_JOB_PATH = "/child-job"
INTERRUPTED_POD_PATH = "/interrupted-pod"
LARGER_POD_PATH = "/larger-pod"
LONG_DELETION_PATH = "/long-deletion"
RESIZED_POD_PATH = "/resized-pod"
MARKS_PATH = "/marks"
DEFAULT_QUEUE_PREFIX = "default-queue."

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
_POD_MAKERS = {
    "": ["replicationcontrollers"],
    "apps": ["daemonsets", "deployments", "replicasets", "statefulsets"],
    "batch": ["cronjobs", "jobs"],
}
_FAILS_OPEN = {"failurePolicy": "Ignore", "timeoutSeconds": 1}
_OPPOSITES = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}
_EDITED = " || ".join(
    ["request.operation == 'CREATE'"]
    + [f"object.{part} != oldObject.{part}" for part in ("?spec", "metadata.?labels", "metadata.?annotations")]
    + [OWNERS_CHANGED]
)
_SUCCEEDS_AFTER_DELETION = (
    "has(oldObject.metadata.deletionTimestamp) && object.status.phase == 'Succeeded'"
    " && oldObject.status.phase != 'Succeeded'"
    " && 'batch.kubernetes.io/job-tracking' in oldObject.metadata.?finalizers.orValue([])"
)
_MAY_DRAIN = "authorizer.group('').resource('nodes').check('patch').allowed()"
# The claim controller and the garbage collector may write a pod's status. No tenant may.
_TENANT_FREES_CLAIM = (
    f"(object == null || {OWNERS_CHANGED} || !object.metadata.?labels[?'{names.QUEUED_CLAIM}'].hasValue())"
    " && !authorizer.group('').resource('pods').subresource('status').check('patch').allowed()"
    f" && !{EMPTIES_NAMESPACES}"
)


def mutate_path(resource: Resource) -> str:
    return f"/mutate/{_qualified(resource)}"


def _qualified(resource: Resource) -> str:
    return f"{resource.plural}.{resource.group or 'core'}"


def _requirement(key: str, operator: str, values: Collection[str] = ()) -> Json:
    return {"key": key, "operator": operator} | ({"values": sorted(values)} if values else {})


def _selector(*requirements: Json) -> Json:
    return {"matchExpressions": list(requirements)} if requirements else {}


class Registration(NamedTuple):
    """Every default is spelled out, so that what the API server returns can be compared with what we want."""

    config: Configuration
    endpoint: Endpoint
    adapter_user: str
    integrations: Sequence[Integration]
    default_queue_namespaces: Collection[str] = ()
    scalable: Listing | None = None
    """Only the leader knows them. None keeps those that are registered."""

    def mutating(self) -> Json:
        hooks = [
            _also(hook, "concerned", kind.only_when) for kind in self.integrations for hook in self._job_hooks(kind)
        ]
        hooks += [
            *self._child_job_hooks(),
            *self._child_pod_hooks(),
            self._interrupted_pod_hook(),
            *self._marks_hooks(),
            *self._driver_hooks(),
        ]
        hooks.append(self._hook("workloads", GUARD_PATH, [_job_rule(WORKLOADS, ["CREATE", "UPDATE"])]))
        return _configuration(MUTATING, [hook | {"reinvocationPolicy": "Never"} for hook in hooks])

    def validating(self, registered: Sequence[Json] = ()) -> Json:
        rule = _rule(GROUP, "v1beta2", _VALIDATED, ["CREATE", "UPDATE"])
        # Creating a `default` LocalQueue widens the registration, which is a side effect.
        queues = self._hook("queues", VALIDATE_PATH, [rule]) | {"sideEffects": "NoneOnDryRun"}
        hooks = [queues, *self._warning_hooks(), self._unqueued_kinds_hook(), *self._child_deletion_hooks()]
        hooks += [self._elastic_pod_hook(), self._placed_pod_hook(), self._seated_pod_hook(), self._resized_pod_hook()]
        hooks += [*self._larger_pod_hooks(), *self._long_deletion_hooks()]
        hooks += self._device_hooks() if self.config.resources.device_class_mappings else []
        hooks += self._queued_scale_hooks(registered)
        # The API server drops an empty list of rules, so such a hook would never look registered.
        return _configuration(VALIDATING, [hook for hook in hooks if hook["rules"]])

    def _managed_namespaces(self) -> list[Json]:
        selector = self.config.managed_namespaces
        equalities = [_requirement(key, "In", [value]) for key, value in selector.match_labels.items()]
        # Whatever labels they are given: a webhook that guards its own pods could never start again.
        never = _requirement(NAMESPACE_NAME, "NotIn", {"kube-system", self.config.namespace})
        requirements = [*equalities, *json.loads(msgspec.json.encode(selector.match_expressions))]
        return requirements if never in requirements else [*requirements, never]

    def _job_hooks(self, kind: Integration) -> Iterator[Json]:
        resource = kind.resource
        managed, path, name = self._managed_namespaces(), mutate_path(resource), _qualified(resource)
        rules = [_job_rule(resource, ["CREATE", "UPDATE"])]
        for subresource in kind.reviewed_subresources:
            hook = self._hook(f"{subresource}.{name}", path, [_update_rule(resource, subresource)], _selector(*managed))
            # A Scale does not show whether its object is ours. `_queued_scale_hooks` fail closed for those that are.
            yield hook | {"failurePolicy": "Ignore"} if subresource == "scale" else hook
        if self.config.manage_jobs_without_queue_name:
            yield self._hook(name, path, rules, _selector(*managed))
            return
        yield self._hook(name, path, rules, _selector(*managed), "Exists")
        if kind.also_when:
            hook = self._hook(f"unlabelled.{name}", path, rules, _selector(*managed), "DoesNotExist")
            yield from _sparing_unqueued_children(_also(hook, "managed", kind.also_when), [resource])
        if self.default_queue_namespaces:
            namespaces = _selector(*managed, _requirement(NAMESPACE_NAME, "In", self.default_queue_namespaces))
            rules = [_job_rule(resource, ["CREATE"])]
            yield self._hook(DEFAULT_QUEUE_PREFIX + name, path, rules, namespaces, "DoesNotExist")

    def _queued_scale_hooks(self, registered: Sequence[Json]) -> Iterator[Json]:
        for resource in (kind.resource for kind in self.integrations):
            rules, listed = [_update_rule(resource, "scale")], (self.scalable or {}).get(resource, {})
            namespaces = _selector(*self._managed_namespaces(), _requirement(NAMESPACE_NAME, "In", listed))
            hook = self._hook(f"queued-scale.{_qualified(resource)}", mutate_path(resource), rules, namespaces)
            if self.scalable is None:
                kept = (each for each in registered if each["name"] == hook["name"])
                yield from (each | {"clientConfig": hook["clientConfig"]} for each in kept)
            elif listed:
                named = json.dumps({namespace: each for namespace, each in listed.items() if each}, sort_keys=True)
                yield _also(hook, "listed", f"request.name in {named}[?request.namespace].orValue([request.name])")

    def _kinds_with_operators(self) -> list[Resource]:
        return [each.resource for each in self.integrations if has_operator(each.resource)]

    def _child_deletion_hooks(self) -> Iterator[Json]:
        if parents := self._kinds_with_operators():
            rules = [_job_rule(each, ["DELETE"]) for each in (JOBS, *parents)]
            hook = self._hook("child-deletions", CHILD_DELETION_PATH, rules, _selector(*self._managed_namespaces()))
            hook["matchConditions"] = [{"name": "by-a-tenant", "expression": child_deletion_condition(parents)}]
            yield from _sparing_unqueued_children(hook, [JOBS, *parents])

    def _elastic_pod_hook(self) -> Json:
        marks = f"labels[?'{POD_SET}']", f"annotations[?'{WORKLOAD}']", f"annotations[?'{SLICE_NAME}']"
        escapes = [f"object.metadata.?{each} != oldObject.metadata.?{each}" for each in marks]
        escapes.append(_loses_gate(ELASTIC_GATE))
        condition = f"oldObject.metadata.?annotations[?'{SLICE_NAME}'].hasValue() && ({' || '.join(escapes)})"
        return self._edited_pod_hook("elastic-pods", ELASTIC_POD_PATH, condition)

    def _placed_pod_hook(self) -> Json:
        """Without its gate a pod could take the room that is reserved for another job."""
        return self._edited_pod_hook("placed-pods", PLACED_POD_PATH, _loses_gate(TOPOLOGY_GATE))

    def _seated_pod_hook(self) -> Json:
        before, after = (f"{each}.metadata.?labels[?'{SEAT}'].hasValue()" for each in ("oldObject", "object"))
        return self._edited_pod_hook("seated-pods", SEATED_POD_PATH, f"{_loses_gate(SEAT)} || {before} != {after}")

    def _edited_pod_hook(self, name: str, path: str, condition: str) -> Json:
        hook = self._hook(name, path, [_job_rule(PODS, ["UPDATE"])], _selector(*self._managed_namespaces()))
        return _also(hook, "escapes", condition) | {"objectSelector": _selector(_requirement(POD_SET, "Exists"))}

    def _device_hooks(self) -> Iterator[Json]:
        """A queued pod's claims are labelled before they can be allocated, and no tenant can undo that."""

        def hook(name: str, path: str, rule: Json, condition: str, *requirements: Json) -> Json:
            return self._hook(name, path, [rule], _selector(*self._managed_namespaces())) | {
                "objectSelector": _selector(*requirements),
                "matchConditions": [{"name": "concerned", "expression": condition}],
                "sideEffects": "NoneOnDryRun",
            }

        names_claims = "object.?status.?resourceClaimStatuses != oldObject.?status.?resourceClaimStatuses"
        claiming = CLAIMING_POD_PATH, _update_rule(PODS, "status"), names_claims
        is_gated = _requirement(MANAGED, "Exists"), _requirement(POD_SET, "DoesNotExist")
        yield hook("claiming-pods", *claiming, _requirement(POD_SET, "Exists"))
        yield hook("claiming-gated-pods", *claiming, *is_gated)

        is_labelled, rule = _requirement(names.QUEUED_CLAIM, "Exists"), _job_rule(RESOURCE_CLAIMS, ["UPDATE", "DELETE"])
        yield hook("queued-claims", QUEUED_CLAIM_PATH, rule, _TENANT_FREES_CLAIM, is_labelled)

        before, after = (f"{each}.?status.?reservedFor.orValue([])" for each in ("oldObject", "object"))
        gains_a_pod = f"{after}.exists(pod, !(pod in {before}))"
        allocation = ALLOCATION_PATH, _update_rule(RESOURCE_CLAIMS, "status"), gains_a_pod
        yield hook("queued-allocations", *allocation, is_labelled)
        # For claims from before the registration, and those that kube-scheduler makes from a pod's own requests.
        is_unlabelled = _requirement(names.QUEUED_CLAIM, "DoesNotExist")
        yield hook("allocations", *allocation, is_unlabelled) | {"failurePolicy": "Ignore"}

    def _child_job_hooks(self) -> Iterator[Json]:
        """Only a queued job's Job that would replace a pod while it still runs has to wait for us."""
        if parents := self._kinds_with_operators():
            rules, managed = [_job_rule(JOBS, ["CREATE"])], _selector(*self._managed_namespaces())
            hook = self._hook("child-jobs", CHILD_JOB_PATH, rules, managed)
            has_a_parent = OwnerConditions(parents).has_owner("object")
            needs_policy = f"object.spec.?podReplacementPolicy.orValue('') != 'Failed' && {has_a_parent}"
            is_marked = f"object.spec.template.?metadata.?labels[?'{POD_SET}'].hasValue()"
            yield _also(hook, "has-a-queued-parent", f"{is_marked} && {needs_policy}")
            unmarked = _failing_open(hook, "unmarked") | _FAILS_OPEN
            yield _also(unmarked, "has-a-parent", f"!{is_marked} && {needs_policy}")

    def _child_pod_hooks(self) -> Iterator[Json]:
        """An administrator has an operator's rights, and may copy a Pod whose job holds no quota any more.

        It fails open, since an operator can run under a person's name too.
        """
        if "pod" in self.config.integrations.frameworks:
            parents = [each.resource for each in self.integrations if each.resource != PODS]
            owners = OwnerConditions([*parents, *external_kinds(self.config)])
            rules, managed = [_job_rule(PODS, ["CREATE"])], _selector(*self._managed_namespaces())
            hook = self._hook("child-pods", mutate_path(PODS), rules, managed) | {"failurePolicy": "Ignore"}
            is_a_person = "!request.userInfo.username.startsWith('system:')"
            yield _also(hook, "by-an-administrator", f"{is_a_person} && {owners.is_written_by_operator('object')}")

    def _marks_hooks(self) -> Iterator[Json]:
        """For copies of a started template, and for a job's Pods unless a Job or a known operator makes them.

        They come after the hooks that queue such objects. Pods fail open, so that a running job gets its own.
        """
        managed, charge = _selector(*self._managed_namespaces()), f"?metadata.?annotations[?'{names.CHARGE}']"
        old, new = (f"{x}.spec.?jobTemplate.orValue({x}).?spec.?template.{charge}" for x in ("oldObject", "object"))
        is_controlled = "object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))"
        is_copy = f"{new}.hasValue() && (oldObject == null || {old} != {new}) && !{is_controlled}"
        rules = [_rule(group, "v1", plurals, ["CREATE", "UPDATE"]) for group, plurals in _POD_MAKERS.items()]
        yield _also(self._hook("copied-marks", MARKS_PATH, rules, managed, "DoesNotExist"), "copied", is_copy)

        makers = OwnerConditions([JOBS, *self._kinds_with_operators()])
        hook = self._started_pod_hook(
            "marked-pods", MARKS_PATH, "", f"object.{charge}.hasValue() && !{makers.has_owner('object')}"
        )
        hook["objectSelector"]["matchExpressions"] += [_requirement(each, "DoesNotExist") for each in (MANAGED, SEAT)]
        yield hook | {"rules": [_job_rule(PODS, ["CREATE"])], "failurePolicy": "Ignore"}

    def _interrupted_pod_hook(self) -> Json:
        """While we are down its kubelet tries again. Let through, the report would complete a Job that has not."""
        return self._started_pod_hook("interrupted-pods", INTERRUPTED_POD_PATH, "status", _SUCCEEDS_AFTER_DELETION)

    def _resized_pod_hook(self) -> Json:
        """For the pods of jobs. One that is queued by itself has the hook of its kind."""
        is_of_a_job = f"!oldObject.metadata.labels[?'{MANAGED}'].hasValue()"
        return self._started_pod_hook("resized-pods", RESIZED_POD_PATH, "resize", is_of_a_job)

    def _is_a_driver(self) -> str:
        """Empty unless Spark is queued."""
        has_spark = any(each.resource == SPARK_APPLICATIONS for each in self.integrations)
        return OwnerConditions([SPARK_APPLICATIONS]).has_owner("object") if has_spark else ""

    def _driver_hooks(self) -> Iterator[Json]:
        if is_a_driver := self._is_a_driver():
            hook = self._started_pod_hook("drivers", DRIVER_PATH, "", is_a_driver)
            yield hook | {"rules": [_job_rule(PODS, ["CREATE"])], "failurePolicy": "Ignore"}

    def _larger_pod_hooks(self) -> Iterator[Json]:
        """A pod that is no larger than its charge needs no review, and the leader measures one that waits for a seat.

        Our outage must not fail a Spark application, so its driver then passes, and is charged when we are back.
        """
        queues_pods = any(each.resource == PODS for each in self.integrations)
        spared = [WAITS_FOR_A_SEAT, *([QUEUES_BY_ITSELF] if queues_pods else [])]

        def hook(*conditions: str) -> Json:
            """One expression, so that the API server adds up requests only if all else holds."""
            parts = *conditions, *(f"!({each})" for each in spared), may_be_larger_condition(self.config.resources)
            made = self._started_pod_hook(
                "larger-pods", LARGER_POD_PATH, "", " && ".join(f"({each})" for each in parts)
            )
            return made | {"rules": [_job_rule(PODS, ["CREATE"])], "sideEffects": "NoneOnDryRun"}

        if is_a_driver := self._is_a_driver():
            yield _failing_open(hook(is_a_driver), "drivers")
            yield hook(f"!{is_a_driver}")
        else:
            yield hook()

    def _long_deletion_hooks(self) -> Iterator[Json]:
        limit_s = max_grace_s(self.config)
        asked = "request.options.?gracePeriodSeconds.orValue(0)"
        is_long = f"{asked} > {limit_s} && {asked} > oldObject.spec.terminationGracePeriodSeconds"
        hook = self._started_pod_hook("long-deletions", LONG_DELETION_PATH, "", is_long)
        yield hook | {"rules": [_job_rule(PODS, ["DELETE"])]}
        # An Eviction does not show whether its pod is ours. A drain passes, and the reconciler shortens it if need be.
        is_long = f"object.?deleteOptions.?gracePeriodSeconds.orValue(0) > {limit_s}"
        hook = self._started_pod_hook("long-evictions", LONG_DELETION_PATH, "eviction", is_long)
        hook |= {"rules": [_rule("", "v1", ["pods/eviction"], ["CREATE"])], "objectSelector": {}}
        yield _also(hook, "by-a-tenant", f"!{_MAY_DRAIN}")
        yield _also(_failing_open(hook, "draining"), "by-a-drainer", _MAY_DRAIN) | _FAILS_OPEN

    def _started_pod_hook(self, name: str, path: str, subresource: str, condition: str) -> Json:
        return self._hook(name, path, [_update_rule(PODS, subresource)], _selector(*self._managed_namespaces())) | {
            "objectSelector": _selector(_requirement(POD_SET, "Exists")),
            "matchConditions": [{"name": "concerned", "expression": condition}],
        }

    def _warning_hooks(self) -> Iterator[Json]:
        """For labelled jobs outside the managed namespaces. A selector has no "or", so each way out takes a hook."""
        rules = [_job_rule(kind.resource, ["CREATE"]) for kind in self.integrations]
        for number, requirement in enumerate(self._managed_namespaces(), 1):
            outside = _selector(requirement | {"operator": _OPPOSITES[requirement["operator"]]})
            hook = self._hook(f"unmanaged-namespace-{number}", WARN_PATH, rules, outside, "Exists")
            yield hook | _FAILS_OPEN

    def _unqueued_kinds_hook(self) -> Json:
        """For an object that gets a queue label although its kind is not queued, unless a controller made it."""
        rules = [_job_rule(each, ["CREATE", "UPDATE"]) for each in unqueued_kinds(self.config)]
        hook = self._hook("unqueued-kinds", WARN_OF_KIND_PATH, rules, _selector(*self._managed_namespaces()), "Exists")
        is_newly_labelled = (
            f"(oldObject == null || !oldObject.metadata.?labels[?'{QUEUE_NAME}'].hasValue())"
            " && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))"
        )
        return _also(hook, "newly-labelled", is_newly_labelled) | _FAILS_OPEN

    def _hook(self, name: str, path: str, rules: list[Json], namespaces: Json | None = None, label: str = "") -> Json:
        # Outside a cluster the adapter often shares its user with kubectl, so the user alone does not identify it.
        by_adapter = (
            f"request.userInfo.username == {json.dumps(self.adapter_user, ensure_ascii=False)}"
            f" && has(request.options.fieldManager) && request.options.fieldManager == '{FIELD_MANAGER}'"
        )
        return {
            "name": f"{name}.tidegate.{GROUP}",
            "clientConfig": self.endpoint.client_config(path),
            "rules": rules,
            "namespaceSelector": namespaces or {},
            "objectSelector": _selector(_requirement(QUEUE_NAME, label)) if label else {},
            # One expression, so that the API server does not compare two whole specs on each of our own writes.
            "matchConditions": [{"name": "written-by-another", "expression": f"!({by_adapter}) && ({_EDITED})"}],
            "matchPolicy": "Equivalent",
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "timeoutSeconds": 10,
            "admissionReviewVersions": ["v1"],
        }


def _also(hook: Json, name: str, expression: str) -> Json:
    more = [{"name": name, "expression": expression}] if expression else []
    return hook | {"matchConditions": hook["matchConditions"] + more}


def _sparing_unqueued_children(hook: Json, kinds: Sequence[Resource]) -> Iterator[Json]:
    """Splits a hook, so that our outage does not stop, say, the autoscaler of a RayService that is not queued."""
    if runs_unmarked := runs_unmarked_condition(kinds):
        yield _also(hook, "may-be-queued", f"!({runs_unmarked})")
        hook = _failing_open(hook, "unmarked")
    yield _also(hook, "runs-unmarked", runs_unmarked)


def _failing_open(hook: Json, prefix: str) -> Json:
    return hook | {"name": f"{prefix}.{hook['name']}", "failurePolicy": "Ignore"}


def _loses_gate(name: str) -> str:
    has_gate = f"spec.?schedulingGates.orValue([]).exists(gate, gate.name == '{name}')"
    return f"(oldObject.{has_gate} && !object.{has_gate})"


def _configuration(resource: Resource, hooks: list[Json]) -> Json:
    obj = manifest(_API_VERSION, resource.kind, WEBHOOK_CONFIGURATION, "", "adapter", webhooks=hooks)
    # Otherwise AKS adds to our namespace selectors, and we take its addition out again, for ever.
    obj["metadata"]["annotations"] = {"admissions.enforcer/disabled": "true"}
    return obj


def _job_rule(resource: Resource, operations: list[str]) -> Json:
    return _rule(resource.group, resource.api_version.rpartition("/")[2], [resource.plural], operations)


def _update_rule(resource: Resource, subresource: str) -> Json:
    return _job_rule(resource, ["UPDATE"]) | {"resources": [f"{resource.plural}/{subresource}"]}


def _rule(group: str, version: str, plurals: list[str], operations: list[str]) -> Json:
    return {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": plurals,
        "operations": operations,
        "scope": "*",
    }
