"""One error for all bad input. It always names the field, because that is what its reader has to go and change."""

import contextlib
import difflib
import re
from collections.abc import Hashable, Iterable
from functools import cache, reduce
from itertools import islice
from operator import getitem
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from tidegate.engine.errors import TidegateError

T = TypeVar("T")

_LOCATED = re.compile(r"(.*) - at (?:`key` in )?`\$\.?(.*)`", re.DOTALL)
_ABOUT_A_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_STEP = re.compile(r"\[[^\]]*\]|[^.\[]+")
_SHOWN_CHARACTERS = 80
_KEYS_TRIED = 64


class InvalidError(TidegateError, ValueError):
    """Input that cannot be accepted. `field` is a JSON path, or empty when the whole input is at fault."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}" if self.field else self.problem

    def under(self, parent: str) -> "InvalidError":
        """The same error, for a value that was found at `parent` in something larger."""
        return InvalidError(_join(parent, self.field), self.problem)


def shown(value: object) -> str:
    """A user's value for a message: quoted, short, and free of control characters."""
    text = repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."


def did_you_mean(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """The end of a message about an unknown name. Empty if no known one is like it."""
    close = difflib.get_close_matches(name[:_SHOWN_CHARACTERS], list(known), n=1, cutoff=likeness)
    return f"; did you mean {close[0]}?" if close else ""


def check_distinct(values: Iterable[Hashable], field: str) -> None:
    """Refuse a repeat. `{}` in `field` stands for its index."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            raise InvalidError(field.format(index), f"{shown(value)} is given twice")
        seen.add(value)


def convert(data: object, type: type[T]) -> T:
    """Plain data as `type`."""
    try:
        return msgspec.convert(data, type)
    except (ValueError, RecursionError) as error:
        raise _with_key_named(_explained(error, type), data, type) from None


def decode(data: bytes | str, type: type[T]) -> T:
    """JSON as `type`."""
    try:
        return msgspec.json.decode(data, type=type)
    except (ValueError, RecursionError) as error:
        explained = _explained(error, type)
    if "[...]" in explained.field:
        with contextlib.suppress(ValueError, RecursionError):  # the rest may be malformed
            explained = _with_key_named(explained, msgspec.json.decode(data), type)
    raise explained


def convert_without_nulls(data: object, type: type[T]) -> T:
    """Like `convert`, but a null field counts as absent, as it does in Kubernetes (`labels:` with nothing below)."""
    try:
        return msgspec.convert(data, type)
    except (ValueError, RecursionError):
        pass  # nulls are rare, so they are looked for only now
    try:
        return convert(_without_nulls(data), type)
    except RecursionError as error:
        raise _explained(error, type) from None


def _without_nulls(data: object) -> object:
    if isinstance(data, dict):
        return {key: _without_nulls(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_without_nulls(item) for item in data]
    return data


def _join(parent: str, child: str) -> str:
    return f"{parent}.{child}" if parent and child and not child.startswith("[") else parent + child


def _explained(error: Exception, root: Any) -> InvalidError:
    if isinstance(error, RecursionError):
        return InvalidError("", "nested too deeply")
    if isinstance(error, UnicodeError):
        return InvalidError("", "not valid UTF-8")
    if not isinstance(error, msgspec.ValidationError):
        return InvalidError("", str(error))
    located = _LOCATED.fullmatch(str(error))
    problem, field = located.groups() if located else (str(error), "")
    if isinstance(error.__cause__, InvalidError):  # raised by a __post_init__
        return error.__cause__.under(field)
    expected = _types_at(root, field)
    if about := _ABOUT_A_FIELD.fullmatch(problem):
        name = _bare(about[2])
        return InvalidError(_join(field, name), "required" if about[1][0] == "m" else _unknown_field(name, expected))
    return InvalidError(field, _in_plain_words(problem, expected))


def _with_key_named(error: InvalidError, data: Any, root: Any) -> InvalidError:
    """msgspec writes `[...]` for any key of a map. The key at fault is the first that gives the same error alone."""
    path, marker, rest = error.field.partition("[...]")
    if not marker:
        return error
    steps = [int(step[1:-1]) if step.startswith("[") else step for step in _STEP.findall(path)]
    try:
        entries = reduce(getitem, steps, data)
    except (LookupError, TypeError):  # not plain data
        return error
    for key in islice(entries, _KEYS_TRIED):
        try:
            msgspec.convert(_replaced(data, steps, {key: entries[key]}), root)
        except msgspec.ValidationError as again:
            if _explained(again, root).field == error.field:
                return InvalidError(f"{path}[{_bare(key)}]{rest}", error.problem)
    return error


def _replaced(data: Any, steps: list[Any], value: object) -> object:
    if not steps:
        return value
    copy = dict(data) if isinstance(data, dict) else list(data)
    copy[steps[0]] = _replaced(data[steps[0]], steps[1:], value)
    return copy


def _bare(key: object) -> str:
    return shown(key).strip("'\"")


def _unknown_field(name: str, expected: list[inspect.Type]) -> str:
    known = [field.encode_name for each in expected if isinstance(each, inspect.StructType) for field in each.fields]
    return f"unknown field{did_you_mean(name, known)}"


def _in_plain_words(problem: str, expected: list[inspect.Type]) -> str:
    for each in expected:
        if isinstance(each, inspect.LiteralType) and problem.startswith("Invalid enum value"):
            given = problem.removeprefix("Invalid enum value ")[:_SHOWN_CHARACTERS]
            return f"{given} is not one of {', '.join(str(value) for value in each.values if value != '')}"
        if isinstance(each, inspect.Metadata) and each.extra and "rule" in each.extra and "matching regex" in problem:
            return f"must be {each.extra['rule']}"
    if re.fullmatch(r"Expected `str`, got `(int|float|bool)`", problem):
        return "must be a string: put the value in quotes"
    return problem[0].lower() + problem[1 : 3 * _SHOWN_CHARACTERS].replace("`", "")


_type_info = cache(inspect.type_info)


def _types_at(root: Any, field: str) -> list[inspect.Type]:
    """What may stand at a path. msgspec's messages do not say, and a list of choices is half of a good one."""
    found = _unwrapped(_type_info(root))
    for step in _STEP.findall(field):
        found = [inner for each in found for child in _children(each, step) for inner in _unwrapped(child)]
    return found


def _unwrapped(info: inspect.Type) -> list[inspect.Type]:
    if isinstance(info, inspect.UnionType):
        return [inner for each in info.types for inner in _unwrapped(each)]
    return [info, *_unwrapped(info.type)] if isinstance(info, inspect.Metadata) else [info]


def _children(info: inspect.Type, step: str) -> list[inspect.Type]:
    if isinstance(info, inspect.StructType):
        return [field.type for field in info.fields if field.encode_name == step]
    if isinstance(info, inspect.DictType):
        return [info.value_type]
    return [info.item_type] if isinstance(info, inspect.CollectionType) else []
