"""A `topologyAssignment` in its v1beta2 form, which names what the hosts have in common once."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from tidegate.engine.model.basics.base import Lenient
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.model.objects.topology_requests import MAX_PLACED_PODS
from tidegate.engine.protocol.records import DomainCount, TopologyAssignment

Json = dict[str, Any]


class _Names(Lenient, frozen=True, kw_only=True):
    prefix: str = ""
    suffix: str = ""
    roots: tuple[str, ...] = ()


class _Values(Lenient, frozen=True, kw_only=True):
    universal: str = ""
    individual: _Names | None = None

    def spelled_out(self, count: int) -> list[str]:
        names = self.individual
        return [names.prefix + root + names.suffix for root in names.roots] if names else [self.universal] * count


class _Counts(Lenient, frozen=True, kw_only=True):
    universal: int | None = None
    individual: tuple[int, ...] = ()


class _Slice(Lenient, frozen=True, kw_only=True):
    domain_count: int
    values_per_level: tuple[_Values, ...]
    pod_counts: _Counts


class _Compact(Lenient, frozen=True, kw_only=True):
    levels: tuple[str, ...]
    slices: tuple[_Slice, ...] = ()


def compact(assignment: TopologyAssignment) -> Json:
    domains = assignment.domains
    if not domains:
        return {"levels": list(assignment.levels), "slices": []}
    counts = [domain.count for domain in domains]
    only_slice = {
        "domainCount": len(domains),
        "valuesPerLevel": [_compact_values(each) for each in zip(*(domain.values for domain in domains), strict=True)],
        "podCounts": {"universal": counts[0]} if len(set(counts)) == 1 else {"individual": counts},
    }
    return {"levels": list(assignment.levels), "slices": [only_slice]}


def _compact_values(values: tuple[str, ...]) -> Json:
    if len(set(values)) == 1:
        return {"universal": values[0]}
    prefix = _common_start(values)
    rests = [value.removeprefix(prefix) for value in values]
    suffix = _common_start([rest[::-1] for rest in rests])[::-1]
    shared = {name: text for name, text in (("prefix", prefix), ("suffix", suffix)) if text}
    return {"individual": {**shared, "roots": [rest.removesuffix(suffix) for rest in rests]}}


def _common_start(texts: Sequence[str]) -> str:
    pairs = zip(min(texts), max(texts), strict=False)
    return "".join(one for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def read_assignment(shown: Json) -> TopologyAssignment:
    """From either API version. Raises InvalidError."""
    if "domains" in shown:
        return convert(shown, TopologyAssignment)
    given = convert(shown, _Compact)
    domains: list[DomainCount] = []
    for index, part in enumerate(given.slices):
        size, counts = part.domain_count, part.pod_counts
        if not 0 < size <= MAX_PLACED_PODS - len(domains):
            raise InvalidError(f"slices[{index}].domainCount", f"must be from 1 to {MAX_PLACED_PODS} in all")
        if len(part.values_per_level) != len(given.levels) or not given.levels:
            raise InvalidError(f"slices[{index}].valuesPerLevel", "must have one entry for each level")
        columns = [values.spelled_out(size) for values in part.values_per_level]
        pods = counts.individual if counts.universal is None else (counts.universal,) * size
        if {len(pods), *map(len, columns)} != {size}:
            raise InvalidError(f"slices[{index}]", f"must give values and a count for each of its {size} domains")
        domains += map(DomainCount, zip(*columns, strict=True), pods)
    return TopologyAssignment(given.levels, tuple(domains))
