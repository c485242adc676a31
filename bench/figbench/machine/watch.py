"""Watching a worker's timed window from outside it."""

from time import monotonic
from typing import Any

from figbench.machine.card_watch import CardWatch
from figbench.machine.host_watch import HostWatch
from figbench.machine.nvml import Missing
from figbench.report.conditions import CardConditions, Conditions, HostConditions
from figbench.report.format import Device, Memory

SAMPLE_SECONDS = 0.25


class Watch:
    """Create it before the worker starts. The worker waits while it opens and closes."""

    def __init__(self, device: Device) -> None:
        self._card = CardWatch(device.uuid) if device.uuid else None
        self._host = HostWatch()
        self.next_sample: float | None = None
        """When one is due, while the window is open."""

    def open(self, pid: int) -> None:
        if self._card:
            self._card.open(pid)
        self._host.open(pid)
        self._opened = monotonic()
        self.next_sample = self._opened + SAMPLE_SECONDS

    def sample(self) -> None:
        if self._card:
            self._card.sample()
        self.next_sample = monotonic() + SAMPLE_SECONDS

    def close(self) -> None:
        self._seconds, self.next_sample = monotonic() - self._opened, None
        self._host.close()
        if self._card:
            self._card.close()

    def conditions(self, timed_seconds: float) -> Conditions:
        seconds, timed_share = self._seconds, min(1.0, timed_seconds / self._seconds)
        card = self._card and self._card.findings(seconds, timed_share)
        return Conditions(
            seconds,
            timed_share,
            sampling_share=self._host.spent.parent / seconds,
            host=HostConditions(**_with_reasons(self._host.findings(seconds))),
            card=CardConditions(**_with_reasons(card)) if card else None,
        )

    def memory(self, allocator_peak_bytes: int | None) -> Memory:
        card = self._card
        uncounted = Missing("the framework keeps no count on this device")
        found = {
            "allocator_peak_bytes": allocator_peak_bytes or uncounted,
            "process_peak_bytes": (
                card.process_peak_bytes() if card else self._host.resident_peak_bytes
            ),
            "device_delta_bytes": (
                card.device_delta_bytes() if card else Missing("a CPU has no memory of its own")
            ),
        }
        return Memory(**_with_reasons(found))


def _with_reasons(found: dict[str, Any]) -> dict[str, Any]:
    """As the report has them: each `Missing` a null, with its reason in `missing`."""
    missing = {name: value.reason for name, value in found.items() if isinstance(value, Missing)}
    return found | dict.fromkeys(missing) | {"missing": missing}
