"""`explain` for a whole array."""

from collections import Counter
from collections.abc import Callable

from tidegate.engine.answers import words
from tidegate.engine.answers.explain import Explanation, explain
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import State

_STANDS = {"Admitted": "running", "Reserved": "in admission checks", "Evicting": "stopping", "Pending": "waiting"}


class ArrayExplanation(Explanation):
    """The inherited figures, and the verdict while it is live, are those of `member`."""

    array: Array | None = None
    member: str | None = None
    """The first that waits, or else the first that has not finished."""


def explain_array(
    state: State, array: Array, now: int, explain: Callable[[State, str, int], Explanation] = explain
) -> ArrayExplanation:
    members = state.members_of(array)
    live = [member for member in members if not member.outcome]
    answer = ArrayExplanation(array.namespace, array.name, "Finished" if array.outcome else "Pending", array=array)
    whole = f"is an array of {array.size:,}"
    if array.max_running and not array.outcome:
        answer.add("Limit", f"at most {array.max_running:,} run at a time")
    _add_failures(answer, array, members)
    if missing := array.size - array.submitted:
        fate = "never submitted, and counted as cancelled" if array.is_closed else "not submitted yet"
        answer.add("Missing", f"{words.counted(missing, 'member')}: {fate}")
    if array.outcome:
        answer.conclude("Finished", f"{whole} that ended as {array.outcome}: {array.message}")
        return answer
    counts = Counter(map(_stand, live))
    counts.update(succeeded=array.succeeded, failed=array.failed, cancelled=array.cancelled, missing=missing)
    if live:
        _add_member(
            answer, explain(state, min(live, key=lambda each: (each.state != "Pending", each.is_throttled)).key, now)
        )
    answer.conclude(answer.verdict, f"{whole}: {', '.join(f'{n:,} {what}' for what, n in counts.items() if n)}")
    return answer


def _stand(member: Workload) -> str:
    """The log does not say whether a worker has started admitted work."""
    if member.state == "Admitted" and EXECUTORS[member.executor].runs_tasks:
        return "admitted"
    return "deactivated" if member.state == "Pending" and not member.active else _STANDS[member.state]


def _add_failures(answer: Explanation, array: Array, members: list[Workload]) -> None:
    failed = [member for member in members if member.outcome == "Failed"]
    if failed:
        why = failed[0].message and f"{failed[0].name}: {failed[0].message}"
        answer.add("Failed", words.listed([member.name for member in failed], 10), why)
    if gone := array.failed - len(failed):
        first = f"; the first to fail was {array.first_failure}" if array.first_failure else ""
        answer.add("Failed", f"{words.counted(gone, 'member')} since deleted or expired{first}")


def _add_member(answer: ArrayExplanation, told: Explanation) -> None:
    answer.member = told.name
    answer.add("Member", told.summary)
    answer.findings += told.findings
    for field in set(Explanation.__struct_fields__) - {"name", "summary", "findings"}:
        setattr(answer, field, getattr(told, field))
