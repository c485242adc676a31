"""The next worker, started a turn early to import its framework on a core that would be idle."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from figbench.measure.process import Launch, Process, Worker, spawned
from figbench.report.format import Device, Host

# These are on no clock that a comparison reads, and mostly keep one core busy.
SHARED_STAGES = ("compiling", "checking")


def has_spare_core(host: Host) -> bool:
    return min(host.usable_cores, host.quota_cores or host.usable_cores) >= 2


class Standby:
    def __init__(self, host: Host, device: Device) -> None:
        # On a card an import may reach the driver, and would count in the other worker's memory.
        self._allowed = device.platform == "cpu" and has_spare_core(host)
        self._waiting: Process | None = None
        self._held = ExitStack()
        self.upcoming: Launch | None = None
        """A guess at the worker after the next. A wrong one only wastes an import."""

    @contextmanager
    def started(
        self, launch: Launch, timeout: float, on_stage: Callable[[str], None]
    ) -> Iterator[Worker]:
        """The waiting worker if it fits, or else a new one. Another then waits in its place."""

        def sharing(stage: str) -> None:
            self._signal(signal.SIGCONT if stage in SHARED_STAGES else signal.SIGSTOP)
            on_stage(stage)

        self._signal(signal.SIGCONT)
        waiting, self._waiting = self._waiting, None
        with self._held.pop_all() as held:
            if not (waiting and waiting.launch == launch and waiting.popen.poll() is None):
                held.close()
                waiting = held.enter_context(spawned(launch))
            if self._allowed and self.upcoming:
                self._waiting = self._held.enter_context(spawned(self.upcoming))
            yield Worker(waiting, timeout, sharing)

    def dismiss(self) -> bool:
        """For good. Returns whether a worker was waiting."""
        waiting, self._waiting, self._allowed = self._waiting, None, False
        self._held.close()
        return waiting is not None

    def _signal(self, number: signal.Signals) -> None:
        if self._waiting:
            self._waiting.popen.send_signal(number)
