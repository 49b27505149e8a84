"""Amounts as people type them in options, read into Kubernetes quantities. Manifests keep Kubernetes' own reading."""

import re

from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.quantity import Quantity, check_quantity, is_bytes

_SIZE = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+) ?([kmgtpe]?)(i?)(b?)", re.IGNORECASE)
_KUBERNETES_DECIMAL = ("k", "M", "G", "T", "P", "E")
# Slurm reads a bare number as megabytes. Up to 4 TB of those, nobody means bytes.
_FEWEST_BARE_BYTES = 4 * 2**20


def read_amount(resource: str, given: Quantity, field: str) -> Quantity:
    """Refuses what the engine would round into something else."""
    if is_bytes(resource):
        return _read_size(given, field)
    if resource != "cpu" and check_quantity(given, field).denominator != 1:
        raise InvalidError(field, f"{shown(given)} is not a whole number, and only CPUs are counted in fractions")
    return given


def _read_size(given: Quantity, field: str) -> Quantity:
    """`16G` is decimal, as in Kubernetes. `16g`, `16GB` and `512m` are binary, as in Slurm and Docker."""
    found = _SIZE.fullmatch(str(given).strip())
    if not found:
        return given
    number, unit, binary, bytes_sign = found.groups()
    if unit:
        is_decimal = unit + binary + bytes_sign in _KUBERNETES_DECIMAL
        return number + (unit if is_decimal else f"{unit.upper()}i")
    if binary:
        return given
    if not bytes_sign and 0 < float(number) < _FEWEST_BARE_BYTES:
        raise InvalidError(field, f"{number} has no unit: write {number}Mi, {number}Gi or, for bytes, {number}B")
    return number
