"""The hooks for the pods of started jobs, and for their device claims."""

from collections.abc import Iterator

from tidegate.adapters.kubernetes.devices.component import RESOURCE_CLAIMS
from tidegate.adapters.kubernetes.kinds.children.conditions import (
    EMPTIES_NAMESPACES,
    IS_BY_A_PERSON,
    OWNERS_CHANGED,
    OwnerConditions,
)
from tidegate.adapters.kubernetes.kinds.children.owners import external_kinds
from tidegate.adapters.kubernetes.kinds.described.kubeflow import ELASTIC_KINDS, LABEL_PREFIX
from tidegate.adapters.kubernetes.kinds.elasticity import ELASTIC_GATE, SLICE_NAME
from tidegate.adapters.kubernetes.kinds.pods.pod import MANAGED
from tidegate.adapters.kubernetes.kinds.rendered.spark import SPARK_APPLICATIONS
from tidegate.adapters.kubernetes.kinds.topology import KUBEFLOW_INDEX, TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.names import SEAT
from tidegate.adapters.kubernetes.kube.pods.started_pods import max_grace_s
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, Json
from tidegate.adapters.kubernetes.webhook.hooks import paths
from tidegate.adapters.kubernetes.webhook.hooks.maker import (
    FAILS_OPEN,
    HookMaker,
    also,
    failing_open,
    job_rule,
    requirement_of,
    rule_for,
    selector_of,
    update_rule,
)
from tidegate.adapters.kubernetes.webhook.larger_pods import QUEUES_BY_ITSELF, WAITS_FOR_A_SEAT, may_be_larger_condition
from tidegate.engine.model.basics.labels import POD_SET, WORKLOAD

UNCHARGED_PODS = "uncharged-pods"

_POD_MAKERS = {
    "": ["replicationcontrollers"],
    "apps": ["daemonsets", "deployments", "replicasets", "statefulsets"],
    "batch": ["cronjobs", "jobs"],
}
_IS_TRACKED = "'batch.kubernetes.io/job-tracking' in oldObject.metadata.?finalizers.orValue([])"
_IS_A_LATER_WORKER = (
    f"object.metadata.labels[?'{LABEL_PREFIX}replica-type'] == optional.of('worker')"
    f" && object.metadata.labels[?'{KUBEFLOW_INDEX}'] != optional.of('0')"
)
_HAS_FAIL_JOB_RULE = f"""object.metadata.?annotations[?'{names.CHARGE}'].orValue('').contains('"hasFailJobRule"')"""
_NAMES_A_WORKLOAD = f"object.metadata.?annotations[?'{WORKLOAD}'].hasValue()"
_IS_UNCHARGED = f"{_NAMES_A_WORKLOAD} && !object.metadata.?annotations[?'{names.CHARGE}'].hasValue()"
_MAY_DRAIN = "authorizer.group('').resource('nodes').check('patch').allowed()"
# The claim controller and the garbage collector may write a pod's status. No tenant may.
_TENANT_FREES_CLAIM = (
    f"(object == null || {OWNERS_CHANGED} || !object.metadata.?labels[?'{names.QUEUED_CLAIM}'].hasValue())"
    " && !authorizer.group('').resource('pods').subresource('status').check('patch').allowed()"
    f" && !{EMPTIES_NAMESPACES}"
)


class PodHooks(HookMaker):
    def mutating(self) -> list[Json]:
        return [*self._child_pod_hooks(), self._interrupted_pod_hook(), *self._marks_hooks(), *self._driver_hooks()]

    def validating(self) -> list[Json]:
        hooks = [self._elastic_pod_hook(), self._placed_pod_hook(), self._seated_pod_hook(), self._resized_pod_hook()]
        hooks += [*self._larger_pod_hooks(), *self._long_deletion_hooks(), *self._dismissed_pod_hooks()]
        return [*hooks, *self._device_hooks()] if self.config.resources.device_class_mappings else hooks

    def _elastic_pod_hook(self) -> Json:
        marks = f"labels[?'{POD_SET}']", f"annotations[?'{WORKLOAD}']", f"annotations[?'{SLICE_NAME}']"
        escapes = [f"object.metadata.?{each} != oldObject.metadata.?{each}" for each in marks]
        escapes.append(_loses_gate(ELASTIC_GATE))
        condition = f"oldObject.metadata.?annotations[?'{SLICE_NAME}'].hasValue() && ({' || '.join(escapes)})"
        return self._edited_pod_hook("elastic-pods", paths.ELASTIC_POD, condition)

    def _placed_pod_hook(self) -> Json:
        """Without its gate a pod could take the room that is reserved for another job."""
        return self._edited_pod_hook("placed-pods", paths.PLACED_POD, _loses_gate(TOPOLOGY_GATE))

    def _seated_pod_hook(self) -> Json:
        before, after = (f"{each}.metadata.?labels[?'{SEAT}'].hasValue()" for each in ("oldObject", "object"))
        return self._edited_pod_hook("seated-pods", paths.SEATED_POD, f"{_loses_gate(SEAT)} || {before} != {after}")

    def _edited_pod_hook(self, name: str, path: str, condition: str) -> Json:
        hook = self.hook(name, path, [job_rule(PODS, ["UPDATE"])], selector_of(*self._managed_namespaces()))
        return also(hook, "escapes", condition) | {"objectSelector": selector_of(requirement_of(POD_SET, "Exists"))}

    def _device_hooks(self) -> Iterator[Json]:
        """A queued pod's claims are labelled before they can be allocated, and no tenant can undo that."""

        def hook(name: str, path: str, rule: Json, condition: str, *requirements: Json) -> Json:
            return self.hook(name, path, [rule], selector_of(*self._managed_namespaces())) | {
                "objectSelector": selector_of(*requirements),
                "matchConditions": [{"name": "concerned", "expression": condition}],
                "sideEffects": "NoneOnDryRun",
            }

        names_claims = "object.?status.?resourceClaimStatuses != oldObject.?status.?resourceClaimStatuses"
        claiming = paths.CLAIMING_POD, update_rule(PODS, "status"), names_claims
        is_gated = requirement_of(MANAGED, "Exists"), requirement_of(POD_SET, "DoesNotExist")
        yield hook("claiming-pods", *claiming, requirement_of(POD_SET, "Exists"))
        yield hook("claiming-gated-pods", *claiming, *is_gated)

        is_labelled, rule = (
            requirement_of(names.QUEUED_CLAIM, "Exists"),
            job_rule(RESOURCE_CLAIMS, ["UPDATE", "DELETE"]),
        )
        yield hook("queued-claims", paths.QUEUED_CLAIM, rule, _TENANT_FREES_CLAIM, is_labelled)

        before, after = (f"{each}.?status.?reservedFor.orValue([])" for each in ("oldObject", "object"))
        gains_a_pod = f"{after}.exists(pod, !(pod in {before}))"
        allocation = paths.ALLOCATION, update_rule(RESOURCE_CLAIMS, "status"), gains_a_pod
        yield hook("queued-allocations", *allocation, is_labelled)
        # For claims from before the registration, and those that kube-scheduler makes from a pod's own requests.
        is_unlabelled = requirement_of(names.QUEUED_CLAIM, "DoesNotExist")
        yield hook("allocations", *allocation, is_unlabelled) | {"failurePolicy": "Ignore"}

    def _child_pod_hooks(self) -> Iterator[Json]:
        """An administrator has an operator's rights, and may copy a Pod whose job holds no quota any more.

        It fails open, since an operator can run under a person's name too.
        """
        if "pod" in self.config.integrations.frameworks:
            parents = [each.resource for each in self.integrations if each.resource != PODS]
            owners = OwnerConditions([*parents, *external_kinds(self.config)])
            rules, managed = [job_rule(PODS, ["CREATE"])], selector_of(*self._managed_namespaces())
            hook = self.hook("child-pods", paths.mutation_of(PODS), rules, managed) | {"failurePolicy": "Ignore"}
            yield also(hook, "by-an-administrator", f"{IS_BY_A_PERSON} && {owners.is_written_by_operator('object')}")

    def _marks_hooks(self) -> Iterator[Json]:
        """For copies of a started template, and for a job's Pods unless a Job or a known operator makes them.

        They come after the hooks that queue such objects. Pods fail open, so that a running job gets its own.
        """
        managed, charge = selector_of(*self._managed_namespaces()), f"?metadata.?annotations[?'{names.CHARGE}']"
        old, new = (f"{x}.spec.?jobTemplate.orValue({x}).?spec.?template.{charge}" for x in ("oldObject", "object"))
        is_controlled = "object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))"
        is_copy = f"{new}.hasValue() && (oldObject == null || {old} != {new}) && !{is_controlled}"
        rules = [rule_for(group, "v1", plurals, ["CREATE", "UPDATE"]) for group, plurals in _POD_MAKERS.items()]
        yield also(self.hook("copied-marks", paths.MARKS, rules, managed, "DoesNotExist"), "copied", is_copy)

        makers = OwnerConditions([JOBS, *self._kinds_with_operators()])
        hook = self._started_pod_hook(
            "marked-pods", paths.MARKS, "", f"{_NAMES_A_WORKLOAD} && !{makers.has_owner('object')}"
        )
        hook["objectSelector"]["matchExpressions"] += [requirement_of(each, "DoesNotExist") for each in (MANAGED, SEAT)]
        yield hook | {"rules": [job_rule(PODS, ["CREATE"])], "failurePolicy": "Ignore"}

    def _interrupted_pod_hook(self) -> Json:
        """While we are down its kubelet tries again. Let through, the report would complete a job that has not."""
        elastic = OwnerConditions(each.resource for each in self.integrations if each.resource.kind in ELASTIC_KINDS)
        is_counted = f"{_IS_TRACKED} || ({_IS_A_LATER_WORKER} && {elastic.has_owner('object')})"
        condition = f"{_ends_after_deletion('Succeeded')} && ({is_counted})"
        return self._started_pod_hook("interrupted-pods", paths.INTERRUPTED_POD, "status", condition)

    def _dismissed_pod_hooks(self) -> Iterator[Json]:
        """The pods of a Job that Kueue started have no charge to tell of its rules."""
        is_of_a_job = OwnerConditions([JOBS]).has_owner("object")
        condition = f"{_ends_after_deletion('Failed')} && !({_IS_TRACKED}) && {is_of_a_job}"
        hook = self._started_pod_hook("dismissed-pods", paths.DISMISSED_POD, "status", condition)
        hook |= {"sideEffects": "NoneOnDryRun"}
        yield also(hook, "has-a-fail-job-rule", _HAS_FAIL_JOB_RULE)
        yield also(failing_open(hook, "uncharged"), "uncharged", _IS_UNCHARGED) | FAILS_OPEN

    def _resized_pod_hook(self) -> Json:
        """For the pods of jobs. One that is queued by itself has the hook of its kind."""
        is_of_a_job = f"!oldObject.metadata.labels[?'{MANAGED}'].hasValue()"
        return self._started_pod_hook("resized-pods", paths.RESIZED_POD, "resize", is_of_a_job)

    def _is_a_driver(self) -> str:
        """Empty unless Spark is queued."""
        has_spark = any(each.resource == SPARK_APPLICATIONS for each in self.integrations)
        return OwnerConditions([SPARK_APPLICATIONS]).has_owner("object") if has_spark else ""

    def _driver_hooks(self) -> Iterator[Json]:
        if is_a_driver := self._is_a_driver():
            hook = self._started_pod_hook("drivers", paths.DRIVER, "", is_a_driver)
            yield hook | {"rules": [job_rule(PODS, ["CREATE"])], "failurePolicy": "Ignore"}

    def _larger_pod_hooks(self) -> Iterator[Json]:
        """A pod that is no larger than its charge needs no review, and the leader measures one that waits for a seat.

        Any pod of a job that Kueue started may be larger, as it has no charge. Only a Spark driver passes while we are
        down, because a refusal would fail its application.
        """
        queues_pods = any(each.resource == PODS for each in self.integrations)
        spared = [WAITS_FOR_A_SEAT, *([QUEUES_BY_ITSELF] if queues_pods else [])]
        may_be_larger, is_a_driver = may_be_larger_condition(self.config.resources), self._is_a_driver()

        def hook(name: str, *conditions: str) -> Json:
            """One expression, so that the API server adds up requests only if all else holds."""
            parts = *(f"!({each})" for each in spared), *conditions
            made = self._started_pod_hook(name, paths.LARGER_POD, "", " && ".join(f"({each})" for each in parts))
            return made | {"rules": [job_rule(PODS, ["CREATE"])], "sideEffects": "NoneOnDryRun"}

        is_no_driver = [f"!{is_a_driver}"] if is_a_driver else []
        yield hook(UNCHARGED_PODS, *is_no_driver, _IS_UNCHARGED)
        yield hook("larger-pods", *is_no_driver, may_be_larger)
        if is_a_driver:
            yield failing_open(hook("larger-pods", is_a_driver, f"({_IS_UNCHARGED}) || {may_be_larger}"), "drivers")

    def _long_deletion_hooks(self) -> Iterator[Json]:
        limit_s = max_grace_s(self.config)
        asked = "request.options.?gracePeriodSeconds.orValue(0)"
        is_long = f"{asked} > {limit_s} && {asked} > oldObject.spec.terminationGracePeriodSeconds"
        hook = self._started_pod_hook("long-deletions", paths.LONG_DELETION, "", is_long)
        yield hook | {"rules": [job_rule(PODS, ["DELETE"])]}
        # An Eviction does not show whether its pod is ours. A drain passes, and the reconciler shortens it if need be.
        is_long = f"object.?deleteOptions.?gracePeriodSeconds.orValue(0) > {limit_s}"
        hook = self._started_pod_hook("long-evictions", paths.LONG_DELETION, "eviction", is_long)
        hook |= {"rules": [rule_for("", "v1", ["pods/eviction"], ["CREATE"])], "objectSelector": {}}
        yield also(hook, "by-a-tenant", f"!{_MAY_DRAIN}")
        yield also(failing_open(hook, "draining"), "by-a-drainer", _MAY_DRAIN) | FAILS_OPEN

    def _started_pod_hook(self, name: str, path: str, subresource: str, condition: str) -> Json:
        return self.hook(name, path, [update_rule(PODS, subresource)], selector_of(*self._managed_namespaces())) | {
            "objectSelector": selector_of(requirement_of(POD_SET, "Exists")),
            "matchConditions": [{"name": "concerned", "expression": condition}],
        }


def _ends_after_deletion(phase: str) -> str:
    ends = f"object.status.phase == '{phase}' && oldObject.status.phase != '{phase}'"
    return f"has(oldObject.metadata.deletionTimestamp) && {ends}"


def _loses_gate(name: str) -> str:
    has_gate = f"spec.?schedulingGates.orValue([]).exists(gate, gate.name == '{name}')"
    return f"(oldObject.{has_gate} && !object.{has_gate})"
