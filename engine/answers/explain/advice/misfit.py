"""What would let a workload fit that never can as it is.

One change often uncovers the need for another, so changes are added until the policy finds room for the result on an
idle copy of the cohort. Changes that do not get there are not suggested.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.advice.places import ways_to_place
from tidegate.engine.answers.explain.advice.variants import asking, running_anywhere, within_free_quota
from tidegate.engine.answers.explain.fit import Gap
from tidegate.engine.answers.explain.subject import Subject, subject_in
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.model.objects.manifests import QueueObject, key_of
from tidegate.engine.model.objects.queues import ClusterQueue
from tidegate.engine.model.objects.resource_groups import FlavorQuotas, ResourceQuota
from tidegate.engine.protocol.records import Workload
from tidegate.engine.scheduler.fit.pods import per_pod_amounts
from tidegate.engine.state.state import State

_MOST_CHANGES = 6
_QUEUES_TRIED = 100


def ways_to_fit(real: State, misfit: Subject) -> Iterator[str]:
    """Nothing may hold anything in the misfit's state."""
    if _lacks_only_room(misfit):
        yield from ways_to_place(misfit)
    else:
        yield from (", and ".join(each) for each in (_change_workload(misfit), _change_queue(misfit)) if each)
    yield from _other_queues(real, misfit.workload, misfit.state.now)


def _lacks_only_room(subject: Subject) -> bool:
    fit = subject.fit
    return bool(fit.without_place) and not (fit.gaps or fit.ineligible or subject.demand.objection)


def _and_a_place(changes: list[str], subject: Subject) -> list[str]:
    way = next(ways_to_place(subject), None)
    return [*changes, way] if way else []


def _idle_copy(subject: Subject, without: str = "", changed: Iterable[QueueObject] = ()) -> State:
    """`without` is the start of the keys of objects to leave out."""
    objects = {key: each for key, each in subject.state.objects.items() if not (without and key.startswith(without))}
    objects |= {key_of(each): each for each in changed}
    return fork(subject.state, (), subject.state.now, objects=objects, shares_nodes=True)


def _change_workload(misfit: Subject) -> list[str]:
    idle, workload, changes = _idle_copy(misfit), misfit.workload, list[str]()
    while len(changes) <= _MOST_CHANGES and (subject := subject_in(idle, workload)):
        if subject.assign().feasible:
            return changes
        if _lacks_only_room(subject):
            return _and_a_place(changes, subject)
        if uncovered := _uncovered(subject):
            name, close = next(iter(uncovered)), _meant(subject, next(iter(uncovered)))
            changes.append(f"ask for {close} instead of {name}" if close else f"stop asking for {name}")
            pod_sets = [asking(each, _renamed(each.requests, name, close)) for each in workload.pod_sets]
        elif "limit" in subject.demand.objection.lower():
            changes.append(f"keep its requests within its limits and the LimitRanges of {workload.namespace}")
            idle = _idle_copy(subject, without="LimitRange/")
            pod_sets = [asking(each, each.requests) for each in workload.pod_sets]
        elif subject.demand.objection or subject.fit.ineligible or _has_room_elsewhere(subject):
            pod_sets = [running_anywhere(each) for each in workload.pod_sets]
            flavors = _flavors_for(idle, replace(workload, pod_sets=tuple(pod_sets)))
            changes.append(f"change its tolerations or node selector to suit {words.listed(flavors)}")
        else:
            changes.append(asking_for_less(subject.fit.gaps))
            pod_sets = list(within_free_quota(workload, subject.fit.gaps).pod_sets)
        workload = replace(workload, pod_sets=tuple(pod_sets))
    return []


def asking_for_less(gaps: list[Gap]) -> str:
    most = [f"{format_amount(gap.pair[1], gap.free)} {gap.pair[1]}" for gap in gaps if gap.free]
    none = [gap.pair[1] for gap in gaps if not gap.free]
    parts = [f"ask for at most {words.listed(most, 8)} in all"] if most else []
    return ", and ".join([*parts, f"stop asking for {words.listed(none, 8)}"] if none else parts)


def _uncovered(subject: Subject) -> dict[str, int]:
    """The amounts that it asks for of resources for which the queue has no quota at all."""
    if "has no quota for" not in subject.demand.objection:
        return {}
    covered, totals = _covered(subject), dict[str, int]()
    for pod_set in subject.workload.pod_sets:
        for resource, amount in per_pod_amounts(subject.state, subject.workload.namespace, pod_set).items():
            if amount * pod_set.count and resource not in covered:
                totals[resource] = totals.get(resource, 0) + amount * pod_set.count
    return totals


def _covered(subject: Subject) -> list[str]:
    return [resource for group in subject.queue.groups for resource in group.resources]


def _meant(subject: Subject, resource: str) -> str | None:
    asked = {name for pod_set in subject.workload.pod_sets for name in pod_set.requests}
    unasked = [name for name in _covered(subject) if name not in asked]
    same_kind = (name for name in unasked if name.rpartition("/")[2] == resource.rpartition("/")[2])
    return next(same_kind, None) or words.nearest(resource, unasked, likeness=0.8)


def _renamed(requests: dict[str, str], old: str, new: str | None) -> dict[str, str]:
    kept = {name: quantity for name, quantity in requests.items() if name != old}
    return kept | {new: requests[old]} if new and old in requests else kept


def _has_room_elsewhere(subject: Subject) -> bool:
    anywhere = replace(subject.workload, pod_sets=tuple(map(running_anywhere, subject.workload.pod_sets)))
    return bool((relaxed := subject_in(subject.state, anywhere)) and relaxed.assign().feasible)


def _flavors_for(idle: State, workload: Workload) -> list[str]:
    subject = subject_in(idle, workload)
    return list(dict.fromkeys(flavor for flavor, _ in subject.fit.usage)) if subject else []


def _change_queue(misfit: Subject) -> list[str]:
    definition, changes = misfit.queue.definition, list[str]()
    while len(changes) <= _MOST_CHANGES:
        subject = subject_in(_idle_copy(misfit, changed=[definition]), misfit.workload)
        if subject is None or subject.assign().feasible:
            return changes if subject else []
        if _lacks_only_room(subject):
            return _and_a_place(changes, subject)
        if (uncovered := _uncovered(subject)) and definition.spec.resource_groups:
            amounts = [f"{format_amount(name, amount)} {name}" for name, amount in uncovered.items()]
            changes.append(f"add {words.listed(amounts, 8)} to the resourceGroups of ClusterQueue {subject.queue.name}")
            definition = _covering(definition, uncovered)
        elif subject.demand.objection or not subject.fit.gaps:
            return []
        else:
            changes.append(raising_quota(subject))
            definition = with_quota_raised(subject)
    return []


def raising_quota(subject: Subject) -> str:
    def raised(gap: Gap) -> str:
        flavor, resource = gap.pair
        amounts = subject.queue.planned[gap.pair].nominal, _enough(subject, gap)
        return "{} in {} from {} to {}".format(resource, flavor, *(format_amount(resource, each) for each in amounts))

    return f"raise the nominalQuota of ClusterQueue {subject.queue.name}: {', '.join(map(raised, subject.fit.gaps))}"


def _enough(subject: Subject, gap: Gap) -> int:
    return subject.queue.planned[gap.pair].nominal + gap.needs - gap.available


def _covering(queue: ClusterQueue, amounts: dict[str, int]) -> ClusterQueue:
    first, *others = queue.spec.resource_groups
    added = tuple(ResourceQuota(name=name, nominal_quota=format_amount(name, each)) for name, each in amounts.items())
    flavors = tuple(replace(flavor, resources=flavor.resources + added) for flavor in first.flavors)
    first = replace(first, covered_resources=(*first.covered_resources, *amounts), flavors=flavors)
    return replace(queue, spec=replace(queue.spec, resource_groups=(first, *others)))


def with_quota_raised(subject: Subject) -> ClusterQueue:
    """As `raising_quota` says."""
    queue, amounts = subject.queue.definition, {gap.pair: _enough(subject, gap) for gap in subject.fit.gaps}

    def changed(flavor: FlavorQuotas) -> FlavorQuotas:
        quotas = (
            replace(each, nominal_quota=format_amount(each.name, amounts[flavor.name, each.name]))
            if (flavor.name, each.name) in amounts
            else each
            for each in flavor.resources
        )
        return replace(flavor, resources=tuple(quotas))

    groups = tuple(replace(group, flavors=tuple(map(changed, group.flavors))) for group in queue.spec.resource_groups)
    return replace(queue, spec=replace(queue.spec, resource_groups=groups))


def _other_queues(real: State, workload: Workload, now: int) -> Iterator[str]:
    """Where it could fit, whether or not it would start at once."""
    nearby = [local for local in real.local_queues.values() if local.namespace == workload.namespace]
    others = {each.name: each.queue for each in nearby[:_QUEUES_TRIED] if each.queue and each.name != workload.queue}
    idle = fork(real, (), now, {queue.tree for queue in others.values()})
    subjects = {name: subject_in(idle, replace(workload, queue=name)) for name in sorted(others)}
    if fitting := [name for name, subject in subjects.items() if subject and subject.assign().feasible]:
        yield f"submit it to LocalQueue {words.listed(fitting, last='or')}, where it can fit"
