"""The queue engine: its model, pure core, Redis store and client.

The client's names load on first use, so that importing any other part of the engine costs nothing extra.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tidegate.engine.client.array_handle import ArrayHandle
    from tidegate.engine.client.client import Client
    from tidegate.engine.client.errors import (
        BlockedError,
        DeactivatedError,
        NotFoundError,
        RejectedError,
        UnavailableError,
        WaitTimeoutError,
        WorkloadEndedError,
    )
    from tidegate.engine.client.futures.executor import FunctionExecutor
    from tidegate.engine.client.handle import WorkloadHandle
    from tidegate.engine.client.reservation import Reservation
    from tidegate.engine.errors import TidegateError

__all__ = [
    "ArrayHandle",
    "BlockedError",
    "Client",
    "DeactivatedError",
    "FunctionExecutor",
    "NotFoundError",
    "RejectedError",
    "Reservation",
    "TidegateError",
    "UnavailableError",
    "WaitTimeoutError",
    "WorkloadEndedError",
    "WorkloadHandle",
]

_MODULE_OF = {
    "ArrayHandle": "array_handle",
    "Client": "client",
    "FunctionExecutor": "futures.executor",
    "Reservation": "reservation",
    "WorkloadHandle": "handle",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.client.{_MODULE_OF.get(name, 'errors')}"), name)
