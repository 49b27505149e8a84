"""Running work again. The admitter copies its record, so it keeps its owner, and its payload is never read here."""

from typing import NamedTuple

from tidegate.engine.client.errors import NotFoundError, RejectedError
from tidegate.engine.client.reading.lookup import members_of
from tidegate.engine.client.session import Session
from tidegate.engine.client.work.updating import raise_refusals
from tidegate.engine.protocol.arrays import Array, Work
from tidegate.engine.protocol.commands import Command, Rerun, Update
from tidegate.engine.protocol.records import Workload


class RerunResult(NamedTuple):
    queued: int
    missing: int = 0
    """Members that should have run again, but were deleted, have expired or never arrived. They count as before."""


def rerun_work(session: Session, work: Work, *, failed: bool = False) -> RerunResult:
    """With `failed`, only what failed, was cancelled, or was deactivated by the system, as at its time limit."""
    if isinstance(work, Array):
        chosen, missing = _chosen_members(session, work, failed=failed)
    elif not (work.outcome or _was_stopped(work)):
        raise RejectedError(f"workload {work.name} has not finished")
    else:
        chosen, missing = [] if failed and work.outcome == "Succeeded" else [work], 0
    raise_refusals(chosen, session.send([_command(each) for each in chosen]), "queued again")
    return RerunResult(len(chosen), missing)


def _chosen_members(session: Session, array: Array, *, failed: bool) -> tuple[list[Workload], int]:
    members = members_of(session, array)
    if failed:
        chosen = [each for each in members if each.outcome in ("Failed", "Cancelled") or _was_stopped(each)]
        missing = max(0, array.failed + array.cancelled - sum(bool(each.outcome) for each in chosen))
    elif array.is_open or not all(each.outcome or _was_stopped(each) for each in members):
        raise RejectedError(f"array {array.name} has not finished; only its failed members can run again now")
    else:
        chosen, missing = members, array.size - len(members)
    if missing and not chosen:
        which = "failed members" if failed else "members"
        raise NotFoundError(f"the {which} of array {array.name} were deleted or have expired; submit them again")
    return chosen, missing


def _was_stopped(workload: Workload) -> bool:
    return workload.state == "Pending" and bool(workload.deactivation_cause)


def _command(workload: Workload) -> Command:
    if workload.outcome:
        return Rerun(name=workload.name, namespace=workload.namespace, uid=workload.uid)
    return Update(name=workload.name, namespace=workload.namespace, uid=workload.uid, active=True)


def failed_dependents(session: Session, work: Work) -> list[str]:
    """The workloads and arrays that failed because this had. They stay failed until they are run again themselves."""
    if work.outcome in (None, "Succeeded"):
        return []
    cause = "DependencyFailed", f"{work.name} ended as {work.outcome}"

    def search() -> set[str]:
        found = session.store.views.scan_workloads(work.namespace)
        children = (each for each in found if (each.reason, each.message) == cause and each.seq > work.seq)
        return {each.array.name if each.array else each.name for each in children}

    return sorted(session.call(search))
