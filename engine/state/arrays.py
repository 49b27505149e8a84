"""The indexes of arrays. The records themselves are in `Base.arrays`, by uid."""

from collections import Counter

from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.records import Dependency, Membership, workload_key
from tidegate.engine.state.keyed_heap import KeyedHeap


class ArrayIndex:
    def __init__(self) -> None:
        self.named: dict[str, Array] = {}
        """By `namespace/name`, those that are not superseded."""
        self.members: dict[str, str] = {}
        """From `member_field` to the workload's key."""
        self.member_counts: Counter[str] = Counter()
        """By uid, how many of its members still exist."""
        self.open = KeyedHeap()
        """Those that expect more members. Entries are (when the last one came, uid)."""
        self.emptied = KeyedHeap()
        """Those that have ended and have no member left. Entries are (when it ended, uid)."""
        self.labelled: dict[str, dict[str, None]] = {}
        """By the array's key, its members from stored format 1, which had only a label. See `gather_labelled`."""
        self.turns_taken: Counter[str] = Counter()
        """By the uid of an array with a limit, how many members have a turn. See `fold.turns`."""
        self.awaiting_turn: dict[str, KeyedHeap] = {}
        """By the same, the members that wait for nothing else. Entries are (-priority, seq, workload)."""

    def next_in_turn(self, member: Membership) -> str | None:
        """The workload that is due a turn in this member's array, if one is free."""
        waiting = self.awaiting_turn.get(member.uid)
        return waiting.first()[-1] if waiting and self.turns_taken[member.uid] < member.max_running else None


def array_parent_key(uid: str) -> str:
    """An array's key in `State.dependents`. No workload's key has a colon."""
    return f"array:{uid}"


def parent_key(namespace: str, dependency: Dependency) -> str:
    return array_parent_key(dependency.array) if dependency.array else workload_key(namespace, dependency.name)
