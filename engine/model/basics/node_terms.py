"""Matching a node affinity, at a cost that follows the node's labels and not the number of terms or values.

Each requirement is one bit of a large integer, set if it holds. A term's bits lie side by side below a spare one, so
adding 1 to each term carries into the spare bits of just those whose requirements all hold.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

is_integer = re.compile(r"[+-]?[0-9]{1,19}").fullmatch

_BOUNDS_PER_SUM = 16


class Requirement(NamedTuple):
    key: str
    operator: str
    values: Sequence[str]
    is_of_field: bool = False


def _mask(bits: Iterable[int]) -> int:
    return sum(1 << bit for bit in bits)


class _Key:
    """The requirements on one label or field."""

    def __init__(self, requirements: list[tuple[int, Requirement]]) -> None:
        self.bits = _mask(bit for bit, _ in requirements)
        self._any_value = _mask(bit for bit, each in requirements if each.operator in ("Exists", "DoesNotExist"))
        self._listing: dict[str, list[int]] = {}
        self._listed: dict[str, int] = {}
        self._bounds: list[tuple[int, int]] = []
        below = []
        for bit, (_, operator, values, _) in requirements:
            if operator in ("In", "NotIn"):
                for value in set(values):
                    self._listing.setdefault(value, []).append(bit)
            elif operator in ("Gt", "Lt") and len(values) == 1 and is_integer(values[0]):
                self._bounds.append((int(values[0]) + (operator == "Gt"), bit))
                below += [bit] * (operator == "Lt")
        # A rising number flips each comparison once, at its bound. Sums at intervals save adding up all that it passed.
        self._bounds.sort()
        self._sums = [_mask(below)]
        for end in range(_BOUNDS_PER_SUM, len(self._bounds) + 1, _BOUNDS_PER_SUM):
            self._sums.append(self._sums[-1] ^ _mask(bit for _, bit in self._bounds[end - _BOUNDS_PER_SUM : end]))

    def flips(self, value: str) -> int:
        """Those that come out otherwise for this value than if the label is missing."""
        flipped = self._any_value
        if value in self._listing:
            flipped |= self._listed.get(value) or self._listed.setdefault(value, _mask(self._listing[value]))
        if self._bounds and is_integer(value):
            passed = bisect_left(self._bounds, (int(value) + 1,))
            sums, rest = divmod(passed, _BOUNDS_PER_SUM)
            flipped |= self._sums[sums] ^ _mask(bit for _, bit in self._bounds[passed - rest : passed])
        return flipped


class _Keys(dict[str, _Key]):
    """A key is worked out only once some node has it."""

    def __init__(self) -> None:
        self.named: dict[str, list[tuple[int, Requirement]]] = {}

    def __missing__(self, key: str) -> _Key:
        return self.setdefault(key, _Key(self.named[key]))


class NodeTerms:
    """A node must meet all the requirements of one term. As in Kubernetes, an empty term selects none."""

    def __init__(self, terms: Iterable[Sequence[Requirement]]) -> None:
        self._labels, self._fields = _Keys(), _Keys()
        firsts, spares, negative, start = [], [], [], 0
        for term in terms:
            for bit, each in enumerate(term, start):
                (self._fields if each.is_of_field else self._labels).named.setdefault(each.key, []).append((bit, each))
                if each.operator in ("NotIn", "DoesNotExist"):
                    negative.append(bit)
            firsts.append(start)
            spares.append(start + max(1, len(term)))
            start = spares[-1] + 1
        self._firsts, self._spares, self._without_labels = _mask(firsts), _mask(spares), _mask(negative)

    def select(self, name: str, labels: Mapping[str, str]) -> bool:
        holding = self._without_labels
        for key in labels.keys() & self._labels.named.keys():
            holding ^= self._labels[key].flips(labels[key])
        if "metadata.name" in self._fields.named:
            holding ^= self._fields["metadata.name"].flips(name)
        return bool((holding + self._firsts) & self._spares)

    def may_select(self, labels: Mapping[str, str]) -> bool:
        """For nodes of which only these labels are known. All other requirements count as met."""
        holding = self._spares - self._firsts
        for key in labels.keys() & self._labels.named.keys():
            known = self._labels[key]
            holding ^= known.bits & ~(self._without_labels ^ known.flips(labels[key]))
        return bool((holding + self._firsts) & self._spares)
