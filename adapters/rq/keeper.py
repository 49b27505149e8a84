"""The small process between a work horse and the command, which kills the command if the horse fails.

    python -I keeper.py LIFELINE_FD DEADLINE PROGRAM [ARGUMENT...]

The horse writes a later deadline to the lifeline whenever Redis has renewed its lease, and TERMINATE to ask the command
to stop. If the lifeline closes or the deadline passes, the horse is dead, frozen or cut off, and the command is killed
with all that it started. The exit code is the command's, as a shell gives it. Deadlines are on the machine's monotonic
clock. This file is run by path, and imports none of ours.
"""

import codecs
import contextlib
import ctypes
import os
import select
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

MESSAGE = struct.Struct("d")
TERMINATE = -1.0
NOT_EXECUTABLE_EXIT_CODE = 126
NOT_FOUND_EXIT_CODE = 127

_FIRST_LINE_BYTES = 256
_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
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


def forbid_inspection() -> None:
    """On Linux, keep this process's memory and environment from the others of its user. Forks inherit that."""
    _prctl(_PR_SET_DUMPABLE, 0)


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


def _signal_group(group: int, number: int) -> bool:
    """False if the group has no member left."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _reap() -> dict[int, int]:
    """The return code of each child that has ended."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def _watch(command_pid: int, lifeline: int, child_signals: int, deadline: float) -> int | None:
    """Wait until the command has ended, and return its return code, or until the lifeline fails."""
    return_code, terminating = None, False
    while ready := select.select([lifeline, child_signals], [], [], max(0, deadline - time.monotonic()))[0]:
        if child_signals in ready:
            os.read(child_signals, 4096)
            return_code = _reap().get(command_pid, return_code)
        # A shell dies of SIGTERM at once. The grace period is for the program under it too.
        if return_code is not None and not (terminating and _signal_group(command_pid, 0)):
            break
        if lifeline in ready:
            if not (messages := os.read(lifeline, 512 * MESSAGE.size)):
                break
            for (message,) in MESSAGE.iter_unpack(messages):
                deadline = max(deadline, message)
                if message == TERMINATE:
                    terminating = _signal_group(command_pid, signal.SIGTERM)
    return return_code


def _prepare_command() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # RQ's horse ignores this signal, and the command would inherit that.
    signal_on_parent_death(signal.SIGKILL)


def _first_line(path: str) -> bytes:
    """Of a regular file that can be read."""
    with contextlib.suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.readline(_FIRST_LINE_BYTES)
    return b""


def _with_script_found(argv: list[str]) -> tuple[list[str], bytes]:
    """The command to start, and its program's first line.

    As with sbatch, a script in the folder needs neither `./` nor the execute permission. PATH still comes first.
    """
    found = shutil.which(argv[0])
    path = found or (argv[0] if "/" in argv[0] else f"./{argv[0]}")
    line = _first_line(path)
    if line.startswith(b"#!"):
        if found or os.access(path, os.X_OK):
            return [argv[0] if found else path, *argv[1:]], line
        interpreter = os.fsdecode(line[2:]).strip(" \t\n").replace("\t", " ").split(" ", 1)
        return [*(word.lstrip(" ") for word in interpreter), path, *argv[1:]], line
    if line and path.endswith(".sh") and not line.startswith(codecs.BOM_UTF8):
        return ["/bin/sh", path, *argv[1:]], line
    return (argv if found or not line else [path, *argv[1:]]), line


def _script_fault(line: bytes, error: OSError | None) -> str:
    """What the system's own message leaves out about a script that failed, going by its first line."""
    if line.startswith(codecs.BOM_UTF8):
        return "it starts with a byte order mark, which hides any #! line; save it without one"
    if line.endswith(b"\r\n") and b"\0" not in line:
        return "its first line ends in CRLF, as on Windows; save it with LF line endings, or run dos2unix on it"
    if error and line.startswith(b"#!"):
        return f"its first line is {os.fsdecode(line).strip()!r}, and that cannot be run: {error.strerror}"
    if error and line and b"\0" not in line:
        return "it has no #! line; add one, or put its interpreter before it"
    return ""


def main(lifeline: int, deadline: float, argv: list[str]) -> int:
    if time.monotonic() >= deadline:
        return shell_exit_code(-signal.SIGKILL)
    adopt_orphans()
    child_signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    started, first_line = _with_script_found(argv)
    try:
        command = subprocess.Popen(started, start_new_session=True, preexec_fn=_prepare_command)
    except OSError as error:
        print(
            f"tidegate: cannot run {argv[0]!r}: {_script_fault(first_line, error) or error.strerror}", file=sys.stderr
        )
        return NOT_FOUND_EXIT_CODE if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE_EXIT_CODE
    command.returncode = _watch(command.pid, lifeline, child_signals, deadline)
    _signal_group(command.pid, signal.SIGKILL)
    return_code = command.wait()
    kill_descendants()
    # With `#!/usr/bin/env`, it starts, and then fails with a message that does not name the cause.
    if return_code > 0 and (fault := _script_fault(first_line, None)):
        print(f"tidegate: {argv[0]!r} may have failed because {fault}", file=sys.stderr)
    return shell_exit_code(return_code)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]))
