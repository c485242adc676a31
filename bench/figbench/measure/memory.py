"""A worker's memory, watched from outside it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import psutil
import pynvml

from figbench.errors import Unavailable
from figbench.report.format import Device, Memory

ALLOCATOR, PROCESS, DEVICE = "allocator_peak_bytes", "process_peak_bytes", "device_delta_bytes"


class MemoryWatch:
    """Create it before the worker starts, and sample it during the timed window."""

    def __init__(self, device: Device) -> None:
        self._uuid = device.uuid
        self._peaks: dict[str, int] = {}
        self._missing: dict[str, str] = {}
        self._used_before = 0
        if self._uuid:
            self._record(DEVICE, self._card_used)
            self._used_before = self._peaks.get(DEVICE, 0)
        else:
            self._missing[DEVICE] = "a CPU has no memory of its own"

    def sample(self, pid: int) -> None:
        if self._uuid:
            self._record(PROCESS, lambda: self._card_used_by(pid))
            self._record(DEVICE, self._card_used)
        else:
            self._record(PROCESS, lambda: int(psutil.Process(pid).memory_info().rss))

    def result(self, allocator_peak_bytes: int | None) -> Memory:
        missing = dict(self._missing)
        if allocator_peak_bytes is None:
            missing[ALLOCATOR] = "the framework keeps no count on this device"
        return Memory(
            allocator_peak_bytes,
            None if PROCESS in missing else self._peaks[PROCESS],
            None if DEVICE in missing else self._peaks[DEVICE] - self._used_before,
            missing,
        )

    def _record(self, name: str, read: Callable[[], int]) -> None:
        if name in self._missing:
            return
        try:
            self._peaks[name] = max(self._peaks.get(name, 0), read())
        except pynvml.NVMLError as error:
            self._missing[name] = f"NVML: {error}"
        except (Unavailable, psutil.Error) as error:
            self._missing[name] = str(error)

    @cached_property
    def _card(self) -> Any:
        # By UUID, because NVML ignores CUDA_VISIBLE_DEVICES and may number cards differently.
        pynvml.nvmlInit()
        return pynvml.nvmlDeviceGetHandleByUUID(self._uuid)

    def _card_used(self) -> int:
        return int(pynvml.nvmlDeviceGetMemoryInfo(self._card).used)

    def _card_used_by(self, pid: int) -> int:
        for process in pynvml.nvmlDeviceGetComputeRunningProcesses(self._card):
            if process.pid == pid and process.usedGpuMemory is not None:
                return int(process.usedGpuMemory)
        raise Unavailable("NVML has no figure under the worker's PID, as is usual in a container")
