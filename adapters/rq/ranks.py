"""An attempt has one run for each of its machines. They start together, and end as one."""

from collections.abc import Sequence

from msgspec.structs import replace

from tidegate.engine.protocol.records import Used, Workload
from tidegate.engine.protocol.workers.task import run_ids
from tidegate.engine.state.nodes.index import POOL_PREFIX
from tidegate.engine.store.rq.runs import Run, RunEnding


def is_gang(workload: Workload) -> bool:
    """Whether it was submitted with `--nodes`, even of 1."""
    return workload.pod_sets[0].one_per_node


def machines_of(workload: Workload) -> list[str]:
    """By rank. The nodes of a flavor's Topology have no workers, so work placed there goes to its pool's slots."""
    assigned = workload.admission.pod_sets if workload.admission else ()
    return [host for each in assigned if each.node_set.startswith(POOL_PREFIX) for host in each.hosts]


def placement_fault(workload: Workload) -> str:
    """Why the admitted workload's place is none that its command can run in."""
    if not (workload.admission and machines_of(workload)):
        return "`nodes` needs a pool of machines" if is_gang(workload) else ""
    pods = sum(each.count for each in workload.admission.pod_sets)
    if len(workload.pod_sets) > 1 or pods != len(run_ids(workload)):
        return "on a machine a command runs once: ask for all that it needs in `requests`, or give `nodes`"
    return ""


def has_ended_badly(run: Run) -> bool:
    return bool(run.ending and run.ending.outcome != "Succeeded")


def joint_ending(endings: Sequence[RunEnding], *, is_evicted: bool) -> RunEnding:
    """Ranks fail when they lose a peer, so a failure counts only if no rank was taken away."""
    if len(endings) == 1:
        return endings[0]
    order = (
        ("Stopped", "Interrupted", "Failed", "Succeeded")
        if is_evicted
        else ("Interrupted", "Failed", "Stopped", "Succeeded")
    )
    chosen = min(endings, key=lambda ending: order.index(ending.outcome))
    alike = ((rank, each) for rank, each in enumerate(endings) if each.outcome == chosen.outcome and each.message)
    message = "; ".join(f"rank {rank}: {each.message}" for rank, each in alike)
    return replace(chosen, message=message, used=_joint_use([each.used for each in endings]))


def _joint_use(uses: Sequence[Used | None]) -> Used | None:
    """Of all ranks together, like the quota that it is shown beside."""
    known = [each for each in uses if each]
    if not known:
        return None
    cpu_ms = sum(each.cpu_ms or 0 for each in known)
    memory_bytes = sum(each.peak_memory_bytes or 0 for each in known)
    return Used(max(each.run_ms for each in known), cpu_ms, memory_bytes or None)
