"""What a machine offers: detected, unless its worker's options say."""

import os
import re
import socket
import sys
from collections.abc import Mapping
from dataclasses import dataclass

import psutil

from tidegate.adapters.rq.machine.gpus import Gpu, GpuError, find_gpus
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import HOSTNAME, NODE_POOL
from tidegate.engine.model.basics.quantity import Quantity, check_quantity, format_amount, to_amount
from tidegate.engine.protocol.commands import ReportMachine
from tidegate.engine.protocol.workers.machines import GPU, check_machine

_GPU_MODEL_LABEL = "nvidia.com/gpu.product"


@dataclass(frozen=True)
class Inventory:
    report: ReportMachine
    gpus: tuple[Gpu, ...]
    address: str
    """Where other machines' ranks reach this one."""

    @property
    def name(self) -> str:
        return self.report.name

    def __str__(self) -> str:
        has, gpus = self.report.allocatable, ",".join(gpu.visible_as for gpu in self.gpus)
        return f"machine {self.name} (cpu {has['cpu']}, memory {has['memory']}, GPUs {gpus or 'none'})"


def take_inventory(
    name: str,
    pool: str,
    most_commands: int,
    *,
    cpu: Quantity | None = None,
    memory: Quantity | None = None,
    gpus: str | None = None,
    labels: Mapping[str, str] = {},
    address: str | None = None,
) -> Inventory:
    if sys.platform != "linux":
        raise InvalidError("--machine", "needs Linux")
    for key, option in ((HOSTNAME, "--machine"), (NODE_POOL, "--pool")):
        if key in labels:
            raise InvalidError("--label", f"{key} is set by {option}")
    try:
        found = tuple(find_gpus(gpus, os.environ))
    except GpuError as error:
        raise InvalidError("", str(error)) from None
    allocatable: dict[str, Quantity] = {
        "cpu": _amount("cpu", cpu or len(os.sched_getaffinity(0))),
        "memory": _amount("memory", memory or f"{psutil.virtual_memory().total >> 20}Mi"),
        "pods": str(most_commands),
    }
    if found:
        allocatable[GPU] = str(len(found))
    report = ReportMachine(name=name, pool=pool, labels={**_model_label(found), **labels}, allocatable=allocatable)
    check_machine(report)
    return Inventory(report, found, address or socket.gethostname())


def _amount(resource: str, quantity: Quantity) -> str:
    if not (amount := to_amount(resource, check_quantity(quantity, f"--{resource}"))):
        raise InvalidError(f"--{resource}", "must be more than 0")
    return format_amount(resource, amount)


def _model_label(gpus: tuple[Gpu, ...]) -> dict[str, str]:
    """As NVIDIA's own software labels a node in a cluster. A machine with unlike GPUs gets none."""
    models = {re.sub(r"[^A-Za-z0-9.]+", "-", gpu.model)[:63].strip("-.") for gpu in gpus}
    return {_GPU_MODEL_LABEL: models.pop()} if len(models) == 1 and "" not in models else {}
