"""Kubernetes quantities, kept exact: a quota that is off by one byte admits or refuses the wrong job.

A *quantity* is what a user wrote, in natural units. An *amount* is the integer that quota is counted in: millicores
for cpu, whole units for everything else.
"""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.names import check_resource_name

Quantity = str | int | float

# Lua counts exactly up to 2**53, so two amounts at the ceiling can still be added there.
CEILING = 2**52

# The limit on input is far below the parser's, so that sums and products of accepted quantities can be read back.
_MAX_INPUT = 10**60
_MAX_CHARACTERS = 256
_MAX_EXPONENT = 400

_NANO = 10**9
_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_DECIMAL = {"E": 18, "P": 15, "T": 12, "G": 9, "M": 6, "k": 3, "": 0, "m": -3, "u": -6, "n": -9}
_SUFFIXES_FROM_NANO = sorted(_DECIMAL, key=_DECIMAL.__getitem__)
_SPELLING = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE])?)", re.ASCII)


@lru_cache(maxsize=4096, typed=True)
def parse_quantity(quantity: Quantity) -> Fraction:
    """The value in natural units. As in Kubernetes, what is finer than 1n is rounded away from zero."""
    text = str(quantity)
    match = _SPELLING.fullmatch(text.strip()) if len(text) <= _MAX_CHARACTERS else None
    if match is None:
        raise ValueError(f"{shown(quantity)} is not a quantity such as 2, 500m, 1.5Gi or 129e6")
    number, exponent, suffix = match.groups("")
    power = int(exponent) if exponent else _DECIMAL.get(suffix, 0)
    if power > _MAX_EXPONENT:
        raise ValueError(f"{shown(quantity)} is too large")
    value = Fraction(number) * _BINARY.get(suffix, 1) * Fraction(10) ** max(power, -_MAX_EXPONENT)
    nanos = math.ceil(abs(value) * _NANO)
    return Fraction(-nanos if value < 0 else nanos, _NANO)


def check_signed_quantity(quantity: Quantity, field: str) -> Fraction:
    try:
        value = parse_quantity(quantity)
    except ValueError as error:
        raise InvalidError(field, str(error)) from None
    if abs(value.numerator) > _MAX_INPUT * value.denominator:
        raise InvalidError(field, f"{shown(quantity)} is too large: the limit is 1e60")
    return value


def check_quantity(quantity: Quantity, field: str) -> Fraction:
    """The value of a quantity that must not be negative."""
    value = check_signed_quantity(quantity, field)
    if value.numerator < 0:
        raise InvalidError(field, f"{shown(quantity)} must not be negative")
    return value


def check_resources(resources: Mapping[str, Quantity], field: str) -> None:
    """A map from resource names to quantities, such as a container's requests."""
    for name, quantity in resources.items():
        check_resource_name(name, field)
        check_quantity(quantity, f"{field}[{name}]")


def to_amount(resource: str, value: Fraction) -> int:
    """Rounded up, so that no request is charged less than it takes."""
    scaled = value.numerator * 1000 if resource == "cpu" else value.numerator
    return -(-scaled // value.denominator)


@lru_cache(maxsize=4096, typed=True)
def amount_of(resource: str, quantity: Quantity) -> int:
    return to_amount(resource, parse_quantity(quantity))


def is_bytes(resource: str) -> bool:
    """A name such as `gpu.memory` is that of a device's counter."""
    return (
        resource.rpartition(".")[2] == "memory" or resource == "ephemeral-storage" or resource.startswith("hugepages-")
    )


@lru_cache(maxsize=4096)
def format_amount(resource: str, amount: int) -> str:
    """With the largest suffix that leaves a whole number; a binary one for bytes, where one fits."""
    if resource == "cpu":
        return format_nanos(amount * 10**6)
    if amount and is_bytes(resource):
        for suffix, unit in _BINARY.items():
            if amount % unit == 0:
                return f"{amount // unit}{suffix}"
    return format_nanos(amount * _NANO)


def format_quantity(value: Fraction) -> str:
    """Exact for any quantity that was parsed, and for their sums. A finer product is rounded up to 1n."""
    return format_nanos(-(-value.numerator * _NANO // value.denominator))


def format_nanos(nanos: int) -> str:
    if nanos == 0:
        return "0"
    digits = str(nanos)
    thousands = min((len(digits) - len(digits.rstrip("0"))) // 3, len(_SUFFIXES_FROM_NANO) - 1)
    return digits[: len(digits) - 3 * thousands] + _SUFFIXES_FROM_NANO[thousands]
