"""The devices that drivers publish in ResourceSlices."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import msgspec

from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.quantity import parse_quantity

DeviceId = tuple[str, str, str]
"""Its driver, pool and name."""


class Device(NamedTuple):
    id: DeviceId
    node: str
    """Empty if several nodes can reach it."""
    counters: dict[str, Fraction]
    """What it consumes of each, in whichever counter set that is the most."""

    @property
    def driver(self) -> str:
        return self.id[0]


@dataclass(frozen=True)
class Slice:
    pool: tuple[str, str]
    generation: int
    slices_in_pool: int
    devices: tuple[Device, ...]
    encoded: bytes
    """What selectors may read of its devices."""
    digest: bytes

    @classmethod
    def of(cls, obj: Json) -> "Slice":
        spec = obj["spec"]
        driver, pool, published = spec["driver"], spec["pool"], spec.get("devices") or ()
        devices = tuple(
            Device(
                (driver, pool["name"], each["name"]), each.get("nodeName") or spec.get("nodeName", ""), _counters(each)
            )
            for each in published
        )
        readable = ("attributes", "capacity", "allowMultipleAllocations")
        encoded = msgspec.json.encode(
            [{"driver": driver} | {field: each[field] for field in readable if field in each} for each in published]
        )
        digest = hashlib.blake2b(encoded, digest_size=16).digest()
        return cls((driver, pool["name"]), pool["generation"], pool["resourceSliceCount"], devices, encoded, digest)

    def selector_input(self) -> list[Json]:
        return msgspec.json.decode(self.encoded, type=list[Json])


class Selection(NamedTuple):
    """What a selector makes of some devices. Each is one bit, so that selectors are cheap to combine."""

    passed: int = 0
    failed: int = 0
    """The devices on which it cannot be evaluated."""
    failure: str = ""


class Published:
    """The devices that can be allocated, whether or not they are. A set of them is an int with a bit for each."""

    def __init__(self, slices: Iterable[Slice]) -> None:
        self.slices = _of_complete_pools(slices)
        self.devices = [device for each in self.slices for device in each.devices]
        self.everything = (1 << len(self.devices)) - 1

    def members(self, bits: int) -> list[Device]:
        return [device for device, bit in zip(self.devices, reversed(f"{bits:b}"), strict=False) if bit == "1"]

    def consuming(self, driver: str, counter: str) -> dict[Fraction, int]:
        """The driver's devices, by how much of the counter they consume."""
        return self._consumers.get((driver, counter), {})

    @cached_property
    def _consumers(self) -> dict[tuple[str, str], dict[Fraction, int]]:
        found: dict[tuple[str, str], dict[Fraction, int]] = {}
        for index, device in enumerate(self.devices):
            for counter, amount in device.counters.items():
                by_amount = found.setdefault((device.driver, counter), {})
                by_amount[amount] = by_amount.get(amount, 0) | 1 << index
        return found


def _of_complete_pools(slices: Iterable[Slice]) -> list[Slice]:
    """As for kube-scheduler, only a pool's newest generation counts, and only once all of it is there."""
    pools: dict[tuple[str, str], list[Slice]] = {}
    for each in slices:
        pools.setdefault(each.pool, []).append(each)
    complete = []
    for pool in pools.values():
        generation = max(each.generation for each in pool)
        newest = [each for each in pool if each.generation == generation]
        if len(newest) == newest[0].slices_in_pool:
            complete += [each for each in newest if each.devices]
    return complete


def _counters(device: Json) -> dict[str, Fraction]:
    consumed: dict[str, Fraction] = {}
    for counter_set in dig(device, "consumesCounters", default=()):
        for name, counter in dig(counter_set, "counters", default={}).items():
            consumed[name] = max(consumed.get(name, Fraction(0)), parse_quantity(counter["value"]))
    return consumed
