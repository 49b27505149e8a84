"""The functions that Kubernetes adds to CEL for device selectors: quantities, versions and strings."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from celpy.celtypes import BoolType, DoubleType, IntType, ListType, StringType
from celpy.evaluation import CELEvalError

from tidegate.engine.model.basics.quantity import parse_quantity

_NUMBER = "0|[1-9][0-9]*"
_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_IDENTIFIERS}))?(?:\+{_IDENTIFIERS})?")
_LOOSE_VERSION = re.compile(r"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+)(.*))?")
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TO_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


@dataclass(frozen=True, order=True)
class Quantity:
    value: Fraction

    @classmethod
    def parse(cls, text: str) -> "Quantity":
        return cls(parse_quantity(str(text)))

    @property
    def is_integer(self) -> bool:
        return self.value.denominator == 1 and abs(self.value) < 2**63

    def as_integer(self) -> IntType:
        if not self.is_integer:
            raise ValueError("the quantity is not an integer")
        return IntType(int(self.value))


@dataclass(frozen=True, order=True)
class Version:
    """Its fields are in the order of precedence of Semantic Versioning."""

    major: int
    minor: int
    patch: int
    is_release: bool = True
    prerelease: tuple[tuple[bool, int, str], ...] = field(default=())

    @classmethod
    def parse(cls, text: str, normalize: bool = False) -> "Version":
        if normalize and (loose := _LOOSE_VERSION.fullmatch(text)):
            text = ".".join(str(int(loose[part] or 0)) for part in (1, 2, 3)) + (loose[4] or "")
        found = _VERSION.fullmatch(text)
        if found is None:
            raise ValueError(f"{text} is not a semantic version")
        parts = found[4].split(".") if found[4] else []
        prerelease = tuple((False, int(each), "") if each.isdigit() else (True, 0, each) for each in parts)
        return cls(int(found[1]), int(found[2]), int(found[3]), not parts, prerelease)


def _is_read_by(parse: Callable[..., object]) -> Callable[..., BoolType]:
    def is_valid(*arguments: Any) -> BoolType:
        try:
            parse(*arguments)
        except ValueError:
            return BoolType(False)
        return BoolType(True)

    return is_valid


def _compare(one: Any, other: Any) -> int:
    return int(one > other) - int(one < other)


def _value(quantity: Quantity | int) -> Fraction:
    return quantity.value if isinstance(quantity, Quantity) else Fraction(int(quantity))


def _are_equal(one: Any, other: Any) -> bool:
    """An attribute's type is not known before it is read. CEL then compares numbers by value, and finds other types
    unequal, where cel-python would fail."""
    if isinstance(one, BoolType) != isinstance(other, BoolType):
        return False
    try:
        return bool(_plain(one) == _plain(other))
    except TypeError:
        return False


def _equals(one: Any, other: Any) -> bool:
    """Kubernetes' own types are stricter, but only on the left of `==`."""
    if isinstance(one, Quantity | Version) and type(other) is not type(one):
        raise TypeError
    return _are_equal(one, other)


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, int) else float(value) if isinstance(value, float) else value


def _operator(test: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def apply(one: Any, other: Any) -> Any:
        error = next((each for each in (one, other) if isinstance(each, CELEvalError)), None)
        return BoolType(test(one, other)) if error is None else error

    return apply


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "_==_": _operator(_equals),
    "_!=_": _operator(lambda one, other: not _are_equal(one, other)),
    "_<_": _operator(lambda one, other: _plain(one) < _plain(other)),
    "_<=_": _operator(lambda one, other: _plain(one) <= _plain(other)),
    "_>_": _operator(lambda one, other: _plain(one) > _plain(other)),
    "_>=_": _operator(lambda one, other: _plain(one) >= _plain(other)),
    "_in_": _operator(lambda item, items: any(_are_equal(item, each) for each in items)),
    "compareTo": lambda one, other: IntType(_compare(one, other)),
    "isGreaterThan": lambda one, other: BoolType(_compare(one, other) > 0),
    "isLessThan": lambda one, other: BoolType(_compare(one, other) < 0),
    "quantity": Quantity.parse,
    "isQuantity": _is_read_by(Quantity.parse),
    "sign": lambda quantity: IntType(_compare(quantity.value, 0)),
    "isInteger": lambda quantity: BoolType(quantity.is_integer),
    "asInteger": lambda quantity: quantity.as_integer(),
    "asApproximateFloat": lambda quantity: DoubleType(float(quantity.value)),
    "add": lambda one, other: Quantity(one.value + _value(other)),
    "sub": lambda one, other: Quantity(one.value - _value(other)),
    "semver": Version.parse,
    "isSemver": _is_read_by(Version.parse),
    "major": lambda version: IntType(version.major),
    "minor": lambda version: IntType(version.minor),
    "patch": lambda version: IntType(version.patch),
    "lowerAscii": lambda text: StringType(text.translate(_TO_LOWER)),
    "upperAscii": lambda text: StringType(text.translate(_TO_UPPER)),
    "trim": lambda text: StringType(text.strip()),
    "replace": lambda text, old, new, limit=-1: StringType(text.replace(old, new, limit)),
    "split": lambda text, separator: ListType(map(StringType, text.split(separator) if separator else text)),
}
