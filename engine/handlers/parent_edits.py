"""An edit of the parents of a job that waits in a cluster."""

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import lifecycle
from tidegate.engine.handlers.intake.submissions import bound, fail_if_in_a_cycle
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Dependency, Workload
from tidegate.engine.protocol.submit_forms import AFTER, AFTER_ANY, dependencies
from tidegate.engine.state.state import State


def update_with_parents(decision: Decision, workload: Workload, changed: facts.Updated) -> None:
    """As `lifecycle.update`. A list is removed by emptying it, so that to leave both out changes no parent."""
    old, new = workload.annotations, changed.annotations
    is_edited = any(key in new and new[key] != old.get(key, "") for key in (AFTER, AFTER_ANY))
    if not (is_edited and workload.owner and workload.state == "Pending"):
        lifecycle.update(decision, workload, changed)
        return
    changed.after = _unmet(decision.state, workload, dependencies(new))
    lifecycle.update(decision, workload, changed)
    if not fail_if_in_a_cycle(decision, workload):
        lifecycle.review(decision, workload.key)


def _unmet(state: State, workload: Workload, listed: tuple[Dependency, ...]) -> tuple[Dependency, ...]:
    """One that has been met may have gone since, and is looked at again only if it must now have succeeded."""
    left = {each.name: each for each in state.parents_left(workload)}
    met = {each.name: each for each in dependencies(workload.annotations) if each.name not in left}
    return tuple(
        Dependency(each.name, each.any_outcome, left[each.name].array)
        if each.name in left
        else bound(state, workload.namespace, each)
        for each in listed
        if each.name not in met or (met[each.name].any_outcome and not each.any_outcome)
    )
