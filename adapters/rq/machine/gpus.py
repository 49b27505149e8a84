"""Which GPUs a worker may hand out. It needs only nvidia-ml-py, and run as a script it prints them.

NVML numbers GPUs by PCI bus, and CUDA puts the fastest first unless CUDA_DEVICE_ORDER says otherwise. So a detected
GPU is handed out by its UUID, and one that was given by number goes with CUDA_DEVICE_ORDER=PCI_BUS_ID.
"""

import logging
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pynvml  # type: ignore[import-untyped, import-not-found, unused-ignore]

BUS_ORDER = "PCI_BUS_ID"

_GPU_NAME = re.compile(r"0|[1-9][0-9]{0,2}|(GPU|MIG)-[-0-9a-f]{1,36}")

log = logging.getLogger(__name__)


class GpuError(Exception):
    """The GPUs cannot be read, or those that were named do not match them."""


class Gpu(NamedTuple):
    visible_as: str
    """Its entry in CUDA_VISIBLE_DEVICES."""
    uuid: str = ""
    """Empty on a machine without NVML."""
    model: str = ""


class _Installed(NamedTuple):
    number: str
    uuid: str
    model: str
    is_partitioned: bool


def find_gpus(given: str | None, environment: Mapping[str, str]) -> list[Gpu]:
    """Those of `--gpus`, or else all that work. The worker's own CUDA_VISIBLE_DEVICES bounds both."""
    visible = environment.get("CUDA_VISIBLE_DEVICES")
    hides_all = visible is not None and visible.strip() in ("", "-1", "NoDevFiles")
    if given in ("", "none") or (given is None and hides_all):
        return []
    installed = _read_nvml()
    allowed = None if visible is None else [] if hides_all else _visible(visible, installed, environment)
    if given is None:
        return _whole(installed or []) if allowed is None else allowed
    chosen = _named(given, installed, "--gpus")
    for gpu in chosen:
        if allowed is not None and _identity(gpu) not in map(_identity, allowed):
            raise GpuError(f"--gpus: {gpu.visible_as} is outside this worker's own CUDA_VISIBLE_DEVICES={visible}")
    return chosen


def _identity(gpu: Gpu) -> str:
    return gpu.uuid or gpu.visible_as


def _whole(installed: Sequence[_Installed]) -> list[Gpu]:
    for each in installed:
        if each.is_partitioned:
            log.warning("GPU %s is in MIG mode, and is left out; name its instances with --gpus MIG-...", each.number)
    return [Gpu(each.uuid, each.uuid, each.model) for each in installed if not each.is_partitioned]


def _visible(text: str, installed: Sequence[_Installed] | None, environment: Mapping[str, str]) -> list[Gpu]:
    gpus = _named(text, installed, "CUDA_VISIBLE_DEVICES")
    orders_agree = environment.get("CUDA_DEVICE_ORDER") == BUS_ORDER or len({g.model for g in installed or ()}) < 2
    if not orders_agree and any(gpu.visible_as.isdecimal() for gpu in gpus):
        raise GpuError(
            f"CUDA_VISIBLE_DEVICES={text} is ambiguous: CUDA and nvidia-smi may number unlike GPUs differently. "
            f"Set CUDA_DEVICE_ORDER={BUS_ORDER}, or use the UUIDs from `nvidia-smi -L`"
        )
    return [gpu._replace(visible_as=_identity(gpu)) for gpu in gpus]


def _named(text: str, installed: Sequence[_Installed] | None, source: str) -> list[Gpu]:
    gpus = [_one(name.strip(), installed, source) for name in text.split(",")]
    if len(set(map(_identity, gpus))) < len(gpus):
        raise GpuError(f"{source}: {text} names a GPU twice")
    if len({gpu.visible_as.isdecimal() for gpu in gpus}) > 1:
        raise GpuError(f"{source}: give either numbers or UUIDs")
    return gpus


def _one(name: str, installed: Sequence[_Installed] | None, source: str) -> Gpu:
    if not _GPU_NAME.fullmatch(name):
        raise GpuError(f"{source}: {name!r} is not a GPU's number or UUID. List them as in 0,1,2,3")
    if name.startswith("MIG-"):
        return Gpu(name, name)
    if installed is None:
        return Gpu(name)
    found = [each for each in installed if name == each.number or each.uuid.startswith(name)]
    if len(found) != 1:
        numbers = ",".join(each.number for each in installed) or "none"
        raise GpuError(f"{source} lists GPUs, and {name} is not one of this machine's. It has: {numbers}")
    if found[0].is_partitioned:
        raise GpuError(f"{source}: GPU {name} is in MIG mode; name its instances, as `nvidia-smi -L` lists them")
    return Gpu(name if name.isdecimal() else found[0].uuid, found[0].uuid, found[0].model)


def _read_nvml() -> list[_Installed] | None:
    """None where no NVIDIA driver is installed. A broken driver must not pass for a machine without GPUs."""
    try:
        pynvml.nvmlInit()
        try:
            return [found for index in range(pynvml.nvmlDeviceGetCount()) if (found := _read_device(index))]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError_LibraryNotFound:
        return None
    except pynvml.NVMLError as error:
        raise GpuError(f"NVML cannot read the GPUs: {error}. Mend the driver, or start with --gpus none") from None


def _read_device(index: int) -> _Installed | None:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid, model = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
    except pynvml.NVMLError as error:
        log.warning("GPU %d does not answer, and is left out: %s", index, error)
        return None
    try:
        is_partitioned = pynvml.nvmlDeviceGetMigMode(handle)[0] == pynvml.NVML_DEVICE_MIG_ENABLE
    except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_FunctionNotFound):
        is_partitioned = False
    return _Installed(str(index), uuid, model, is_partitioned)


if __name__ == "__main__":
    print(*find_gpus(sys.argv[1] if sys.argv[1:] else None, os.environ), sep="\n")
