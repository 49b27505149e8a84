"""The root of the errors that are expected in use, so that callers can tell them from bugs."""


class TidegateError(Exception):
    """A fault that the user can mend. Its text is the whole story: the CLI prints it, with no traceback."""
