"""Waiting for another process without guessing how long it takes."""

from tools.processes import wait_until


def eventually(check, timeout_s=60):
    """Polls until `check()` returns something true, and returns that. A failed `assert` inside means "not yet"."""
    return wait_until(check, getattr(check, "__qualname__", "the condition"), timeout_s)


def eventually_equal(read, expected, timeout_s=60):
    """Polls until `read()` equals `expected`; a timeout shows the last value read."""

    def matches():
        actual = read()
        assert actual == expected, f"{actual!r} != {expected!r}"
        return True

    wait_until(matches, "a value", timeout_s)
