"""A priority queue whose entries can be moved or removed by key."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import Any

_SLACK = 64


class KeyedHeap(dict[str, tuple[Any, ...]]):
    """Maps each key to its entry: a rank, followed by the key. Change it only through the methods here.

    A removed entry stays in the heap until it surfaces, or until such entries are the majority.
    """

    __slots__ = ("_heap", "_highest")

    def __init__(self) -> None:
        self._heap: list[tuple[Any, ...]] = []
        self._highest: tuple[Any, ...] = ()

    def push(self, entry: tuple[Any, ...]) -> None:
        key, heap = entry[-1], self._heap
        if self.get(key) != entry:
            self[key] = entry
            if entry > self._highest:
                # As most do. Its parent in a deep heap would have to be fetched from memory to be compared.
                self._highest = entry
                heap.append(entry)
            else:
                heappush(heap, entry)
            if len(heap) > 2 * len(self) + _SLACK:
                self._rebuild()

    def discard(self, key: str) -> None:
        heap = self._heap
        if (entry := self.pop(key, None)) is None:
            return
        if entry is heap[0]:
            heappop(heap)
        elif len(heap) > 2 * len(self) + _SLACK:
            self._rebuild()

    def first(self) -> tuple[Any, ...]:
        """The lowest entry. There must be one."""
        entry = self._heap[0]
        while self.get(entry[-1]) is not entry:
            heappop(self._heap)
            entry = self._heap[0]
        return entry

    def ascending(self) -> Iterator[tuple[Any, ...]]:
        """The entries in order, at a cost for only those that are taken. The heap must not change meanwhile."""
        heap = self._heap
        frontier = [(self.first(), 0)] if self else []
        while frontier:
            entry, position = heappop(frontier)
            if self.get(entry[-1]) is entry:
                yield entry
            for child in range(2 * position + 1, min(2 * position + 3, len(heap))):
                heappush(frontier, (heap[child], child))

    def _rebuild(self) -> None:
        self._heap = list(self.values())
        heapify(self._heap)
