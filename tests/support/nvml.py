"""A stand-in for NVIDIA's library, under the real nvidia-ml-py."""

import pynvml


def uuid_of(index):
    return f"GPU-{index}{'0' * 7}-aaaa-bbbb-cccc-dddddddddddd"


class StandInNvml:
    """Each method is the C function of its name."""

    def __init__(self, *models, lost=(), partitioned=(), init_error=0):
        self._models, self._lost, self._partitioned, self._init_error = models, lost, partitioned, init_error

    def install(self, monkeypatch):
        monkeypatch.setattr(pynvml, "nvmlLib", self)
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})

    def nvmlInitWithFlags(self, _flags):
        return self._init_error

    def nvmlShutdown(self):
        return 0

    def nvmlDeviceGetCount_v2(self, count):
        count._obj.value = len(self._models)
        return 0

    def nvmlDeviceGetHandleByIndex_v2(self, index, handle):
        handle._obj.index = index.value
        return pynvml.NVML_ERROR_GPU_IS_LOST if index.value in self._lost else 0

    def nvmlDeviceGetUUID(self, handle, text, _size):
        text.value = uuid_of(handle.index).encode()
        return 0

    def nvmlDeviceGetName(self, handle, text, _size):
        text.value = self._models[handle.index].encode()
        return 0

    def nvmlDeviceGetMigMode(self, handle, current, _pending):
        current._obj.value = pynvml.NVML_DEVICE_MIG_ENABLE
        return 0 if handle.index in self._partitioned else pynvml.NVML_ERROR_NOT_SUPPORTED
