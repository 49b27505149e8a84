"""What a command gets: its arguments, folder, environment and output file."""

import json
import os
import sys
from functools import cache
from pathlib import Path

from tidegate.adapters.rq import call
from tidegate.adapters.rq.keeper.channel import Launch
from tidegate.adapters.rq.worker.owners import unix_owner
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.engine.protocol.arrays import ARRAY_INDEX_ANNOTATION, ARRAY_INDEX_VARIABLE
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import Task, output_path


@cache
def _inherited_environment() -> dict[str, str]:
    """The worker's own, which has been through `hide_credentials`."""
    return dict(os.environ)


def command_launch(task: Task, workload: Workload, settings: WorkerSettings, rank: int = 0) -> Launch:
    follows_path = settings.shares_files and "PATH" not in task.env
    launch = _launch(task.command, task, workload, settings, task.path if follows_path else None)
    folder = task.working_dir or (task.submit_dir if settings.shares_files else None)
    launch = launch._replace(folder=folder, program=task.program if follows_path else None)
    if not task.output:
        return launch
    path, is_shared = output_path(task.output, workload, rank)
    return launch._replace(output_file=path, keeps_old_output=workload.attempt > 1 or is_shared)


def function_launch(task: Task, workload: Workload, settings: WorkerSettings, scratch: Path) -> Launch:
    request: dict[str, object] = {"function": task.function, "args": task.args, "kwargs": task.kwargs}
    request |= {"chunk": task.chunk, "allowedModules": settings.allowed_modules}
    (scratch / call.CALL_FILE).write_text(json.dumps(request))
    argv = [sys.executable, "-m", call.__name__, str(scratch)]
    launch = _launch(argv, task, workload, settings, None)
    if launch.uid is not None:
        for path in (scratch / call.CALL_FILE, scratch):
            os.chown(path, launch.uid, launch.gids[0])
    return launch


def left_by_function(path: Path, uid: int | None) -> bytes | None:
    """The folder is its owner's, who must not get a worker that is root to read another's file, or to wait."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    with os.fdopen(descriptor, "rb") as file:
        found = os.fstat(descriptor)
        if uid not in (None, found.st_uid) or found.st_size > call.MAX_RESULT_BYTES:
            raise PermissionError(f"{path.name} is not what the function's call wrote")
        return file.read(call.MAX_RESULT_BYTES)


def _launch(argv: list[str], task: Task, workload: Workload, settings: WorkerSettings, path: str | None) -> Launch:
    owner = unix_owner(workload, _inherited_environment()) if settings.as_owner else None
    inherited = owner.env if owner else _inherited_environment()
    env = {"PYTHONUNBUFFERED": "1", **inherited, **task.env, **_our_variables(workload, path)}
    launch = Launch(argv, env, None, task.grace_seconds)
    return launch._replace(uid=owner.uid, gids=owner.gids) if owner else launch


def _our_variables(workload: Workload, search_path: str | None) -> dict[str, str]:
    ours = {
        "TIDEGATE_WORKLOAD": workload.name,
        "TIDEGATE_NAMESPACE": workload.namespace,
        "TIDEGATE_ATTEMPT": str(workload.attempt),
    }
    if (index := workload.annotations.get(ARRAY_INDEX_ANNOTATION, "")).isdecimal():
        ours[ARRAY_INDEX_VARIABLE] = index
    if search_path:
        ours["PATH"] = search_path
    return ours
