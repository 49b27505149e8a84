"""A priority queue whose entries can be moved or removed by key."""

from heapq import heapify, heappop, heappush
from typing import Any


class KeyedHeap(dict[str, tuple[Any, ...]]):
    """Maps each key to its entry: a rank, followed by the key. Change it only through `push` and `discard`.

    A removed entry stays in the heap until it surfaces, or until such entries are the majority.
    """

    __slots__ = ("_heap",)

    def __init__(self) -> None:
        self._heap: list[tuple[Any, ...]] = []

    def push(self, entry: tuple[Any, ...]) -> None:
        key = entry[-1]
        if self.get(key) != entry:
            self[key] = entry
            heappush(self._heap, entry)
            self._compact()

    def discard(self, key: str) -> None:
        if self.pop(key, None) is not None:
            self._compact()

    def first(self) -> tuple[Any, ...]:
        """The lowest entry. There must be one."""
        heap = self._heap
        while self.get(heap[0][-1]) is not heap[0]:
            heappop(heap)
        return heap[0]

    def _compact(self) -> None:
        if len(self._heap) > 2 * len(self) + 64:
            self._heap = list(self.values())
            heapify(self._heap)
