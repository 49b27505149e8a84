"""Who can run a workload, and what the engine and the clients need to know about each.

A new executor is a name and an entry here, and an adapter. Nothing else compares executors' names.
"""

from typing import Literal, NamedTuple

Executor = Literal["external", "kubernetes", "rq"]


class ExecutorTraits(NamedTuple):
    run_by_submitter: bool = False
    """No adapter stands behind it: its client reports on it, may hold a lease, and is trusted to stop when told."""
    runs_pods: bool = False
    """It is a Job in a cluster: its pods become ready, and the Job retries them by itself."""
    runs_tasks: bool = False
    """Its payload is a `Task`, and Redis keeps its output."""
    can_move: bool = False
    """The pods of a failed node can go on elsewhere while the others run. If not, the workload queues again."""
    manifest_kinds: tuple[str, ...] = ()
    """The kinds of manifest that it can run."""
    output_advice: str = ""
    """Where to find output that Redis does not keep."""


EXECUTORS: dict[Executor, ExecutorTraits] = {
    "external": ExecutorTraits(
        run_by_submitter=True, can_move=True, manifest_kinds=("Job", "Workload"), output_advice="its own client runs it"
    ),
    "kubernetes": ExecutorTraits(
        runs_pods=True, can_move=True, manifest_kinds=("Job",), output_advice="use `kubectl logs`"
    ),
    "rq": ExecutorTraits(runs_tasks=True),
}

DEFAULT_EXECUTOR: Executor = "external"
TASK_EXECUTOR: Executor = "rq"
"""The one that clients choose for a command or function."""
