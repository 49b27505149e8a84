"""An admission with more pods, or with fewer."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.protocol.records import DomainCount, PodSet, PodSetAssignment, TopologyAssignment


def with_counts(pod_sets: Iterable[PodSet], counts: Mapping[str, int]) -> tuple[PodSet, ...]:
    return tuple(replace(each, count=counts.get(each.name, each.count)) for each in pod_sets)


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
