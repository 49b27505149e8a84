"""Keeps the index of who waits for whom, and the bindings of parents' names.

Many workloads may each name thousands of parents. So when a name comes to mean something else, no list is rewritten:
one binding says what it means to those that were waiting, and lasts as long as any of them still lists it.
"""

from collections.abc import Iterable

from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.records import Dependency, Workload
from tidegate.engine.state.arrays import array_parent_key, parent_key
from tidegate.engine.state.state import Binding, State


def bind(state: State, fact: facts.ParentBound, seq: int) -> None:
    children = state.dependents.pop(fact.parent)
    state.base.bindings.setdefault(fact.parent, []).append(Binding(seq, fact.outcome, fact.array))
    state.binding_users[seq] = len(children)
    if fact.array:
        state.dependents.setdefault(array_parent_key(fact.array), {}).update(children)
    elif not fact.outcome:
        state.agenda.review_children(children, None)


def relink(state: State, child: Workload, before: tuple[Dependency, ...], after: tuple[Dependency, ...]) -> None:
    """For a workload whose list of parents was `before`. A finished one has none."""
    state.agenda.parents_to_skip.pop(child.key, None)
    old, new = ({(each.name, each.array, each.any_outcome): each for each in listed} for listed in (before, after))
    _unlink(state, child, (each for name, each in old.items() if name not in new))
    _link(state, child, (each for name, each in new.items() if name not in old))


def _link(state: State, child: Workload, dependencies: Iterable[Dependency]) -> None:
    key = child.key
    for dependency in dependencies:
        parent = parent_key(child.namespace, dependency)
        for _, binding in state.bindings_for(child, parent):
            state.binding_users[binding.seq] += 1
            parent = binding.parent_key
        if parent:
            state.dependents.setdefault(parent, {})[key] = dependency.any_outcome


def _unlink(state: State, child: Workload, dependencies: Iterable[Dependency]) -> None:
    key, bindings = child.key, state.base.bindings
    for dependency in dependencies:
        parent = parent_key(child.namespace, dependency)
        for bound, binding in state.bindings_for(child, parent):
            parent = binding.parent_key
            state.binding_users[binding.seq] -= 1
            if not state.binding_users[binding.seq]:
                del state.binding_users[binding.seq]
                bindings[bound].remove(binding)
                if not bindings[bound]:
                    del bindings[bound]
        if parent:
            del state.dependents[parent][key]
            if not state.dependents[parent]:
                del state.dependents[parent]
