"""One command's share of its machine: its GPUs and CPUs, and its meeting with the other ranks before any starts."""

import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tidegate.adapters.rq.keeper.channel import Launch
from tidegate.adapters.rq.machine.devices import Taken
from tidegate.adapters.rq.machine.gpus import BUS_ORDER
from tidegate.adapters.rq.machine.presence import Machine
from tidegate.adapters.rq.ranks import has_ended_badly, is_gang
from tidegate.adapters.rq.reports import failed_to_start, interrupted
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.machines import GPU
from tidegate.engine.protocol.workers.task import run_ids
from tidegate.engine.store.rq.runs import STOPPED, Run, RunEnding

Record = dict[str, int | str]
"""Fields of the command's `Run`."""

_GPU_PATIENCE_S = 10.0


class Share:
    """Use it as a context manager, which must last until all of the command is gone."""

    def __init__(self, machine: Machine, workload: Workload, rank: int) -> None:
        assert workload.admission is not None
        self._machine, self._workload, self._rank = machine, workload, rank
        requests = workload.admission.pod_sets[0].pod_requests
        self._gpu_count, self._millicores = (amount_of(name, requests.get(name, 0)) for name in (GPU, "cpu"))
        self._taken: Taken = {}
        self._first: Run | None = None

    def __enter__(self) -> "Share":
        return self

    def __exit__(self, *_: object) -> None:
        self._machine.devices.give_back(self._taken)

    def prepare(self, launch: Launch, read: Callable[[list[str]], dict[str, Run]]) -> Iterator[Record | RunEnding]:
        """Ends when the command may start. It yields how the run ends instead, or what to record while it waits."""
        # An attempt that was given up keeps its GPUs until its worker has heard so.
        give_up_at = time.monotonic() + _GPU_PATIENCE_S
        while (taken := self._machine.devices.take(self._gpu_count)) is None:
            is_late = time.monotonic() > give_up_at
            yield interrupted(f"GPUs of machine {self._machine.name} are still in use") if is_late else {}
        self._taken = taken
        if is_gang(self._workload):
            yield from self._meet(launch, read)

    def _meet(self, launch: Launch, read: Callable[[list[str]], dict[str, Run]]) -> Iterator[Record | RunEnding]:
        if launch.folder and _is_missing(launch.folder):
            yield failed_to_start(f"machine {self._machine.name} has no folder {launch.folder}")
        ready: Record = {"is_ready": 1}
        if self._rank == 0:
            ready |= {"address": self._machine.inventory.address, "port": _free_port()}
        names = run_ids(self._workload)
        while not self._first:
            yield ready
            runs = read(names)
            if len(runs) < len(names) or any(map(has_ended_badly, runs.values())):
                yield STOPPED
            if all(run.is_ready for run in runs.values()):
                self._first = runs[names[0]]

    def applied_to(self, launch: Launch) -> Launch:
        unless_set = {"OMP_NUM_THREADS": str(max(1, self._millicores // 1000))}
        rank, size = str(self._rank), str(len(self._workload.hosts))
        ours = {
            "CUDA_VISIBLE_DEVICES": ",".join(gpu.visible_as for gpu in self._taken),
            "CUDA_DEVICE_ORDER": BUS_ORDER,
            "TIDEGATE_MACHINE": self._machine.name,
            "TIDEGATE_RANK": rank,
            "TIDEGATE_NODES": size,
        }
        if self._first:
            master = {"MASTER_ADDR": self._first.address, "MASTER_PORT": str(self._first.port)}
            # torchrun reads the default of each of its options from PET_ and the option's name.
            for_torchrun = master | {"NNODES": size, "NODE_RANK": rank}
            ours |= master | {f"PET_{name}": value for name, value in for_torchrun.items()}
            unless_set["PET_NPROC_PER_NODE"] = str(self._gpu_count or 1)
        locks = [lock.fileno() for lock in self._taken.values()]
        return launch._replace(env=unless_set | launch.env | ours, locks=locks)


def _is_missing(folder: str) -> bool:
    """A folder that this process may not look into can still be open to the command's owner."""
    try:
        Path(folder).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])
