"""Whether a workload's gangs have a place, asked again after each of many small changes to the plan.

The last gang needs only its counts. An earlier one is packed, as that decides what is left for the next, but only when
its counts have changed and cheaper tests have not ruled a place out.
"""

from collections.abc import Iterable, Sequence

from tidegate.engine.scheduler.placement.counting import Counts
from tidegate.engine.scheduler.placement.live_counts import LiveCounts
from tidegate.engine.scheduler.placement.packing import pack
from tidegate.engine.scheduler.placement.yardsticks import yardsticks
from tidegate.engine.state.nodes.domains import Domain, Resources, Room, add_to
from tidegate.engine.state.nodes.gangs import Gang

_MOST_TESTED = 3
"""The cheaper tests are of the first gang, and of so many of the widest others."""
_READS_PER_MOVE = 8
_READS_PER_LOOK = 128
"""Packing a few pods, such as a leader, takes no more. So much does not count as work."""


class _Turn:
    """A gang in what the earlier ones leave."""

    def __init__(self, counts: LiveCounts) -> None:
        self.counts = counts
        self.stale: dict[Room, None] = {}
        self._pods: dict[Domain, int] = {}
        self._leader: Domain | None = None

    def pack(self) -> list[Room]:
        """Returns the rooms of which it now takes more or less."""
        packing = pack(self.counts)
        assert packing is not None
        self.counts.changed.clear()
        pods = dict(packing.leaves)
        moved = [*(leaf for leaf, _ in pods.items() ^ self._pods.items()), *{self._leader} ^ {packing.leader}]
        self._pods, self._leader = pods, packing.leader
        return [leaf.room for leaf in moved if leaf and leaf.room]

    def take_from(self, free: Resources, room: Room) -> None:
        gang = self.counts.gang
        if leaf := room.leaves.get(gang.node_set):
            if leaf in self._pods:
                add_to(free, dict(gang.per_pod), -self._pods[leaf])
            if gang.leader and leaf is self._leader:
                add_to(free, dict(gang.leader), -1)


class LiveSearch:
    """It must be told of every room in which the plan changes."""

    def __init__(self, gangs: Sequence[Gang]) -> None:
        gangs = [gang for gang in gangs if gang.count or gang.leader]
        self._turns = [_Turn(LiveCounts(gang)) for gang in gangs]
        widest = sorted(gangs[1:], key=lambda gang: -gang.count)[:_MOST_TESTED]
        self._alone = [*(turn.counts for turn in self._turns[:1]), *map(LiveCounts, widest)]
        self._yardsticks = yardsticks(self._alone)
        self._free: dict[Room, Resources] = {}
        self._lacking: Resources = {}
        """What the gangs ask for in all, less what is free."""
        self._unread: dict[Room, None] = {}
        self._uncounted: dict[Room, None] = {}
        self.work = 0
        """The domains that packing has read or moved pods between. The shortcuts have no bearing on it."""
        for gang in gangs:
            add_to(self._lacking, dict(gang.per_pod), gang.count)
            add_to(self._lacking, dict(gang.leader or ()), 1)
            usable = Counts(gang, gang.node_set.space("planned")).at(len(gang.node_set.levels))
            self.mark(each.domain.room for each in usable if each.domain.room)

    def mark(self, rooms: Iterable[Room]) -> None:
        self._unread.update(dict.fromkeys(rooms))

    def might_have_place(self) -> bool:
        """If not, there is none. For one gang, it is exact."""
        for room in self._unread:
            add_to(self._lacking, self._free.get(room, {}), 1)
            self._free[room] = room.free("planned")
            add_to(self._lacking, self._free[room], -1)
        self._uncounted |= self._unread
        self._unread = {}
        if max(self._lacking.values(), default=0) > 0:
            return False
        stale, self._uncounted = self._uncounted, {}
        for room in stale:
            free = self._free[room]
            for counts in self._alone:
                counts.set_free(room, free)
            for yardstick in self._yardsticks:
                yardstick.set_free(room, free)
        for turn in self._turns[1:]:
            turn.stale |= stale
        return all(map(LiveCounts.has_place, self._alone)) and all(each.is_met() for each in self._yardsticks)

    def has_place(self) -> bool:
        """Whether `find_place` would find one."""
        if not self.might_have_place():
            return False
        before = self.work
        is_placed = self._pack_in_order()
        self.work = max(before, self.work - _READS_PER_LOOK)
        return is_placed

    def _pack_in_order(self) -> bool:
        for number, turn in enumerate(self._turns):
            counts, later = turn.counts, self._turns[number + 1 :]
            stale, turn.stale = turn.stale, {}
            for room in stale:
                free = dict(self._free[room])
                for earlier in self._turns[:number]:
                    earlier.take_from(free, room)
                counts.set_free(room, free)
            if not counts.has_place():
                return False
            if later and counts.changed:
                moved = dict.fromkeys(turn.pack())
                for each in later:
                    each.stale |= moved
                self.work += counts.reads + _READS_PER_MOVE * len(moved) * len(later)
                counts.reads = 0
        return True
