"""Waiting for another process without guessing how long it takes."""

from tools.processes import wait_until


def eventually(check, timeout_s=60):
    """Polls until `check()` returns something true, and returns that.

    A failed `assert` inside means "not yet", and so does reading into an object, field or item that is not there.
    """

    def poll():
        try:
            return check()
        except (LookupError, TypeError) as error:
            raise AssertionError(repr(error)) from error

    return wait_until(poll, getattr(check, "__qualname__", "the condition"), timeout_s)


def eventually_equal(read, expected, timeout_s=60):
    """Polls until `read()` equals `expected`; a timeout shows the last value read."""

    def matches():
        actual = read()
        assert actual == expected, f"{actual!r} != {expected!r}"
        return True

    eventually(matches, timeout_s)
