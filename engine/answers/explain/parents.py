"""For a workload that comes after others: how they stand, and whether waiting for them can end by itself."""

from collections.abc import Callable, Iterator

from tidegate.engine.answers import words
from tidegate.engine.answers.base import fork
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.subject import subject_in
from tidegate.engine.protocol.arrays import Array, Work
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import Binding, State


def explain_parents(
    answer: Explanation, state: State, workload: Workload, now: int, explain: Callable[[str], Explanation]
) -> None:
    """`explain` explains another workload, by its key."""
    listed = list(state.parents_of(workload))
    parents = [(each, parent) for each, parent in listed if not (parent and parent.outcome)] or listed
    answer.conclude("NotYet", f"is not in line yet: it comes after {words.listed([each.name for each, _ in parents])}")
    for dependency, parent in parents[:3]:
        must = "end" if dependency.any_outcome else "succeed"
        answer.add("After", f"{dependency.name}, which must {must}, {_how_it_stands(parent)}")
    if missing := _missing_parents(state, workload):
        answer.verdict = "Blocked"
        answer.add("To start", f"submit {words.listed(missing)}")
    elif blocker := _first_blocker(state, workload, now):
        cause = explain(blocker.key)
        answer.blocked_by = blocker.key
        answer.conclude(
            "Blocked", f"cannot start until {blocker.name} has ended, and {cause.summary.removesuffix('.')}"
        )
        answer.add("Cause", f"see `tidegate explain {blocker.name} -n {blocker.namespace}`")
        advice = [finding.text for finding in cause.findings if finding.topic == "To start"]
        answer.add("To start", *(f"for {blocker.name}: {text}" for text in advice[:1]), *advice[1:])
        if any(finding.topic == "To change" for finding in cause.findings):
            answer.add("To change", f"cancel {blocker.name} and the work that comes after it, and submit them again")


def _missing_parents(state: State, workload: Workload) -> list[str]:
    return [each.name for each, parent in state.parents_of(workload) if parent is None]


def _first_blocker(state: State, workload: Workload, now: int) -> Workload | None:
    """The nearest ancestor that will not start until somebody changes something."""
    waiting = [each for each in ancestors(state, workload) if each.state == "Pending"]
    idle = fork(state, (), now, {queue.tree for each in waiting if (queue := state.queue_of(each))})
    fitting_shapes = set()
    for ancestor in waiting:
        if not ancestor.active or ancestor.gates or _missing_parents(state, ancestor):
            return ancestor
        if ancestor.shape not in fitting_shapes:
            if not ((subject := subject_in(idle, ancestor)) and subject.assign().feasible):
                return ancestor
            fitting_shapes.add(ancestor.shape)
    return None


def ancestors(state: State, workload: Workload) -> Iterator[Workload]:
    """Those that have not finished, the nearest first."""
    seen, children = {workload.uid}, [workload]
    for child in children:
        for _, parent in state.parents_of(child):
            if isinstance(parent, Work) and not parent.outcome and parent.uid not in seen:
                seen.add(parent.uid)
                members = state.members_of(parent) if isinstance(parent, Array) else [parent]
                children.extend(live := [member for member in members if not member.outcome])
                yield from live


def _how_it_stands(parent: Work | Binding | None) -> str:
    if parent is None:
        return "does not exist yet: no queued job in this namespace has that name"
    if isinstance(parent, Binding):
        return f"ended as {parent.outcome}" if parent.outcome else "was deleted before it finished"
    if isinstance(parent, Array):
        return f"is an array of {parent.size:,}: {parent.message}"
    if not parent.active:
        return "is deactivated"
    return {"Admitted": "is running", "Pending": "is waiting too"}.get(parent.state, "holds quota")
