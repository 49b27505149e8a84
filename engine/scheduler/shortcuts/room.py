"""Room on nodes as one more thing that a line needs, so that a search of the backlog passes the gangs that cannot fit.

A need has pairs of its own for the line's largest gang: one for its count, and one for each resource of a pod. Slices,
leaders and selectors are left out, as they only ever make a gang harder to place.
"""

from typing import NamedTuple

from tidegate.engine.scheduler.placement.search import has_place
from tidegate.engine.state.backlog import Amounts
from tidegate.engine.state.nodes.domains import NodeSet
from tidegate.engine.state.nodes.gangs import Gang
from tidegate.engine.state.quota import Pair, Usage
from tidegate.engine.state.state import State

_MARK = "@"
"""No flavor's name starts with it."""


def room_needed(gang: Gang, count: int) -> Usage:
    where = f"{_MARK}{gang.required} {gang.node_set.name}"
    return {(where, ""): count, **{(where, resource): amount for resource, amount in gang.per_pod}}


def is_room(pair: Pair) -> bool:
    return pair[0].startswith(_MARK)


class RoomTest(NamedTuple):
    """For needs with one list of pairs. Those for room follow each other, from `start` on."""

    node_set: NodeSet
    required: int
    start: int
    resources: tuple[str, ...]

    @classmethod
    def of(cls, state: State, pairs: tuple[Pair, ...]) -> "RoomTest | None":
        if not (found := [pair for pair in pairs if is_room(pair)]):
            return None
        required, _, name = found[0][0].removeprefix(_MARK).partition(" ")
        if name not in state.nodes.sets:
            return None  # the summary of a line that has left
        resources = tuple(resource for _, resource in found[1:])
        return cls(state.nodes.sets[name], int(required), pairs.index(found[0]), resources)

    def passes(self, amounts: Amounts) -> bool:
        per_pod = tuple(zip(self.resources, amounts[self.start + 1 :], strict=False))
        return has_place((Gang(self.node_set, per_pod, amounts[self.start], self.required, shortcuts=True),))
