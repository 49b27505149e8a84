"""Which queue objects name which, so that a change finds what it affects without reading every object."""

from collections.abc import Iterable, Mapping

from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.queues import ClusterQueue, Cohort, ResourceFlavor
from tidegate.engine.state.state import State

MAX_COHORT_DEPTH = 32
"""Cohorts from a root down to a ClusterQueue. Every reservation walks them, in Python and in Redis."""


def parent_key(child: QueueObject | None) -> str:
    """The key of the cohort that the object names, or an empty string."""
    if isinstance(child, ClusterQueue):
        name = child.spec.cohort_name
    else:
        name = child.spec.parent_name if isinstance(child, Cohort) else ""
    return name and f"Cohort/{name}"


def update_referrers(state: State, key: str, old: QueueObject | None, new: QueueObject | None) -> None:
    before, after = _named_by(old), _named_by(new)
    for named in before - after:
        del state.referrers[named][key]
        if not state.referrers[named]:
            del state.referrers[named]
    for named in after - before:
        state.referrers.setdefault(named, {})[key] = None


def _named_by(source: QueueObject | None) -> set[str]:
    keys = {parent_key(source)} - {""}
    if isinstance(source, ClusterQueue):
        spec, strategy = source.spec, source.spec.admission_checks_strategy
        keys.update(f"ResourceFlavor/{flavor.name}" for group in spec.resource_groups for flavor in group.flavors)
        keys.update(f"AdmissionCheck/{rule.name}" for rule in (strategy.admission_checks if strategy else ()))
    elif isinstance(source, ResourceFlavor) and source.spec.topology_name:
        keys.add(f"Topology/{source.spec.topology_name}")
    return keys


def connected(state: State, keys: Iterable[str]) -> dict[str, None]:
    """The keys of these ClusterQueues and cohorts, and of all that share a tree or a cycle with one."""
    found = dict.fromkeys(keys)
    frontier = list(found)
    for key in frontier:
        for other in (parent_key(state.objects.get(key)), *state.referrers.get(key, ())):
            if other and other not in found:
                found[other] = None
                frontier.append(other)
    return found


def cohort_path(objects: Mapping[str, QueueObject], key: str) -> list[str] | None:
    """The keys from a cohort up to its root, or None if they form a cycle or are too many."""
    path: list[str] = []
    while key:
        if len(path) == MAX_COHORT_DEPTH:
            return None
        path.append(key)
        key = parent_key(objects.get(key))
    return path


def is_too_deep(state: State, key: str, parent: str) -> bool:
    """Whether putting the cohort under this parent would make too long a chain. A cycle counts once round."""
    chain = {key}
    while parent and parent not in chain and len(chain) <= MAX_COHORT_DEPTH:
        chain.add(parent)
        parent = parent_key(state.objects.get(parent))
    depth, level = len(chain), [key]
    while depth <= MAX_COHORT_DEPTH:
        children = (child for each in level for child in state.referrers.get(each, ()))
        level = [child for child in children if child.startswith("Cohort/") and child not in chain]
        if not level:
            return False
        depth += 1
    return True
