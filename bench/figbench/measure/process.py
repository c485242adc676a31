"""Running one job in a fresh worker, and surviving whatever happens to it."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic, sleep
from typing import IO

import msgspec
import psutil

from figbench.backend import registry
from figbench.machine.host import oom_kills
from figbench.machine.watch import SAMPLE_SECONDS, Watch
from figbench.worker import boot
from figbench.worker.messages import Edge, Failed, Job, Order, Outcome, Stage

LOG_TAIL_BYTES = 400
EXIT_SECONDS = 30
SIGNAL_SECONDS = 2

_DECODER = msgspec.msgpack.Decoder(Stage | Edge | Outcome)


@dataclass(frozen=True)
class Launch:
    """All that a worker is told before its job."""

    python: str
    environment: Mapping[str, str]
    inherited: Sequence[int]
    imports: Sequence[str]
    """What it loads of its backend before it reads the job, as "module:name"."""


@dataclass(frozen=True)
class Process:
    launch: Launch
    connection: Connection
    popen: subprocess.Popen[bytes]
    log: IO[bytes]
    kills_before: int


@dataclass
class Worker:
    _process: Process
    _timeout: float
    """For each stage."""
    _on_stage: Callable[[str], None]
    failed: bool = False

    @property
    def pid(self) -> int:
        return self._process.popen.pid

    def ask(self, message: Job | Order, watch: Watch | None = None) -> Outcome:
        """An open watch is sampled meanwhile. The worker may also open and close it."""
        self.failed = True  # and stays so if we are interrupted
        connection, popen = self._process.connection, self._process.popen
        try:
            connection.send_bytes(msgspec.msgpack.encode(message))
            outcome = _listen(connection, popen, self._timeout, self._on_stage, watch)
        except (EOFError, OSError, psutil.NoSuchProcess):
            outcome = self._last_words()
        self.failed = isinstance(outcome, Failed)
        return outcome

    def _last_words(self) -> Failed:
        popen, log = self._process.popen, self._process.log
        with suppress(subprocess.TimeoutExpired):
            popen.wait(5)
        if popen.returncode == -signal.SIGTERM:
            sleep(SIGNAL_SECONDS)  # Slurm and systemd signal every process: ours may be next
        log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
        log_tail = log.read().decode(errors="replace")
        return _death(popen.returncode, log_tail, oom_kills() > self._process.kills_before)


@contextmanager
def started(launch: Launch, timeout: float, on_stage: Callable[[str], None]) -> Iterator[Worker]:
    """A worker that waits for its job."""
    with spawned(launch) as process:
        yield Worker(process, timeout, on_stage)


@contextmanager
def spawned(launch: Launch) -> Iterator[Process]:
    ours, theirs = Pipe()
    kills_before = oom_kills()
    with ours, tempfile.TemporaryFile() as log, _doomed_group() as group:
        with theirs:
            folders = json.dumps(registry.package_folders())
            process = subprocess.Popen(
                # -P: the script's folder has modules named like the standard library's.
                [
                    launch.python,
                    "-P",
                    boot.__file__,
                    str(theirs.fileno()),
                    folders,
                    *launch.imports,
                ],
                env=launch.environment,
                pass_fds=[theirs.fileno(), *launch.inherited],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=group,
            )
        try:
            with suppress(OSError):  # if memory runs out, the kernel is to take it and not us
                Path("/proc", str(process.pid), "oom_score_adj").write_text("1000")
            yield Process(launch, ours, process, log, kills_before)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
            # One that is stuck in the driver cannot even be killed.
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_SECONDS)


@contextmanager
def _doomed_group() -> Iterator[int]:
    """A process group that dies when this process does, even of SIGKILL.

    Its leader waits for the end of a pipe that only we hold. That also takes the compilers that a
    worker starts, and needs nothing of a worker that may be hung.
    """
    guard = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


def _listen(
    connection: Connection,
    worker: subprocess.Popen[bytes],
    timeout: float,
    on_stage: Callable[[str], None],
    watch: Watch | None,
) -> Outcome:
    stage, deadline = "starting", monotonic() + timeout
    while True:
        next_sample = watch and watch.next_sample
        if connection.poll(max(0, next_sample - monotonic()) if next_sample else SAMPLE_SECONDS):
            match message := _DECODER.decode(connection.recv_bytes()):
                case Stage():
                    on_stage(stage := message.name)
                case Edge(opening):
                    assert watch
                    if opening:
                        watch.open(worker.pid)
                    else:
                        watch.close()
                    connection.send_bytes(b"go")
                case _:
                    outcome: Outcome = message
                    return outcome
            deadline = monotonic() + timeout
        elif worker.poll() is not None and not connection.poll():
            raise EOFError  # a child of its own still holds the pipe open
        elif monotonic() > deadline:
            return Failed("timeout", f"{stage} took over {timeout:g} s; see --timeout")
        if watch and watch.next_sample and monotonic() >= watch.next_sample:
            watch.sample()


def _death(code: int | None, log_tail: str, kernel_killed: bool) -> Failed:
    if code == -signal.SIGKILL and kernel_killed:
        return Failed("oom", "the host ran out of memory, and the kernel killed the worker")
    how = f"died: {signal.strsignal(-code)}" if code and code < 0 else f"stopped with status {code}"
    last_words = " ".join(log_tail.split())
    return Failed(
        "crashed", f"the worker {how}" + (f". It said: {last_words}" if last_words else "")
    )
