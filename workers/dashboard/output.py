"""The end of a failed command's output, for those who may read it.

Visitors share one token, and so are not told apart. They are taken to be the person who started the dashboard, and
see only that person's output, unless the dashboard was told that they may see all that its login can read.
"""

import contextlib
import re
from typing import Literal

from tidegate.engine.defaults import unix_user
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import run_id
from tidegate.engine.store.redis.connection import RedisError
from tidegate.engine.store.rq.output import Outputs
from tidegate.engine.store.store import Store
from tidegate.workers.dashboard.paging import Json

OutputPolicy = Literal["none", "own", "all"]

_LINES = 20
_MOST_BYTES = 4096
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def failure_output(store: Store, policy: OutputPolicy, workload: Workload) -> Json | None:
    """None unless it ran on a worker, and failed or was stopped for good. `tail` is None where it is withheld."""
    is_stopped = workload.state == "Pending" and workload.deactivation_cause
    has_failed = workload.outcome == "Failed" and workload.reason != "FailedToStart"
    if not (EXECUTORS[workload.executor].runs_tasks and workload.attempt and (has_failed or is_stopped)):
        return None
    tail = None
    if policy == "all" or (policy == "own" and _is_own(store, workload)):
        with contextlib.suppress(RedisError):  # Redis has the last word on who may read it.
            run = run_id(workload.key, workload.uid, workload.attempt)
            text = Outputs(store, workload.login).tail(run, _MOST_BYTES).decode(errors="replace")
            tail = "\n".join(_TERMINAL_CODES.sub("", text).splitlines()[-_LINES:])
    return {"command": f"tidegate logs {workload.name} -n {workload.namespace}", "tail": tail}


def _is_own(store: Store, workload: Workload) -> bool:
    return workload.login == store.login if workload.login or store.login else workload.user == unix_user()
