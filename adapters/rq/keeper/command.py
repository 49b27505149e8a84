"""One command in its keeper: starting it, and pausing, resuming and stopping it until all of it is gone."""

import contextlib
import math
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from tidegate.adapters.rq.keeper import process_tree
from tidegate.adapters.rq.keeper.channel import Exited, Launch, lease_clock
from tidegate.adapters.rq.keeper.scripts import script_fault, with_script_found

NOT_EXECUTABLE_EXIT_CODE = 126
NOT_FOUND_EXIT_CODE = 127
SHARING_ADVICE = "A worker that shares no files with submitters needs --no-shared-files"

_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
_LONGEST_WAIT_S = 0.5  # What is left of a stopping command need not be this process's children, whose end it hears of.


class RefusedError(Exception):
    """The command's folder or output file cannot be used."""


class LateError(Exception):
    """Its deadline has passed."""


class CannotRunError(Exception):
    def __init__(self, launch: Launch, cause: str, exit_code: int) -> None:
        super().__init__(f"tidegate: cannot run {launch.argv[0]!r}: {cause}")
        self.exit_code = exit_code


def enter_folder(launch: Launch, workers_folder: str) -> None:
    folder = Path(workers_folder, launch.folder or "")
    try:
        os.chdir(folder)
    except OSError as error:
        problem = f"{os.uname().nodename} cannot enter the folder {folder}: {error.strerror}"
        raise RefusedError(f"{problem}. Submit from a shared folder, or with --workdir. {SHARING_ADVICE}") from None
    launch.env["PWD"] = str(folder)


def open_output_file(path: str, *, keeps_old_output: bool) -> int:
    # Without O_NONBLOCK, opening a named pipe would wait for a reader.
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK | (0 if keeps_old_output else os.O_TRUNC)
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, flags, 0o666)
    except OSError as error:
        raise RefusedError(f"{os.uname().nodename} cannot write the output file {path}: {error.strerror}") from None
    os.set_blocking(descriptor, True)
    return descriptor


class Command:
    """Starts in the present folder, never through a shell, and prints to the descriptor `output`."""

    def __init__(self, launch: Launch, output: int) -> None:
        if launch.program and not os.access(launch.program, os.X_OK):
            cause = f"your PATH found {launch.program}, which {os.uname().nodename} lacks. {SHARING_ADVICE}"
            raise CannotRunError(launch, cause, NOT_FOUND_EXIT_CODE)
        argv, self._first_line = with_script_found(launch.argv, launch.env.get("PATH"))
        self._launch, self._deadline = launch, launch.deadline
        self.earlier_cpu_s, self._started_at = _children_cpu_s(), time.monotonic()
        if lease_clock() >= launch.deadline:
            raise LateError
        try:
            self._process = subprocess.Popen(
                argv,
                env=launch.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                pass_fds=launch.locks,
            )
        except OSError as error:
            exit_code = NOT_FOUND_EXIT_CODE if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE_EXIT_CODE
            cause = script_fault(self._first_line, error) or str(error.strerror)
            raise CannotRunError(launch, cause, exit_code) from None
        self.group = self._process.pid
        self._kill_at = math.inf
        self._paused_at: float | None = None
        self._peak_memory_bytes = 0
        self.paused_ms = 0

    def advance(self) -> bool:
        """Does what is due. False once the command has ended, or is to be killed."""
        self._reap()
        now, is_stopping = time.monotonic(), self._kill_at < math.inf
        # A shell dies of SIGTERM at once. The grace period is for the program under it too.
        if self._process.returncode is not None and not (is_stopping and process_tree.signal_group(self.group, 0)):
            return False
        if lease_clock() >= self._deadline and self._paused_at is None:
            self._paused_at = now
            process_tree.signal_group(self.group, signal.SIGSTOP)
            process_tree.signal_descendants(signal.SIGSTOP)
        return now < self._kill_at

    @property
    def pause_at(self) -> float:
        """On `lease_clock`, or 0 if it is paused already."""
        return self._deadline if self._paused_at is None else 0

    def seconds_until_due(self) -> float:
        until_pause_s = self.pause_at - lease_clock() if self.pause_at else math.inf
        return max(0, min(self._kill_at - time.monotonic(), until_pause_s, _LONGEST_WAIT_S))

    def extend(self, deadline: float) -> bool:
        """Whether that has resumed it."""
        self._deadline, now = max(self._deadline, deadline), time.monotonic()
        if self._paused_at is None or lease_clock() >= self._deadline:
            return False
        process_tree.signal_descendants(signal.SIGCONT)
        process_tree.signal_group(self.group, signal.SIGCONT)
        self.paused_ms += round(1000 * (now - self._paused_at))
        self._paused_at = None
        return True

    def stop(self, *, at_once: bool = False) -> None:
        """A paused command stays so: another attempt may be running."""
        if at_once:
            self._kill_at = 0
        elif self._kill_at == math.inf:
            self._kill_at = time.monotonic() + self._launch.grace_s
            process_tree.signal_group(self.group, signal.SIGTERM)

    def finish(self) -> Exited:
        """Kills what is left."""
        ran_until = self._paused_at or time.monotonic()
        process_tree.signal_group(self.group, signal.SIGKILL)
        if self._process.returncode is None:
            self._note_end(*os.wait4(self.group, 0))
        if process_tree.has_children():
            process_tree.kill_descendants()
        return Exited(
            process_tree.shell_exit_code(self._process.returncode),
            max(0, round(1000 * (ran_until - self._started_at)) - self.paused_ms),
            round(1000 * (_children_cpu_s() - self.earlier_cpu_s)),
            self._peak_memory_bytes,
            was_stopped=self._kill_at < math.inf,
        )

    def hint(self) -> str:
        """With `#!/usr/bin/env`, a faulty script starts, and then fails with a message that does not name the cause."""
        fault = script_fault(self._first_line, None) if self._process.returncode > 0 else ""
        return fault and f"tidegate: {self._launch.argv[0]!r} may have failed because {fault}"

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                self._note_end(*ended)

    def _note_end(self, pid: int, status: int, usage: resource.struct_rusage) -> None:
        self._peak_memory_bytes = max(self._peak_memory_bytes, usage.ru_maxrss * _MAXRSS_UNIT_BYTES)
        if pid == self.group:
            self._process.returncode = os.waitstatus_to_exitcode(status)


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
