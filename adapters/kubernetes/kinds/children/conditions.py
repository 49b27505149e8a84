"""CEL for the webhook's registration, so that what an operator writes needs no review and a tenant's claim gets one."""

import json
from collections.abc import Iterable

from tidegate.adapters.kubernetes.kinds.children.owners import external_kinds, has_operator
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import Resource
from tidegate.engine.model.basics.labels import POD_SET
from tidegate.engine.model.config.configuration import Configuration

OWNERS_CHANGED = "object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences"
EMPTIES_NAMESPACES = "authorizer.group('').resource('namespaces').subresource('finalize').check('update').allowed()"
IS_BY_A_PERSON = "!request.userInfo.username.startsWith('system:')"

_KIND = "(owner.apiVersion.split('/')[0] + '/' + owner.kind)"
_MARK = f"?template.?metadata.?labels[?'{POD_SET}'].hasValue()"
_IS_MARKED = {
    "Job": f"?spec.{_MARK}",
    "RayCluster": f"?spec.?headGroupSpec.{_MARK}",
    "JobSet": f"?spec.?replicatedJobs.orValue([]).exists(each, each.?template.?spec.{_MARK})",
}


class OwnerConditions:
    """About an object's controller, if that is of one of these kinds. `which` is `object` or `oldObject`."""

    def __init__(self, kinds: Iterable[Resource]) -> None:
        self._plurals = json.dumps({f"{each.group}/{each.kind}": each.plural for each in kinds})

    def has_owner(self, which: str, condition: str = "true") -> str:
        return (
            f"{which}.metadata.?ownerReferences.orValue([])"
            f".exists(owner, owner.?controller.orValue(false) && {_KIND} in {self._plurals} && {condition})"
        )

    def is_written_by_operator(self, which: str) -> str:
        may_report = (
            f"authorizer.group(owner.apiVersion.split('/')[0]).resource({self._plurals}[{_KIND}])"
            ".subresource('status').namespace(request.namespace).name(owner.name).check('update').allowed()"
        )
        return self.has_owner(which, may_report)


def runs_unmarked_condition(kinds: Iterable[Resource]) -> str:
    """It runs, and no start has marked its pods, so its owner is not queued. Empty if no such kind is given."""
    known = (each.kind for each in kinds if each.kind in _IS_MARKED)
    is_unmarked = " || ".join(f"(request.kind.kind == '{kind}' && !oldObject.{_IS_MARKED[kind]})" for kind in known)
    return is_unmarked and f"oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ({is_unmarked})"


def starts_marked_pods_condition(kinds: Iterable[Resource]) -> str:
    """For a new object of one of these kinds."""
    is_marked = " || ".join(f"object.{_IS_MARKED[each.kind]}" for each in kinds)
    return f"object.?spec.?suspend != optional.of(true) && ({is_marked})"


def succeeded_child_condition(parents: Iterable[Resource]) -> str:
    """For the deletion of a Job."""
    is_complete = "oldObject.?status.?conditions.orValue([]).exists(each, each.type == 'Complete')"
    return f"{is_complete} && oldObject.{_IS_MARKED['Job']} && {OwnerConditions(parents).has_owner('oldObject')}"


def child_deletion_condition(parents: Iterable[Resource]) -> str:
    """By a tenant, or of a started Job by an administrator too.

    The namespace controller is left out, so that a namespace can be deleted while the webhook is down.
    """
    owners = OwnerConditions(parents)
    is_by_a_tenant = f"!{owners.is_written_by_operator('oldObject')} && !{EMPTIES_NAMESPACES}"
    by_hand = f"{IS_BY_A_PERSON} && oldObject.{_IS_MARKED['Job']}"
    return f"{owners.has_owner('oldObject')} && (({by_hand}) || ({is_by_a_tenant}))"


def unlabelled_job_condition(config: Configuration, job_kinds: Iterable[Resource]) -> str:
    """A job with no queue label is reviewed if it has the adapter's annotations, or is or claims to be a child."""

    def has(which: str, key: str) -> str:
        return f"{which}.metadata.?annotations[?'{key}'].hasValue()"

    now = [has("object", key) for key in (names.ADMISSION, names.CREATED_FOR)]
    before = [has("oldObject", names.ADMISSION)]
    if parents := [*filter(has_operator, job_kinds), *external_kinds(config)]:
        owners = OwnerConditions(parents)
        now.append(f"({owners.has_owner('object')} && !{owners.is_written_by_operator('object')})")
        before.append(f"({OWNERS_CHANGED} && {owners.has_owner('oldObject')})")
    return f"{' || '.join(now)} || (oldObject != null && ({' || '.join(before)}))"
