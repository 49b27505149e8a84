"""The same workload, asking for something else."""

from fractions import Fraction

from msgspec.structs import replace

from tidegate.engine.answers.explain.fit import Gap
from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.model.objects.pods import Container, PodSpec, ResourceRequirements, Toleration
from tidegate.engine.protocol.records import PodSet, Workload


def asking(pod_set: PodSet, requests: dict[str, str]) -> PodSet:
    containers = (Container(resources=ResourceRequirements(requests={**requests})),)
    pod = replace(pod_set.pod or PodSpec(), containers=containers, init_containers=(), resources=None, overhead={})
    devices = pod_set.devices and replace(pod_set.devices, requests={}, replaces=())  # `requests` includes them
    return replace(pod_set, requests=requests, pod=pod, devices=devices)


def within_free_quota(workload: Workload, gaps: list[Gap]) -> Workload:
    """Its fewest pods, each made smaller."""
    shares = {gap.pair[1]: Fraction(gap.free, gap.needs) for gap in gaps}
    pod_sets = []
    for each in workload.pod_sets:
        # A transformation makes one resource from others, so all of those shrink.
        rest = min((share for name, share in shares.items() if name not in each.requests), default=Fraction(1))
        amounts = {name: int(amount_of(name, given) * shares.get(name, rest)) for name, given in each.requests.items()}
        pod_sets.append(asking(each, {name: format_amount(name, amount) for name, amount in amounts.items()}))
    return replace(workload, pod_sets=tuple(pod_sets))


def tolerating_all(pod_set: PodSet) -> PodSet:
    return replace(pod_set, pod=replace(_pod(pod_set), tolerations=(Toleration(operator="Exists"),)))


def selecting_any(pod_set: PodSet) -> PodSet:
    return replace(pod_set, pod=replace(_pod(pod_set), node_selector={}, affinity=None))


def running_anywhere(pod_set: PodSet) -> PodSet:
    return selecting_any(tolerating_all(pod_set))


def _pod(pod_set: PodSet) -> PodSpec:
    pod = pod_set.pod or asking(pod_set, pod_set.requests).pod
    assert pod is not None
    return pod
