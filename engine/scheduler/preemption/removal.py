"""Removing victims until a need fits, and then sparing those that it does not need.

Whether it fits is asked for each victim, which costs about that victim's own leaves. Only packing a wide gang that
another follows costs more. Past an allowance for that, victims are removed and spared in batches. The result is still
the same, unless less room would let the gangs be packed where more does not. Past a second, it may evict more.
"""

from tidegate.engine.scheduler.assignment import Victim
from tidegate.engine.scheduler.placement.live_search import LiveSearch
from tidegate.engine.scheduler.placement.search import find_place, has_place, place_of
from tidegate.engine.scheduler.preemption.victims import Need
from tidegate.engine.scheduler.trial import Trial, fits
from tidegate.engine.state.nodes.domains import Place
from tidegate.engine.state.queues import Allocation, Holder

_STEPS_PER_VICTIM, _STEPS_PER_LEAF = 2, 16
_FRESH_LOOKS = 16
"""Most searches end within so many looks for a place, and are not worth a `LiveSearch`."""
_WORK_BEFORE_BATCHES, _MOST_WORK = 50_000, 500_000


class Removal:
    """For a need that does not fit. Nothing else may change the plan while it is in use."""

    __slots__ = (
        "_borrowing",
        "_gangs",
        "_live",
        "_looks",
        "_need",
        "_quota",
        "_spared",
        "_too_few",
        "_trial",
        "_victims",
    )

    def __init__(self, trial: Trial, need: Need, *, borrowing: bool = True) -> None:
        self._trial, self._gangs, self._borrowing = trial, need.gangs, borrowing
        self._need = need
        self._quota = Allocation(need.queue, need.usage) if need.gangs else need
        self._victims: list[Victim] = []
        self._spared: set[str] = set()
        self._too_few = self._looks = 0
        self._live: LiveSearch | None = None

    def makes_room(self, victim: Victim) -> bool:
        """Frees it. In batches, it looks only when their number has doubled: ask `has_made_room` at the end."""
        self._free(victim.holder)
        self._victims.append(victim)
        self._need.steps += _STEPS_PER_VICTIM + _STEPS_PER_LEAF * len(victim.holder.place or ())
        if self._live and self._has_spent(_WORK_BEFORE_BATCHES) and len(self._victims) < 2 * self._too_few:
            return False
        return self.has_made_room()

    def has_made_room(self) -> bool:
        if self._too_few < len(self._victims) and self._fits():
            return True
        self._too_few = len(self._victims)
        return False

    def needed(self) -> list[Victim]:
        """Once there is room. Spares those that can be spared, latest first."""
        if len(self._victims) == 1:
            return self._victims
        unsure = len(self._victims) - self._too_few
        holders = [holder for holder, _ in reversed(self._victims)]
        done, size = int(unsure == 1), max(1, unsure // 2)
        while done < len(holders) and not self._has_spent(_MOST_WORK):
            if self._spares(holders[done : done + size]):
                done, size = done + size, size * 2 if self._has_spent(_WORK_BEFORE_BATCHES) else 1
            else:
                done, size = done + (size == 1), max(1, size // 2)
        # The last resort keeps to one place. A free place is not always found, so it may have to halve the rest.
        size = len(holders[done:])
        place = place_of(find_place(self._gangs) or ()) if size else None
        while size and done < len(holders):
            done, size = done + size * self._spares(holders[done : done + size], place), size // 2
        return [victim for victim in self._victims if victim.holder.key not in self._spared]

    def _spares(self, batch: list[Holder], place: Place | None = None) -> bool:
        """Spares all that the cheap tests let through, or none if the need then has no place."""
        taken = [holder for holder in batch if self._takes_back(holder, place)]
        if taken and self._gangs and not self._fits():
            for holder in taken:
                self._free(holder)
            return False
        self._spared.update(holder.key for holder in taken)
        return True

    def _takes_back(self, holder: Holder, place: Place | None) -> bool:
        self._trial.take(holder)
        if self._live and holder.place:
            self._live.mark(holder.place)
        if (
            fits(self._quota, borrowing=self._borrowing)
            and (place is None or _leaves_free(holder, place))
            and (self._live is None or self._live.might_have_place())
        ):
            return True
        self._free(holder)
        return False

    def _free(self, holder: Holder) -> None:
        self._trial.free(holder)
        if self._live and holder.place:
            self._live.mark(holder.place)

    def _fits(self) -> bool:
        if not fits(self._quota, borrowing=self._borrowing):
            return False
        if not self._gangs:
            return True
        self._looks += 1
        if self._looks <= _FRESH_LOOKS:
            return has_place(self._gangs)
        self._live = self._live or LiveSearch(self._gangs)
        return self._live.has_place()

    def _has_spent(self, work: int) -> bool:
        return self._live is not None and self._live.work > work


def _leaves_free(holder: Holder, place: Place) -> bool:
    return Place({room: place[room] for room in holder.place or () if room in place}).is_free("planned")
