"""Wakes a keeper when its command's lease ends, even if the machine was suspended until then."""

import ctypes
import os
import sys
import time

_ABSOLUTE_TIME = 1


class Alarm:
    """On Linux, `descriptor` is readable from the deadline on. A plain timeout stands still during a suspension."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self.descriptor: int | None = None
        if sys.platform == "linux":
            self.descriptor = self._libc.timerfd_create(time.CLOCK_BOOTTIME, os.O_CLOEXEC)

    def set(self, deadline: float) -> None:
        """On `lease_clock`, in place of the one before. 0 turns it off."""
        if self.descriptor is not None:
            once_at = (ctypes.c_long * 4)(0, 0, int(deadline), int(deadline % 1 * 1e9))
            self._libc.timerfd_settime(self.descriptor, _ABSOLUTE_TIME, once_at, None)
