"""What a command gets: its arguments, folder, environment and output file."""

import json
import os
import sys
from functools import cache
from pathlib import Path

from tidegate.adapters.rq import call
from tidegate.adapters.rq.keeper.channel import Launch
from tidegate.adapters.rq.worker.settings import WorkerSettings
from tidegate.engine.protocol.arrays import ARRAY_INDEX_ANNOTATION, ARRAY_INDEX_VARIABLE
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.task import Task, output_path


@cache
def _inherited_environment() -> dict[str, str]:
    """The worker's own, which has been through `hide_credentials`."""
    return dict(os.environ)


def command_launch(task: Task, workload: Workload, settings: WorkerSettings) -> Launch:
    follows_path = settings.shares_files and "PATH" not in task.env
    env = _environment(task, workload, task.path if follows_path else None)
    folder = task.working_dir or (task.submit_dir if settings.shares_files else None)
    launch = Launch(task.command, env, folder, task.grace_seconds, program=task.program if follows_path else None)
    if not task.output:
        return launch
    path, is_shared = output_path(task.output, workload)
    return launch._replace(output_file=path, keeps_old_output=workload.attempt > 1 or is_shared)


def function_launch(task: Task, workload: Workload, settings: WorkerSettings, scratch: Path) -> Launch:
    request: dict[str, object] = {"function": task.function, "args": task.args, "kwargs": task.kwargs}
    request |= {"chunk": task.chunk, "allowedModules": settings.allowed_modules}
    (scratch / call.CALL_FILE).write_text(json.dumps(request))
    argv = [sys.executable, "-m", call.__name__, str(scratch)]
    return Launch(argv, _environment(task, workload, None), None, task.grace_seconds)


def _environment(task: Task, workload: Workload, search_path: str | None) -> dict[str, str]:
    ours = {
        "TIDEGATE_WORKLOAD": workload.name,
        "TIDEGATE_NAMESPACE": workload.namespace,
        "TIDEGATE_ATTEMPT": str(workload.attempt),
    }
    if (index := workload.annotations.get(ARRAY_INDEX_ANNOTATION, "")).isdecimal():
        ours[ARRAY_INDEX_VARIABLE] = index
    if search_path:
        ours["PATH"] = search_path
    return {"PYTHONUNBUFFERED": "1", **_inherited_environment(), **task.env, **ours}
