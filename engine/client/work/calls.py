"""Turns a Python call into the task that a worker is sent."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any

from tidegate.engine.client.errors import RejectedError
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.protocol.workers.values import UnsendableError, to_json

Function = Callable[..., Any] | str
"""Itself, a `functools.partial` of it, or `"module:name"`."""


def function_task(
    function: Function,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    chunk: Sequence[Sequence[Any]] = (),
) -> dict[str, Any]:
    if isinstance(args, str | bytes | Mapping | Set) or not isinstance(args, Iterable):
        raise UnsendableError(f"args is {shown(args)}, but must list the arguments: put a single one in a list")
    if isinstance(function, partial):
        keywords = {**function.keywords, **(kwargs or {})}
        return function_task(function.func, [*function.args, *args], keywords, chunk=chunk)
    return {
        "function": _import_name(function),
        "args": to_json(list(args), "args"),
        "kwargs": {name: to_json(value, f"kwargs[{name!r}]") for name, value in (kwargs or {}).items()},
        "chunk": [to_json(list(row), "args") for row in chunk],
    }


def _import_name(function: Function) -> str:
    if isinstance(function, str):
        return function if ":" in function else ":".join(function.rsplit(".", 1))
    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    if module in (None, "__main__") or not name.isidentifier():
        raise RejectedError(f"a worker cannot import {function!r}: define it at the top level of a module")
    return f"{module}:{name}"
