"""Cheap proofs that gangs which each have a place alone have none together."""

from collections.abc import Sequence

from tidegate.engine.scheduler.placement.live_counts import LiveCounts
from tidegate.engine.state.nodes.domains import PerPod, Resources, Room, pods_in
from tidegate.engine.state.nodes.gangs import Gang


class Yardstick:
    """An amount of room. Gangs that fit together take no more whole ones than there are on the leaves they can use."""

    def __init__(self, size: PerPod, gangs: Sequence[LiveCounts]) -> None:
        self._size = size
        self.takers = {each: taken for each in gangs if (taken := self._taken_by(each.gang))}
        self._spare = -sum(self.takers.values())
        self._whole: dict[Room, int] = {}

    def is_met(self) -> bool:
        return self._spare >= 0

    def set_free(self, room: Room, free: Resources) -> None:
        """After the gangs' counts have been told."""
        self._spare -= self._whole.pop(room, 0)
        if (whole := pods_in(free, self._size)) and any(each.can_use(room) for each in self.takers):
            self._spare += self._whole.setdefault(room, whole)

    def _taken_by(self, gang: Gang) -> int:
        return gang.count * pods_in(dict(gang.per_pod), self._size) + pods_in(dict(gang.leader or ()), self._size)


class _Spoiled(Yardstick):
    """One gang's pod, where a pod of another takes no whole one but may spoil some, as a launcher does a GPU node."""

    def __init__(self, wide: LiveCounts, other: LiveCounts) -> None:
        super().__init__(wide.gang.per_pod, [wide])
        self._other, self._pod = other, dict(other.gang.leader or other.gang.per_pod)
        self._losses: dict[Room, int] = {}
        self._rooms_by_loss: dict[int, int] = {}

    def is_met(self) -> bool:
        return self._spare >= min(self._rooms_by_loss, default=0)

    def set_free(self, room: Room, free: Resources) -> None:
        super().set_free(room, free)
        if (loss := self._losses.pop(room, None)) is not None and (rooms := self._rooms_by_loss.pop(loss) - 1):
            self._rooms_by_loss[loss] = rooms
        if self._other.can_use(room):
            if loss := self._whole.get(room, 0):
                loss -= pods_in({name: max(0, x - self._pod.get(name, 0)) for name, x in free.items()}, self._size)
            self._losses[room] = loss
            self._rooms_by_loss[loss] = self._rooms_by_loss.get(loss, 0) + 1


def yardsticks(gangs: Sequence[LiveCounts]) -> list[Yardstick]:
    """Of each gang's pod, and of each request in it."""
    if len(gangs) < 2:
        return []
    pods = [each.gang.per_pod for each in gangs]
    sizes = dict.fromkeys((*pods, *((request,) for pod in pods for request in pod if request[1] > 1)))
    shared = [each for size in sizes if len((each := Yardstick(size, gangs)).takers) > 1]
    wide, *others = sorted(gangs, key=lambda each: -each.gang.count)
    takers = Yardstick(wide.gang.per_pod, others).takers
    return [*shared, *(_Spoiled(wide, other) for other in others if other not in takers)]
