"""What an admission comes to. Workloads of one shape are mostly admitted alike, so it is worked out once for them."""

import msgspec

from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.protocol.records import Admission, PodSetAssignment, Workload
from tidegate.engine.state.quota import Usage

_GRANTS_KEPT = 64


class Grant(msgspec.Struct, frozen=True, gc=False):
    cluster_queue: str
    pod_sets: tuple[PodSetAssignment, ...]
    usage: Usage
    """Holders share it, so it is never changed."""
    account: str
    """Its name in the ledger."""


def grant_of(known: dict[str, Grant], workload: Workload, admission: Admission) -> Grant:
    if workload.reclaimable:
        return _work_out(workload, admission)
    grant = known.get(workload.shape)
    if grant is None or grant.pod_sets != admission.pod_sets or grant.cluster_queue != admission.cluster_queue:
        if len(known) >= _GRANTS_KEPT:
            known.clear()
        grant = known[workload.shape] = _work_out(workload, admission)
    return grant


def _work_out(workload: Workload, admission: Admission) -> Grant:
    usage = usage_of(workload, admission)
    return Grant(admission.cluster_queue, admission.pod_sets, usage, account_of(workload, admission))


def account_of(workload: Workload, admission: Admission) -> str:
    flavors = {flavor for pod_set in admission.pod_sets for flavor in pod_set.flavors.values()}
    return f"{admission.cluster_queue} {workload.namespace} {workload.queue} {'+'.join(sorted(flavors))}"


def usage_of(workload: Workload, admission: Admission) -> Usage:
    """What an admission takes from its queue, less the pods that are done."""
    usage: Usage = {}
    for assigned in admission.pod_sets:
        count = assigned.count
        if workload.reclaimable and assigned.name in workload.reclaimable:
            asked = next((pod_set.count for pod_set in workload.pod_sets if pod_set.name == assigned.name), count)
            count = max(0, min(count, asked - workload.reclaimable[assigned.name]))
        for resource, quantity in assigned.usage.items():
            amount = amount_of(resource, quantity)
            if count != assigned.count:
                amount = -(-amount * count // assigned.count)
            if amount:
                pair = assigned.flavors[resource], resource
                usage[pair] = usage.get(pair, 0) + amount
    return usage
