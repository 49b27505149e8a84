"""The small process between a work horse and the command, which sees to it that the command outlives nobody.

    python -I keeper.py LIFELINE_FD DEADLINE PROGRAM [ARGUMENT...]

The horse writes a later deadline to the lifeline whenever Redis has renewed its lease, and TERMINATE to ask the command
to stop. If the lifeline closes or the deadline passes, the horse is dead, frozen or cut off, and the command is killed
with all that it started. The exit code is the command's, as a shell gives it. Deadlines are on the machine's monotonic
clock. This file is run by path, and imports none of ours.
"""

import contextlib
import ctypes
import os
import select
import signal
import struct
import subprocess
import sys
import time

MESSAGE = struct.Struct("d")
TERMINATE = -1.0
NOT_EXECUTABLE_EXIT_CODE = 126
NOT_FOUND_EXIT_CODE = 127

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """On Linux, inherit the descendants whose parents die, so that not even a daemon slips out of the tree."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def signal_on_parent_death(number: signal.Signals) -> None:
    """On Linux, receive this signal when the parent dies."""
    _prctl(_PR_SET_PDEATHSIG, number)


def kill_descendants() -> None:
    """Kill every process below this one, and return once they are all gone."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _kill_living_descendants()


def _kill_living_descendants() -> None:
    import psutil  # Most commands leave nothing behind, and need not pay for this import.

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()
    time.sleep(0.01)


def shell_exit_code(return_code: int) -> int:
    return 128 - return_code if return_code < 0 else return_code


def _signal_group(group: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _watch(command_pid: int, lifeline: int, child_signals: int, deadline: float) -> int:
    """Wait for the command to end, killing it if the lifeline fails. Returns its exit code."""
    while ready := select.select([lifeline, child_signals], [], [], max(0, deadline - time.monotonic()))[0]:
        if child_signals in ready:
            os.read(child_signals, 4096)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == command_pid:
                    return os.waitstatus_to_exitcode(ended[1])
        if lifeline in ready:
            if not (messages := os.read(lifeline, 512 * MESSAGE.size)):
                break
            for (message,) in MESSAGE.iter_unpack(messages):
                deadline = max(deadline, message)
                if message == TERMINATE:
                    _signal_group(command_pid, signal.SIGTERM)
    _signal_group(command_pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(command_pid, 0)[1])


def _prepare_command() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # RQ's horse ignores it, and that would be inherited.
    signal_on_parent_death(signal.SIGKILL)


def main(lifeline: int, deadline: float, argv: list[str]) -> int:
    if time.monotonic() >= deadline:
        return shell_exit_code(-signal.SIGKILL)
    adopt_orphans()
    child_signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        command = subprocess.Popen(argv, start_new_session=True, preexec_fn=_prepare_command)
    except OSError as error:
        print(f"tidegate: cannot run {argv[0]!r}: {error.strerror}", file=sys.stderr)
        return NOT_FOUND_EXIT_CODE if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE_EXIT_CODE
    command.returncode = _watch(command.pid, lifeline, child_signals, deadline)
    _signal_group(command.pid, signal.SIGKILL)
    kill_descendants()
    return shell_exit_code(command.returncode)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]))
