"""Finding GPUs, against a stand-in for NVML."""

import os

import psutil
import pynvml
import pytest

from tests.support.nvml import StandInNvml, uuid_of
from tidegate.adapters.rq.machine.devices import Devices
from tidegate.adapters.rq.machine.gpus import Gpu, GpuError, find_gpus
from tidegate.adapters.rq.machine.inventory import take_inventory
from tidegate.engine.model.basics.quantity import amount_of

ALIKE, UNLIKE = ("A100",) * 3, ("T400", "A100", "A100")


@pytest.fixture
def find(monkeypatch):
    def find(nvml, given=None, **environment):
        nvml.install(monkeypatch)
        return [gpu.visible_as for gpu in find_gpus(given, environment)]

    return find


def test_detected_gpus_go_by_uuid_and_given_ones_as_they_were_named(monkeypatch):
    StandInNvml(*UNLIKE).install(monkeypatch)
    assert find_gpus(None, {}) == [Gpu(uuid_of(index), uuid_of(index), model) for index, model in enumerate(UNLIKE)]
    assert find_gpus("2, 0", {}) == [Gpu("2", uuid_of(2), "A100"), Gpu("0", uuid_of(0), "T400")]
    assert find_gpus("GPU-1", {}) == [Gpu(uuid_of(1), uuid_of(1), "A100")]


def test_lost_and_partitioned_gpus_are_left_out(find, caplog):
    assert find(StandInNvml(*ALIKE, lost=[0], partitioned=[2])) == [uuid_of(1)]
    assert "GPU 0 does not answer" in caplog.text and "GPU 2 is in MIG mode" in caplog.text
    assert find(StandInNvml(*ALIKE, partitioned=[2]), "MIG-1a,MIG-2b") == ["MIG-1a", "MIG-2b"]


def test_the_workers_own_visible_devices_bound_it(find):
    assert find(StandInNvml(*ALIKE), CUDA_VISIBLE_DEVICES="2,1") == [uuid_of(2), uuid_of(1)]
    assert find(StandInNvml(*ALIKE), "1", CUDA_VISIBLE_DEVICES=uuid_of(1)) == ["1"]
    assert find(StandInNvml(*UNLIKE), CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == [uuid_of(0)]
    assert find(StandInNvml(*ALIKE), CUDA_VISIBLE_DEVICES="") == []


def test_without_a_driver_only_given_gpus_exist(find):
    absent = StandInNvml(init_error=pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)
    assert (find(absent), find(absent, "0,1")) == ([], ["0", "1"])


def test_a_broken_driver_is_not_a_machine_without_gpus(find):
    broken = StandInNvml(init_error=pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)
    with pytest.raises(GpuError, match="version mismatch"):
        find(broken)
    assert find(broken, "none") == []


@pytest.mark.parametrize(
    ("given", "environment", "message"),
    [
        ("3", {}, "3 is not one of this machine's. It has: 0,1,2"),
        ("0,GPU-0", {}, "names a GPU twice"),
        ("0,GPU-1", {}, "either numbers or UUIDs"),
        ("0-2", {}, "List them as in 0,1,2,3"),
        ("2", {}, "MIG mode"),
        ("0", {"CUDA_VISIBLE_DEVICES": "GPU-1"}, "outside this worker's own"),
        (None, {"CUDA_VISIBLE_DEVICES": "0"}, "ambiguous"),
    ],
)
def test_refusals(find, given, environment, message):
    with pytest.raises(GpuError, match=message):
        find(StandInNvml(*UNLIKE, partitioned=[2]), given, **environment)


def test_a_machine_offers_what_is_detected(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    StandInNvml(*["NVIDIA H100 80GB HBM3"] * 2).install(monkeypatch)
    report = take_inventory("a", "default", 8).report
    has = {name: amount_of(name, quantity) for name, quantity in report.allocatable.items()}
    assert (has["nvidia.com/gpu"], has["cpu"]) == (2, 1000 * len(os.sched_getaffinity(0)))
    assert 0 <= psutil.virtual_memory().total - has["memory"] < 2**20
    assert report.labels == {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}


def test_two_workers_never_get_one_real_gpu_however_they_name_it():
    uuid = f"GPU-{os.getpid()}"
    one, other = Devices([Gpu("0", uuid)], "one"), Devices([Gpu(uuid, uuid)], "other")
    taken = one.take(1)
    assert taken and other.take(1) is None and (one.usable(), other.usable()) == (1, 0)
    one.give_back(taken)
    assert other.usable() == 1
