"""Finding and watching the processes of a command that a real worker runs."""

import psutil

from tests.support.waiting import eventually

# Prints its own ID and that of a child that has left its process group. Both ignore SIGTERM.
STUBBORN = "trap '' TERM; setsid sleep 600 & echo $$ $!; wait"


def started(work):
    """The processes whose IDs the command printed first."""
    return [psutil.Process(int(pid)) for pid in eventually(work.logs).splitlines()[0].split()]


def gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def paused(processes):
    return all(process.status() == psutil.STATUS_STOPPED for process in processes)


def ancestors(command):
    return dict(zip(["keeper", "worker", "supervisor"], command.parents(), strict=False))
