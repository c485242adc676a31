"""The host's cores, and a worker's share of them and of memory, over one timed window."""

import re
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import psutil

from figbench.machine.host import quota_cores, usable_cores
from figbench.machine.nvml import Missing

SHORTEST_SECONDS = 0.5
"""The kernel counts CPU time in hundredths of a second."""
_BUSY = ("user", "nice", "system", "irq", "softirq", "steal")
_RESET_PEAK = "5"  # see proc_pid_clear_refs(5)


class CpuSeconds(NamedTuple):
    everyone: float
    worker: float
    parent: float


class HostWatch:
    def open(self, pid: int) -> None:
        self._cores, self._worker = usable_cores(), psutil.Process(pid)
        self._folder = Path("/proc", str(pid))
        self.resident_peak_bytes: int | Missing = 0
        try:
            (self._folder / "clear_refs").write_text(_RESET_PEAK)
        except OSError as error:
            self.resident_peak_bytes = Missing(f"the peak cannot be reset here: {error.strerror}")
        self._first = self._cpu_seconds()

    def close(self) -> None:
        last = self._cpu_seconds()
        self.spent = CpuSeconds(
            *(end - start for start, end in zip(self._first, last, strict=True))
        )
        self._load_average = psutil.getloadavg()[0]
        if not isinstance(self.resident_peak_bytes, Missing):
            peak = re.search(r"VmHWM:\s*(\d+) kB", (self._folder / "status").read_text())
            self.resident_peak_bytes = int(peak[1]) * 1024 if peak else Missing("no peak is kept")

    def findings(self, seconds: float) -> dict[str, Any]:
        """The fields of `HostConditions`."""
        spent = self.spent
        worker: float | Missing = spent.worker / seconds
        others: float | Missing = max(0, spent.everyone - spent.worker - spent.parent) / seconds
        if seconds < SHORTEST_SECONDS:
            worker = others = Missing(f"the window was under {SHORTEST_SECONDS:g} s")
        elif spent.everyone < spent.worker / 2:
            others = Missing("this sandbox hides the cores' own counts")
        return {
            "usable_cores": len(self._cores),
            "quota_cores": quota_cores(),
            "load_average": self._load_average,
            "worker_busy_cores": worker,
            "other_busy_cores": others,
        }

    def _cpu_seconds(self) -> CpuSeconds:
        cores = [times for n, times in enumerate(psutil.cpu_times(percpu=True)) if n in self._cores]
        everyone = sum(getattr(times, kind, 0) for times in cores for kind in _BUSY)
        worker = self._worker.cpu_times()
        return CpuSeconds(everyone, worker.user + worker.system, process_time())
