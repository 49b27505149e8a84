"""While many jobs wait to start, delays re-reading the ones that the adapter has just started.

The write that starts a job comes back as a change to it. Reconciling that at once would slow the other starts.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LONGEST_WAIT_S = 10


class DelayedRereads:
    def __init__(self, reread: Callable[[str], None]) -> None:
        self._reread = reread
        self._starting: set[str] = set()
        self._delayed: dict[str, float] = {}

    def job_changed(self, key: str) -> None:
        if key not in self._starting:
            self._delayed.pop(key, None)
            self._reread(key)

    @contextmanager
    def delaying(self, key: str) -> Iterator[None]:
        """Wraps the write that starts a job. Changes that arrive after it are reconciled at once, as usual."""
        self._starting.add(key)
        try:
            yield
        finally:
            self._starting.remove(key)
            self._delayed.setdefault(key, time.monotonic())

    def catch_up(self, *, is_busy: bool) -> None:
        overdue_at = time.monotonic() - _LONGEST_WAIT_S
        for key in [key for key, since in self._delayed.items() if since <= overdue_at or not is_busy]:
            self.job_changed(key)
