"""Removing victims until a need fits, and then sparing those that it does not need.

Looking for a place may read every node, so it is not done for each of thousands of victims. The allowance for it is
counted in a way on which the shortcuts have no bearing.
"""

from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.placement.search import find_place, is_free_in_sum, place_of, summed
from tidegate.engine.scheduler.trial import Trial, fits
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.queues import Allocation, Holder

_MOST_LEAVES = 100_000
"""Removing and sparing each look for a place victim by victim until they may have read this many."""


class Removal:
    """For a need that does not fit. Nothing else may change the plan while it is in use."""

    __slots__ = ("_borrowing", "_looks", "_most_looks", "_need", "_quota", "_sums", "_too_few", "_trial", "_victims")

    def __init__(self, trial: Trial, need: Allocation, *, borrowing: bool = True) -> None:
        self._trial, self._need, self._borrowing = trial, need, borrowing
        self._victims: list[Victim] = []
        self._too_few = self._looks = self._most_looks = 0
        if need.gangs:
            self._quota, self._sums = Allocation(need.queue, need.usage), summed(need.gangs)
            self._most_looks = _MOST_LEAVES // sum(len(gang.node_set.leaves) + 1 for gang in need.gangs)

    def makes_room(self, victim: Victim) -> bool:
        """Frees it. Past the allowance, it looks only when their number has doubled: ask `has_made_room` at the end."""
        self._trial.free(victim.holder)
        self._victims.append(victim)
        if self._looks > self._most_looks and len(self._victims) < 2 * self._too_few:
            return False
        return self.has_made_room()

    def has_made_room(self) -> bool:
        if self._too_few < len(self._victims) and self._fits():
            return True
        self._too_few = len(self._victims)
        return False

    def needed(self) -> list[Victim]:
        """Once there is room. Spares those that can be spared, latest first."""
        victims = self._shortest(self._victims, self._too_few)
        if self._need.gangs and len(victims) > 1:
            return self._needed_for_a_place(victims)
        needed = victims[-1:]
        for victim in reversed(victims[:-1]):
            self._trial.take(victim.holder)
            if not fits(self._need, borrowing=self._borrowing):
                self._trial.free(victim.holder)
                needed.append(victim)
        return needed[::-1]

    def _needed_for_a_place(self, victims: list[Victim]) -> list[Victim]:
        """Past the allowance it keeps to the last place that it found, and spares only those that leave that free."""
        gangs, spared, self._looks = self._need.gangs, list[Victim](), 0
        # Several gangs are packed without going back, and slices are rounded up, so a free place may not be found.
        is_found_if_free = len(gangs) == 1 and not gangs[0].layers
        place = place_of(find_place(gangs) or ())
        for victim in reversed(victims[:-1]):
            self._trial.take(victim.holder)
            may_look = self._looks <= self._most_looks
            can_spare = self._might_fit()
            if can_spare and not ((is_found_if_free or not may_look) and _leaves_free(victim.holder, place)):
                self._looks += 1
                packings = find_place(gangs) if may_look else None
                place, can_spare = place_of(packings) if packings else place, packings is not None
            if can_spare:
                spared.append(victim)
            else:
                self._trial.free(victim.holder)
        if self._looks > self._most_looks and not self._fits():
            self._trial.free(*(holder for holder, _ in spared))
            del spared[-len(self._shortest(spared[::-1], 0)) :]
        keys = {holder.key for holder, _ in spared}
        return [victim for victim in victims if victim.holder.key not in keys]

    def _shortest(self, freed: list[Victim], too_few: int) -> list[Victim]:
        """Halves those that make room together, to find how many of the first do. The rest are taken back."""
        enough = len(freed)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            for holder, _ in freed[middle:enough]:
                self._trial.take(holder)
            if self._fits():
                enough = middle
            else:
                self._trial.free(*(holder for holder, _ in freed[middle:enough]))
                too_few = middle
        return freed[:enough]

    def _might_fit(self) -> bool:
        return fits(self._quota, borrowing=self._borrowing) and is_free_in_sum(self._sums)

    def _fits(self) -> bool:
        if self._need.gangs:
            if not self._might_fit():
                return False
            self._looks += 1
        return fits(self._need, borrowing=self._borrowing)


def _leaves_free(holder: Holder, place: Place) -> bool:
    return Place({room: place[room] for room in holder.place or () if room in place}).is_free("planned")
