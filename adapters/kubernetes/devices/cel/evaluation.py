"""Evaluates a selector on devices as kube-scheduler does, with cel-python."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import celpy
import lark
from celpy.celparser import CELParseError
from celpy.celtypes import BoolType, IntType, MapType, StringType
from celpy.evaluation import Activation, CELEvalError, Evaluator, base_functions

from tidegate.adapters.kubernetes.devices.cel.library import FUNCTIONS, Quantity, Version
from tidegate.adapters.kubernetes.devices.cel.messages import Answer, Question, Verdict
from tidegate.adapters.kubernetes.kube.resources import Json

_MAX_MESSAGE = 200
_MACROS = {"all", "exists", "exists_one", "filter", "map"}
_KNOWN = {*FUNCTIONS, *base_functions, *_MACROS, "bind", "dyn", "has"}
_ARGUMENTS = dict.fromkeys(_MACROS, 2) | {"split": 1}  # Kubernetes has longer forms of these too.
_ATTRIBUTE_TYPES: dict[str, Callable[[Any], Any]] = {
    "int": IntType,
    "bool": BoolType,
    "string": StringType,
    "version": Version.parse,
}


class _UnknownError(Exception):
    """The selector uses a part of Kubernetes' CEL that we lack."""


class _ByDomain(MapType):
    def __missing__(self, domain: str) -> MapType:
        return MapType()


class _Evaluator(Evaluator):
    """Adds `cel.bind(name, value, expression)`."""

    def sub_evaluator(self, ast: lark.Tree[Any]) -> Evaluator:
        return _Evaluator(ast, self.activation)

    def member_dot_arg(self, tree: lark.Tree[Any]) -> Any:
        if tree.children[1] != "bind":
            return super().member_dot_arg(tree)
        name, value, expression = tree.children[2].children
        [identifier] = name.find_data("ident")
        return (
            self.sub_evaluator(expression)
            .set_activation({str(identifier.children[0]): self.visit(value)})
            .visit(expression)
        )


def answer(question: Question) -> Answer:
    try:
        tree = _compiled(question.expression)
        return Answer([_verdict(tree, device) for device in question.devices])
    except MemoryError:
        raise
    except Exception as error:  # The API server has compiled it, so the fault is not the selector's.
        return Answer(unknown=str(error)[:_MAX_MESSAGE])


@lru_cache(maxsize=16)
def _compiled(expression: str) -> lark.Tree[Any]:
    try:
        tree: lark.Tree[Any] = celpy.Environment().compile(expression)
    except CELParseError as error:
        raise _UnknownError(f"it cannot be read at line {error.line}, column {error.column}") from None
    for call in tree.find_pred(lambda each: each.data in ("ident_arg", "member_dot_arg")):
        name, *rest = call.children[call.data == "member_dot_arg" :]
        count = len(rest[0].children) if rest else 0
        if name not in _KNOWN or _ARGUMENTS.get(str(name), count) != count:
            raise _UnknownError(f"there is no function {name} with {count} argument(s)")
    return tree


def _verdict(tree: lark.Tree[Any], device: Json) -> Verdict:
    try:
        result = _Evaluator(tree, Activation(functions=FUNCTIONS)).evaluate({"device": _variable(device)})
    except CELEvalError as error:
        if str(error.args[0]).startswith("undeclared reference"):
            raise _UnknownError(str(error.args[0]).partition(" (")[0]) from None
        has_own_message = isinstance(error.__cause__, ValueError)
        return str(error.__cause__ if has_own_message else error.args[0])[:_MAX_MESSAGE]
    return bool(result) if isinstance(result, BoolType | bool) else "its result is neither true nor false"


def _variable(device: Json) -> MapType:
    def by_domain(entries: Json, read: Callable[[Json], Any]) -> MapType:
        grouped: Any = _ByDomain()
        for qualified, entry in entries.items():
            domain, _, name = qualified.rpartition("/")
            grouped.setdefault(StringType(domain or device["driver"]), MapType())[StringType(name)] = read(entry)
        return grouped  # type: ignore[no-any-return]

    fields: Any = {
        "driver": StringType(device["driver"]),
        "attributes": by_domain(device.get("attributes", {}), _attribute),
        "capacity": by_domain(device.get("capacity", {}), lambda entry: Quantity.parse(entry["value"])),
        "allowMultipleAllocations": BoolType(device.get("allowMultipleAllocations", False)),
    }
    return MapType(fields)


def _attribute(entry: Json) -> Any:
    return next((read(entry[kind]) for kind, read in _ATTRIBUTE_TYPES.items() if kind in entry), None)
