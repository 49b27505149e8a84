"""Counts work instead of timing it, so that a test of cost gives the same result on any machine."""

import contextlib
import math
import sys
from types import SimpleNamespace


@contextlib.contextmanager
def counted_calls(limit=math.inf):
    """Counts, in `.calls`, this thread's calls of Python functions and built-ins, and each step of a generator.

    The call that passes `limit` fails, so that even an endless loop ends.
    """
    work = SimpleNamespace(calls=0)

    def count(frame, event, argument):
        work.calls += event in ("call", "c_call")
        assert work.calls <= limit, f"more than {limit} calls"

    before = sys.getprofile()
    sys.setprofile(count)
    try:
        yield work
    finally:
        sys.setprofile(before)
