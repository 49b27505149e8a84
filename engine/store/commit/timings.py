"""Histograms of how long the admitters took. The log holds no durations, so all replicas add theirs up in Redis."""

import threading

from tidegate.engine.state.totals.tallies import Series, observe
from tidegate.engine.store.store import Store


class Timings:
    """Safe to share between threads."""

    def __init__(self, store: Store, bounds_ms: tuple[int, ...]) -> None:
        self._redis, self._key, self._bounds_ms = store.connection, store.keys.timings, bounds_ms
        self._unsaved: Series = {}
        self._lock = threading.Lock()

    def observe(self, series: str, duration_ms: float) -> None:
        with self._lock:
            observe(self._unsaved, series, duration_ms, self._bounds_ms)

    def save(self) -> None:
        """After a failure the observations are dropped: Redis may have added them, and a retry would count twice."""
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        pipe = self._redis.pipeline()
        for series, numbers in unsaved.items():
            for position, number in enumerate(numbers):
                if number:
                    pipe.hincrbyfloat(self._key, f"{series}:{position}", number)
        pipe.execute()

    def saved(self) -> Series:
        totals: Series = {}
        for field, number in self._redis.hgetall(self._key).items():
            series, _, position = field.decode().rpartition(":")
            totals.setdefault(series, [0.0] * (len(self._bounds_ms) + 2))[int(position)] = float(number)
        return totals
