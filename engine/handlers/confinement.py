"""What the `submissions` inbox takes under `confineSubmissions`. Redis ACLs see only keys, so ops are judged here."""

from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.commands import Delete, Report, Submit, Update
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload

_USERS_OPS = frozenset({"submit", "close", "update", "cancel", "delete", "finish", "release", "renew", "reclaim"})
_ONLY_CONTROL = "is taken only on the control inbox"


def check_confined(op: str, command: object, workload: Workload | None) -> None:
    if op not in _USERS_OPS:
        raise InvalidError("op", f"{op} {_ONLY_CONTROL}")
    if isinstance(command, Delete) and command.kind not in ("Workload", "Job"):
        raise InvalidError("kind", f"deleting anything but a workload {_ONLY_CONTROL}")
    if isinstance(command, Submit | Update) and (command.priority or 0) > 0:
        raise InvalidError("priority", f"a value above 0 {_ONLY_CONTROL}; name a priorityClass")
    if isinstance(command, Submit):
        for field, value in (("owner", command.owner), ("createdAt", command.created_at)):
            if value is not None:
                raise InvalidError(field, _ONLY_CONTROL)
        return
    if workload and workload.inbox != "submissions":
        raise InvalidError("name", f"a command about a workload that came in on the control inbox {_ONLY_CONTROL}")
    if workload and not EXECUTORS[workload.executor].run_by_submitter:
        # A report would free the quota of work that runs on. New pod sets would not match what is run.
        if isinstance(command, Report):
            raise InvalidError("op", f"a report on {workload.executor} work {_ONLY_CONTROL}")
        if isinstance(command, Update) and command.pod_sets:
            raise InvalidError("podSets", _ONLY_CONTROL)
        # The adapter records in the annotations which Job the workload stands for.
        if isinstance(command, Update) and command.annotations is not None and EXECUTORS[workload.executor].runs_pods:
            raise InvalidError("annotations", _ONLY_CONTROL)
