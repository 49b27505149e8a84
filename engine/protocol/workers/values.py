"""A function's arguments, result and exception as JSON, such that they arrive equal.

What JSON has no form for is written `{"$type": NAME, "value": ...}`. Only the built-in types below are ever made, so,
unlike pickle, reading a value runs no code.
It imports only the standard library, as it is loaded beside the user's function.
"""

import base64
import contextlib
import math
import reprlib
import sys
import traceback
from collections.abc import Callable
from typing import Any

from tidegate.engine.errors import TidegateError

_TAG = "$type"
_TRACEBACK_CHARACTERS = 10_000
_MAX_DEPTH = 90
"""In levels of JSON, of which a command may have 100."""
_READERS: dict[str, Callable[[Any], object]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "float": float,
    "bytes": base64.b64decode,
}


class UnsendableError(TidegateError, TypeError):
    """A value that would not arrive as it is."""


def to_json(value: object, place: str, depth: int = 0) -> Any:
    """`place` names the value in a message."""
    if depth > _MAX_DEPTH:
        raise UnsendableError(f"{place[:40]}... is nested too deeply, or contains itself")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else _tagged("float", str(float(value)))
    if isinstance(value, str):
        return _text(value, place)
    if isinstance(value, bytes):
        return _tagged("bytes", base64.b64encode(value).decode())
    if isinstance(value, dict):
        is_plain = _TAG not in value and all(isinstance(key, str) for key in value)
        depth += 1 if is_plain else 3
        pairs = [
            [to_json(key, f"a key of {place}", depth), to_json(item, f"{place}[{reprlib.repr(key)}]", depth)]
            for key, item in value.items()
        ]
        return dict(pairs) if is_plain else _tagged("dict", pairs)
    for kind in (list, tuple, set, frozenset):
        if isinstance(value, kind):
            depth += 1 if kind is list else 2
            items = [to_json(item, f"{place}[{index}]", depth) for index, item in enumerate(value)]
            return items if kind is list else _tagged(kind.__name__, items)
    raise UnsendableError(
        f"{place} is {reprlib.repr(value)}, of type {type(value).__name__}, which cannot be sent: "
        "use None, bool, int, float, str, bytes, list, tuple, set or dict"
    )


def _tagged(name: str, value: object) -> dict[str, object]:
    return {_TAG: name, "value": value}


def _text(value: str, place: str) -> str:
    try:
        return value.encode().decode()  # also makes a plain str of an enum's member
    except UnicodeError:
        raise UnsendableError(f"{place} is {reprlib.repr(value)}, which is not valid UTF-8") from None


def from_json(data: Any) -> Any:
    if isinstance(data, list):
        return [from_json(item) for item in data]
    if not isinstance(data, dict):
        return data
    if data.keys() == {_TAG, "value"} and isinstance(data[_TAG], str) and data[_TAG] in _READERS:
        return _READERS[data[_TAG]](from_json(data["value"]))
    return {key: from_json(item) for key, item in data.items()}


def exception_to_json(error: Exception) -> dict[str, Any]:
    """Its class by name, its traceback, and what pickle would make it from, as far as that can be sent."""
    text = "".join(traceback.format_exception(error))[-_TRACEBACK_CHARACTERS:]
    sent: dict[str, Any] = {"module": type(error).__module__, "name": type(error).__qualname__}
    sent |= {"args": [_printable(str(error))], "attributes": {}, "traceback": _printable(text)}
    with contextlib.suppress(TypeError):
        sent["args"] = to_json(list(error.__reduce__()[1]), "args")
        sent["attributes"] = to_json(vars(error), "attributes")
    return sent


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def exception_from_json(sent: dict[str, Any], cause: Exception) -> Exception:
    """Or `cause` itself, if it cannot be made here. No module is imported, and only an exception class is called."""
    cause.add_note(sent["traceback"].rstrip())
    module = sys.modules.get(sent["module"])
    kind = vars(module).get(sent["name"]) if module else None
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return cause
    try:
        error = kind(*from_json(sent["args"]))
        vars(error).update(from_json(sent["attributes"]))
    except Exception:
        return cause
    error.__cause__ = cause
    return error
