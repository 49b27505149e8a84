"""An admission with more pods, with fewer, or with larger ones."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tidegate.engine.model.basics.quantity import Quantity, amount_of, format_amount
from tidegate.engine.protocol.records import DomainCount, PodSet, PodSetAssignment, PodSizes, TopologyAssignment


def with_counts(pod_sets: Iterable[PodSet], counts: Mapping[str, int]) -> tuple[PodSet, ...]:
    return tuple(replace(each, count=counts.get(each.name, each.count)) for each in pod_sets)


def with_real_requests(pod_sets: Iterable[PodSet], sizes: PodSizes) -> tuple[PodSet, ...]:
    return tuple(replace(each, real_requests=sizes.get(each.name, each.real_requests)) for each in pod_sets)


def real_requests_of(pod_sets: Iterable[PodSet]) -> PodSizes:
    return {each.name: each.real_requests for each in pod_sets if each.real_requests}


def per_pod(totals: Mapping[str, Quantity], pods: int) -> dict[str, int]:
    return {name: amount_of(name, total) // max(pods, 1) for name, total in totals.items()}


def largest(*requests: Mapping[str, str]) -> dict[str, str]:
    """For each resource, the largest of these requests."""
    amounts = Counter[str]()
    for each in requests:
        amounts |= Counter({name: amount_of(name, quantity) for name, quantity in each.items()})
    return {name: format_amount(name, amounts[name]) for name in sorted(amounts)}


def is_within(requests: Mapping[str, str], allowed: Mapping[str, str]) -> bool:
    return all(amount_of(name, each) <= amount_of(name, allowed.get(name, "0")) for name, each in requests.items())


def beyond(sizes: PodSizes, known: PodSizes) -> PodSizes:
    """The pod sets for which `sizes` has more than `known`, each with the largest of both."""
    pairs = ((name, requests, known.get(name, {})) for name, requests in sizes.items())
    return {name: largest(requests, had) for name, requests, had in pairs if not is_within(requests, had)}


def requests_text(requests: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={quantity}" for name, quantity in requests.items()) or "nothing"


def sizes_text(sizes: PodSizes) -> str:
    return "; ".join(f"{requests_text(requests)} each in pod set {name}" for name, requests in sizes.items())


def grown(held: PodSetAssignment, extra: PodSetAssignment) -> PodSetAssignment:
    """New leaves come last, so that the pods which run keep their ranks."""
    amounts = _amounts(held)
    amounts.update(_amounts(extra))
    place = held.topology_assignment
    if place and extra.topology_assignment:
        place = _place(place, _pods(place.domains) + _pods(extra.topology_assignment.domains))
    return replace(
        held,
        count=held.count + extra.count,
        flavors=held.flavors | extra.flavors,
        usage={name: format_amount(name, amount) for name, amount in amounts.items()},
        topology_assignment=place,
    )


def enlarged(held: PodSetAssignment, extra: PodSetAssignment) -> PodSetAssignment:
    """`extra` is for the pods that are not done, and `held` counts them all."""
    amounts = _amounts(held)
    amounts.update({name: total // max(extra.count, 1) * held.count for name, total in _amounts(extra).items()})
    usage = {name: format_amount(name, amount) for name, amount in amounts.items()}
    return replace(held, flavors=extra.flavors | held.flavors, usage=usage)


def shrunk(held: PodSetAssignment, count: int, occupied: Sequence[DomainCount] = ()) -> PodSetAssignment:
    """Of a place it keeps the `occupied` seats, and then the first."""
    usage = {name: format_amount(name, -(-amount * count // held.count)) for name, amount in _amounts(held).items()}
    place = held.topology_assignment
    if place:
        seats = _pods(place.domains)
        taken = seats & _pods(occupied)
        kept = Counter([*taken.elements(), *(seats - taken).elements()][:count])
        place = _place(place, {leaf: kept[leaf] for leaf in seats if kept[leaf]})
    return replace(held, count=count, usage=usage, topology_assignment=place)


def _amounts(assigned: PodSetAssignment) -> Counter[str]:
    return Counter({name: amount_of(name, quantity) for name, quantity in assigned.usage.items()})


def _pods(domains: Iterable[DomainCount]) -> Counter[tuple[str, ...]]:
    return Counter({each.values: each.count for each in domains})


def _place(like: TopologyAssignment, pods: Mapping[tuple[str, ...], int]) -> TopologyAssignment:
    return TopologyAssignment(like.levels, tuple(DomainCount(leaf, count) for leaf, count in pods.items()))
