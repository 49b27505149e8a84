"""Keeping hold of everything that a command starts.

psutil is imported only when it is needed: most commands leave nothing behind, and are never paused.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import sys
import time
from collections.abc import Collection, Iterator

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_DYING_S = 0.01


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """On Linux, inherit the descendants whose parents die, so that not even a daemon slips out of the tree."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def signal_on_parent_death(number: signal.Signals) -> None:
    """On Linux, receive this signal when the parent dies."""
    _prctl(_PR_SET_PDEATHSIG, number)


def forbid_inspection() -> None:
    """On Linux, keep this process's memory and environment from the others of its user. Forks inherit that."""
    _prctl(_PR_SET_DUMPABLE, 0)


@contextlib.contextmanager
def killed_with_this_process(group: int) -> Iterator[None]:
    """On Linux, the kernel kills the process group when the block ends, even if SIGKILL is what ends it.

    Closing either end of a pipe signals the owner of the other. Unlike `signal_on_parent_death`, this reaches the
    whole group, and runs nothing in the child, so that it can be started with vfork at a third of the cost.
    """
    ends = os.pipe()
    try:
        for end in ends if sys.platform == "linux" else ():
            with contextlib.suppress(ProcessLookupError):
                fcntl.fcntl(end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
        yield
    finally:
        for end in ends:
            os.close(end)


def signal_group(group: int, number: int) -> bool:
    """False if the group has no member left."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def kill_descendants(spared: Collection[int] = ()) -> None:
    """Kill and reap every process below this one, except the `spared` children and what is below them."""
    import psutil

    while doomed := [child for child in psutil.Process().children() if child.pid not in spared]:
        for child in doomed:
            with contextlib.suppress(psutil.Error):
                for process in (child, *child.children(recursive=True)):
                    process.kill()
        time.sleep(_DYING_S)
        for child in doomed:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(child.pid, os.WNOHANG)


def signal_descendants(number: signal.Signals) -> None:
    """Also those that are started meanwhile. Children go on before their parents, which so never see them stopped."""
    import psutil

    reached: set[psutil.Process] = set()
    while found := [each for each in psutil.Process().children(recursive=True) if each not in reached]:
        for process in reversed(found) if number == signal.SIGCONT else found:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        reached.update(found)
        if number == signal.SIGCONT:
            return


def shell_exit_code(return_code: int) -> int:
    return 128 - return_code if return_code < 0 else return_code
