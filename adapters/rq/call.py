"""Calls a submitted function in a process of its own, so that it is supervised exactly as a command is.

    python -m tidegate.adapters.rq.call FOLDER

FOLDER holds the call, and receives the result or the exception. No third-party library is loaded before the user's
module.
"""

import importlib
import inspect
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tidegate.engine.protocol.workers.values import UnsendableError, exception_to_json, from_json, to_json

CALL_FILE = "call.json"
RESULT_FILE = "result.json"
EXCEPTION_FILE = "exception.json"
MAX_RESULT_BYTES = 1024 * 1024


def is_within(module: str, packages: Iterable[str]) -> bool:
    """Whether `module` is one of `packages`, or inside one."""
    return any(module == package or module.startswith(f"{package}.") for package in packages)


def main(folder: Path) -> None:
    call = json.loads((folder / CALL_FILE).read_bytes())
    module, name = call["function"].split(":")
    function = getattr(importlib.import_module(module), name)
    # `from os import system` in an allowed module must not put `system` on offer.
    if not is_within(getattr(function, "__module__", None) or "", call["allowedModules"]):
        sys.exit(f"tidegate: {call['function']} is not defined in a module that this worker allows")
    args, kwargs = from_json(call["args"]), {key: from_json(value) for key, value in call["kwargs"].items()}
    try:
        results = [_run(function, [*args, *more], kwargs) for more in from_json(call["chunk"]) or [[]]]
    except Exception as error:
        if len(raised := json.dumps(exception_to_json(error))) <= MAX_RESULT_BYTES:
            (folder / EXCEPTION_FILE).write_text(raised)
        raise
    result = results if call["chunk"] else results[0]
    try:
        encoded = json.dumps(to_json(result, "result"))
    except UnsendableError as error:
        sys.exit(f"tidegate: {call['function']}: {error}")
    if len(encoded) > MAX_RESULT_BYTES:
        sys.exit(f"tidegate: the result of {call['function']} is over the limit of {MAX_RESULT_BYTES} bytes")
    (folder / RESULT_FILE).write_text(encoded)


def _run(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> object:
    result = function(*args, **kwargs)
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    return asyncio.run(result)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
