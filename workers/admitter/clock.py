"""The log's time: Redis's clock plus an offset that cancels its steps, so that timers neither stall nor fire early."""

import logging
import time
from typing import NamedTuple

_SMALLEST_STEP_MS = 1000
_SLEW = 0.01
"""The offset shrinks by this share of the time that passes, so the log returns to Redis's clock without a jump."""
_STANDBY_MEMORY_MS = 10_000
"""Longer than a takeover, in which a standby may be the only one to have seen a step."""

log = logging.getLogger(__name__)


def monotonic_ms() -> float:
    return 1000 * time.monotonic()


class _Reading(NamedTuple):
    redis_ms: int
    asked_ms: float
    answered_ms: float
    """Redis read its clock at some moment between these two, which are on this process's monotonic clock."""


class Clock:
    def __init__(self) -> None:
        self._offset_ms = 0.0
        self._stored_offset_ms: int | None = None
        self._last: _Reading | None = None
        self._stepped_ms: float | None = None

    @property
    def offset_ms(self) -> int:
        return round(self._offset_ms)

    def follow(self, redis_ms: int, asked_ms: float, stored_offset_ms: int) -> None:
        """A standby takes the leader's offset, unless it has just seen a step that the leader may have missed."""
        self._observe(redis_ms, asked_ms)
        saw_step = self._stepped_ms is not None and monotonic_ms() - self._stepped_ms < _STANDBY_MEMORY_MS
        if stored_offset_ms != self._stored_offset_ms or not saw_step:
            self._offset_ms = self._stored_offset_ms = stored_offset_ms

    def lead(self, redis_ms: int, asked_ms: float, last_event_at: int, *, may_jump: bool) -> int:
        """The log's time for a reading of Redis's. It `may_jump` forward while nothing is being timed."""
        slew_ms = _SLEW * self._observe(redis_ms, asked_ms)
        self._offset_ms -= max(-slew_ms, min(slew_ms, self._offset_ms))
        if may_jump:
            self._offset_ms = max(0, self._offset_ms)
        if redis_ms + self._offset_ms < last_event_at - _SMALLEST_STEP_MS:
            log.warning("Redis's clock is behind the log; timers go on from the time of the last event")
            self._offset_ms = last_event_at - redis_ms
        return redis_ms + self.offset_ms

    def _observe(self, redis_ms: int, asked_ms: float) -> float:
        """Cancels a step since the last reading, if there was one. Returns the time that has really passed."""
        last, self._last = self._last, _Reading(redis_ms, asked_ms, monotonic_ms())
        if last is None:
            return 0
        shown_ms = redis_ms - last.redis_ms
        passed_ms = max(0, asked_ms - last.answered_ms, min(shown_ms, self._last.answered_ms - last.asked_ms))
        if abs(step_ms := shown_ms - passed_ms) >= _SMALLEST_STEP_MS:
            log.warning("Redis's clock stepped by %+.0f s; timers keep their pace", step_ms / 1000)
            self._offset_ms -= step_ms
            self._stepped_ms = self._last.answered_ms
        return passed_ms
