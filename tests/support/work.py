"""Counts work instead of timing it, so that a test of cost gives the same result on any machine."""

import contextlib
import sys
from types import SimpleNamespace


@contextlib.contextmanager
def counted_calls():
    """Counts, in `.calls`, this thread's calls of Python functions and built-ins, and each step of a generator."""
    work = SimpleNamespace(calls=0)

    def count(frame, event, argument):
        work.calls += event in ("call", "c_call")

    before = sys.getprofile()
    sys.setprofile(count)
    try:
        yield work
    finally:
        sys.setprofile(before)
