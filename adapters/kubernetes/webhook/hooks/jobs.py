"""The hooks for jobs and their child jobs."""

import json
from collections.abc import Collection, Iterator, Sequence

from tidegate.adapters.kubernetes.kinds.children.conditions import (
    OwnerConditions,
    child_deletion_condition,
    runs_unmarked_condition,
    starts_marked_pods_condition,
    succeeded_child_condition,
)
from tidegate.adapters.kubernetes.kinds.described.ray import RAY_CLUSTERS
from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kinds.registry import unqueued_kinds
from tidegate.adapters.kubernetes.kinds.scalable import Listing
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, Resource
from tidegate.adapters.kubernetes.webhook.hooks import paths
from tidegate.adapters.kubernetes.webhook.hooks.maker import (
    FAILS_OPEN,
    HookMaker,
    also,
    failing_open,
    job_rule,
    requirement_of,
    selector_of,
    update_rule,
)
from tidegate.engine.model.basics.labels import NAMESPACE_NAME, POD_SET, QUEUE_NAME

DEFAULT_QUEUE_PREFIX = "default-queue."
# JobSet deletes a Job in the foreground, which keeps its name taken. AppWrapper counts its pods before it goes on.
_WAIT_FOR_OLD_PODS = ("JobSet", "AppWrapper")
_SWITCHES_WORKERS = (
    "!has(object.spec.completions) && object.spec.suspend != oldObject.spec.suspend"
    f" && (oldObject.spec.template.?metadata.?labels[?'{POD_SET}'].hasValue()"
    f" || oldObject.metadata.?annotations.orValue({{}}).exists(key, key in ['{names.ADMISSION}', '{names.WORKERS}']))"
)
_OPPOSITES = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}


class JobHooks(HookMaker):
    def mutating(self, default_queue_namespaces: Collection[str]) -> list[Json]:
        hooks = [
            also(hook, "concerned", kind.only_when)
            for kind in self.integrations
            for hook in self._job_hooks(kind, default_queue_namespaces)
        ]
        return [*hooks, *self._child_job_hooks(), *self._switched_job_hooks()]

    def validating(self, scalable: Listing | None, registered: Sequence[Json]) -> list[Json]:
        hooks = [*self._warning_hooks(), self._unqueued_kinds_hook(), *self._child_deletion_hooks()]
        return [*hooks, *self._successor_hooks(), *self._queued_scale_hooks(scalable, registered)]

    def _job_hooks(self, kind: Integration, default_queue_namespaces: Collection[str]) -> Iterator[Json]:
        resource = kind.resource
        managed, path, name = self._managed_namespaces(), paths.mutation_of(resource), paths.qualified(resource)
        rules = [job_rule(resource, ["CREATE", "UPDATE"])]
        for subresource in kind.reviewed_subresources:
            hook = self.hook(f"{subresource}.{name}", path, [update_rule(resource, subresource)], selector_of(*managed))
            # A Scale does not show whether its object is ours. `_queued_scale_hooks` fail closed for those that are.
            yield hook | {"failurePolicy": "Ignore"} if subresource == "scale" else hook
        if self.config.manage_jobs_without_queue_name:
            yield self.hook(name, path, rules, selector_of(*managed))
            return
        yield self.hook(name, path, rules, selector_of(*managed), "Exists")
        if kind.also_when:
            hook = self.hook(f"unlabelled.{name}", path, rules, selector_of(*managed), "DoesNotExist")
            yield from _sparing_unqueued_children(also(hook, "managed", kind.also_when), [resource])
        if default_queue_namespaces:
            namespaces = selector_of(*managed, requirement_of(NAMESPACE_NAME, "In", default_queue_namespaces))
            rules = [job_rule(resource, ["CREATE"])]
            yield self.hook(DEFAULT_QUEUE_PREFIX + name, path, rules, namespaces, "DoesNotExist")

    def _queued_scale_hooks(self, scalable: Listing | None, registered: Sequence[Json]) -> Iterator[Json]:
        for resource in (kind.resource for kind in self.integrations):
            rules, listed = [update_rule(resource, "scale")], (scalable or {}).get(resource, {})
            namespaces = selector_of(*self._managed_namespaces(), requirement_of(NAMESPACE_NAME, "In", listed))
            hook = self.hook(
                f"queued-scale.{paths.qualified(resource)}", paths.mutation_of(resource), rules, namespaces
            )
            if scalable is None:
                kept = (each for each in registered if each["name"] == hook["name"])
                yield from (each | {"clientConfig": hook["clientConfig"]} for each in kept)
            elif listed:
                named = json.dumps({namespace: each for namespace, each in listed.items() if each}, sort_keys=True)
                yield also(hook, "listed", f"request.name in {named}[?request.namespace].orValue([request.name])")

    def _child_deletion_hooks(self) -> Iterator[Json]:
        if parents := self._kinds_with_operators():
            rules = [job_rule(each, ["DELETE"]) for each in (JOBS, *parents)]
            hook = self.hook("child-deletions", paths.CHILD_DELETION, rules, selector_of(*self._managed_namespaces()))
            hook["matchConditions"] = [{"name": "by-hand", "expression": child_deletion_condition(parents)}]
            yield from _sparing_unqueued_children(hook, [JOBS, *parents])
            # An operator deletes succeeded children to restart its job, which our outage must not prevent.
            by_anyone = [{"name": "succeeded", "expression": succeeded_child_condition(parents)}]
            yield failing_open(hook, "succeeded") | {"rules": rules[:1], "matchConditions": by_anyone}

    def _successor_hooks(self) -> Iterator[Json]:
        """While we are down, a running job gets new children only if its operator waits for the old ones' pods."""
        makers, parents = (JOBS, RAY_CLUSTERS), self._kinds_with_operators()
        rules, managed = [job_rule(each, ["CREATE"]) for each in makers], selector_of(*self._managed_namespaces())
        closed = self.hook("successors", paths.SUCCESSOR, rules, managed)
        waiting = [each for each in parents if each.kind in _WAIT_FOR_OLD_PODS]
        others = [each for each in parents if each not in waiting]
        for hook, owners in ((closed, others), (failing_open(closed, "waiting"), waiting)):
            if owners:
                is_child = OwnerConditions(owners).has_owner("object")
                yield also(hook, "starts-a-jobs-pods", f"{is_child} && {starts_marked_pods_condition(makers)}")

    def _child_job_hooks(self) -> Iterator[Json]:
        """Only a queued job's Job that would replace a pod while it still runs has to wait for us."""
        if parents := self._kinds_with_operators():
            rules, managed = [job_rule(JOBS, ["CREATE"])], selector_of(*self._managed_namespaces())
            hook = self.hook("child-jobs", paths.CHILD_JOB, rules, managed)
            has_a_parent = OwnerConditions(parents).has_owner("object")
            needs_policy = f"object.spec.?podReplacementPolicy.orValue('') != 'Failed' && {has_a_parent}"
            is_marked = f"object.spec.template.?metadata.?labels[?'{POD_SET}'].hasValue()"
            yield also(hook, "has-a-queued-parent", f"{is_marked} && {needs_policy}")
            unmarked = failing_open(hook, "unmarked") | FAILS_OPEN
            yield also(unmarked, "has-a-parent", f"!{is_marked} && {needs_policy}")

    def _switched_job_hooks(self) -> Iterator[Json]:
        """Last, as an earlier hook may set or clear `suspend`.

        A labelled Job's own hook does the same, as one more match condition would make every start 5% slower.
        """
        if any(each.resource == JOBS for each in self.integrations):
            rules, managed = [job_rule(JOBS, ["UPDATE"])], selector_of(*self._managed_namespaces())
            hook = self.hook("switched-jobs", paths.SWITCHED_JOB, rules, managed, "DoesNotExist")
            yield also(hook, "tallied", _SWITCHES_WORKERS)

    def _warning_hooks(self) -> Iterator[Json]:
        """For labelled jobs outside the managed namespaces. A selector has no "or", so each way out takes a hook."""
        rules = [job_rule(kind.resource, ["CREATE"]) for kind in self.integrations]
        for number, requirement in enumerate(self._managed_namespaces(), 1):
            outside = selector_of(requirement | {"operator": _OPPOSITES[requirement["operator"]]})
            hook = self.hook(f"unmanaged-namespace-{number}", paths.WARN, rules, outside, "Exists")
            yield hook | FAILS_OPEN

    def _unqueued_kinds_hook(self) -> Json:
        """For an object that gets a queue label although its kind is not queued, unless a controller made it."""
        rules = [job_rule(each, ["CREATE", "UPDATE"]) for each in unqueued_kinds(self.config)]
        hook = self.hook(
            "unqueued-kinds", paths.WARN_OF_KIND, rules, selector_of(*self._managed_namespaces()), "Exists"
        )
        is_newly_labelled = (
            f"(oldObject == null || !oldObject.metadata.?labels[?'{QUEUE_NAME}'].hasValue())"
            " && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))"
        )
        return also(hook, "newly-labelled", is_newly_labelled) | FAILS_OPEN


def _sparing_unqueued_children(hook: Json, kinds: Sequence[Resource]) -> Iterator[Json]:
    """Splits a hook, so that our outage does not stop, say, the autoscaler of a RayService that is not queued."""
    if runs_unmarked := runs_unmarked_condition(kinds):
        yield also(hook, "may-be-queued", f"!({runs_unmarked})")
        hook = failing_open(hook, "unmarked")
    yield also(hook, "runs-unmarked", runs_unmarked)
