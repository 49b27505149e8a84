"""What a confined sender may ask: a user's or a machine's login, or `submissions` under `confineSubmissions`.

Redis ACLs see only keys. They prove who wrote to an inbox, and the ops are judged here.
"""

from tidegate.engine.handlers.reports import is_current
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.arrays import ARRAY_LABEL, Array, Work
from tidegate.engine.protocol.commands import CloseArray, Delete, InboxEntry, Report, ReportMachine, Submit, Update
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload, workload_key
from tidegate.engine.protocol.users import login_of_inbox
from tidegate.engine.state.state import State

_USERS_OPS = frozenset(
    {"submit", "close", "update", "rerun", "cancel", "delete", "finish", "release", "renew", "reclaim", "resize"}
)
_MACHINES_OPS = frozenset({"machine", "start", "finish", "release", "requeue"})
_NOT_FOR_USERS = "is only for administrators and the control inbox"


def is_confined(state: State, entry: InboxEntry) -> bool:
    if entry.login:
        return entry.login.role != "admin"
    return state.base.configuration.tidegate.confine_submissions and entry.inbox == "submissions"


def check_confined(state: State, entry: InboxEntry, command: object, workload: Workload | None) -> None:
    if entry.login and entry.login.role == "machine":
        _check_machines(entry.login.name, entry.op, command, workload)
        return
    if entry.op not in _USERS_OPS:
        raise InvalidError("op", f"{entry.op} {_NOT_FOR_USERS}")
    if isinstance(command, Delete) and command.kind not in ("Workload", "Job"):
        raise InvalidError("kind", f"deleting anything but a workload {_NOT_FOR_USERS}")
    if isinstance(command, Submit | Update) and (command.priority or 0) > 0:
        raise InvalidError("priority", f"a value above 0 {_NOT_FOR_USERS}; name a priorityClass")
    if isinstance(command, Submit):
        _check_submit(state, entry, command)
    elif isinstance(command, CloseArray):
        _check_own(entry, state.arrays.named.get(workload_key(command.namespace, command.name)))
    elif workload:
        _check_own(entry, workload)
        _check_change(command, workload)


def _check_machines(machine: str, op: str, command: object, workload: Workload | None) -> None:
    if op not in _MACHINES_OPS:
        raise InvalidError("op", f"a machine's login cannot {op}")
    if isinstance(command, ReportMachine) and command.name != machine:
        raise InvalidError("name", f"the login of machine {machine} cannot speak for another")
    if isinstance(command, Report) and workload and workload.state != "Finished" and is_current(workload, command):
        is_here = EXECUTORS[workload.executor].runs_tasks and machine in workload.hosts
        if not is_here:
            raise InvalidError("name", f"workload {workload.key} is not on machine {machine}")


def _check_submit(state: State, entry: InboxEntry, command: Submit) -> None:
    for field, value in (("owner", command.owner), ("createdAt", command.created_at), ("past", command.past)):
        if value is not None:
            raise InvalidError(field, _NOT_FOR_USERS)
    if ARRAY_LABEL in command.labels and not command.array and entry.login:
        raise InvalidError(f"labels[{ARRAY_LABEL}]", "is set by the engine; give `array` instead")
    # Taking a name ends the record that had it, even a finished one.
    for name in (command.name, command.array.name) if command.array else (command.name,):
        key = workload_key(command.namespace, name)
        for holder in (state.find(key), state.arrays.named.get(key)):
            _check_own(entry, holder, "; use another name")
    # Taken for a repeat, it would be dropped without a word.
    uid = command.uid or (f"{command.array.uid}-{command.array.index}" if command.array else "")
    known = state.workloads.get(workload_key(command.namespace, command.name))
    if entry.login and uid in state.uids and not (known and uid in (known.uid, *known.earlier_uids)):
        raise InvalidError("uid", "is that of another workload")


def _check_own(entry: InboxEntry, work: Work | None, advice: str = "") -> None:
    if work and work.inbox != entry.inbox:
        kind = "array" if isinstance(work, Array) else "workload"
        whose = login_of_inbox(work.inbox) or "someone else"
        raise InvalidError("name", f"{kind} {work.key} belongs to {whose}{advice}")


def _check_change(command: object, workload: Workload) -> None:
    labels = command.labels if isinstance(command, Update) else None
    if labels and labels.get(ARRAY_LABEL) not in (None, workload.labels.get(ARRAY_LABEL)):
        raise InvalidError(f"labels[{ARRAY_LABEL}]", "is set by the engine")
    if not EXECUTORS[workload.executor].run_by_submitter:
        # A report would free the quota of work that runs on. New pod sets would not match what is run.
        if isinstance(command, Report):
            raise InvalidError("op", f"a report on {workload.executor} work {_NOT_FOR_USERS}")
        if isinstance(command, Update) and command.pod_sets:
            raise InvalidError("podSets", _NOT_FOR_USERS)
        # The adapter records in the annotations which Job the workload stands for.
        if isinstance(command, Update) and command.annotations is not None and EXECUTORS[workload.executor].runs_pods:
            raise InvalidError("annotations", _NOT_FOR_USERS)
