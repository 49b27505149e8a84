"""Starting a job changes it, which asks for another look. While others wait to start, that look can wait too."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LONGEST_WAIT_S = 10


class DelayedRereads:
    def __init__(self, look_at: Callable[[str], None]) -> None:
        self._look_at = look_at
        self._starting: set[str] = set()
        self._put_off: dict[str, float] = {}

    def job_changed(self, key: str) -> None:
        if key not in self._starting:
            self._put_off.pop(key, None)
            self._look_at(key)

    @contextmanager
    def putting_off(self, key: str) -> Iterator[None]:
        """For the time of a write. Any later change to the job is looked at as usual."""
        self._starting.add(key)
        try:
            yield
        finally:
            self._starting.remove(key)
            self._put_off.setdefault(key, time.monotonic())

    def catch_up(self, *, is_busy: bool) -> None:
        overdue_at = time.monotonic() - _LONGEST_WAIT_S
        for key in [key for key, since in self._put_off.items() if since <= overdue_at or not is_busy]:
            self.job_changed(key)
