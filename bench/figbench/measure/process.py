"""Running one job in a fresh worker, and surviving whatever happens to it."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic, sleep

import msgspec
import psutil

from figbench.backend import registry
from figbench.machine.host import oom_kills
from figbench.machine.watch import Watch
from figbench.worker import boot
from figbench.worker.messages import Edge, Failed, Job, Outcome, Stage

SAMPLE_SECONDS = 0.25
LOG_TAIL_BYTES = 400
EXIT_SECONDS = 30
SIGNAL_SECONDS = 2

_DECODER = msgspec.msgpack.Decoder(Stage | Edge | Outcome)


def run_job(
    job: Job,
    python: str,
    environment: Mapping[str, str],
    timeout: float,
    on_stage: Callable[[str], None],
    watch: Watch | None = None,
) -> Outcome:
    """`timeout` holds for each stage."""
    ours, theirs = Pipe()
    kills_before = oom_kills()
    with ours, tempfile.TemporaryFile() as log, _doomed_group() as group:
        with theirs:
            arguments = (str(theirs.fileno()), json.dumps(registry.package_folders()))
            worker = subprocess.Popen(
                # -P: the script's folder has modules named like the standard library's.
                [python, "-P", boot.__file__, *arguments],
                env=environment,
                pass_fds=[theirs.fileno(), *([] if job.data is None else [job.data])],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=group,
            )
        try:
            with suppress(OSError):  # if memory runs out, the kernel is to take it and not us
                Path("/proc", str(worker.pid), "oom_score_adj").write_text("1000")
            ours.send_bytes(msgspec.msgpack.encode(job))
            return _listen(ours, worker, timeout, on_stage, watch)
        except (EOFError, OSError, psutil.NoSuchProcess):
            with suppress(subprocess.TimeoutExpired):
                worker.wait(5)
            if worker.returncode == -signal.SIGTERM:
                sleep(SIGNAL_SECONDS)  # Slurm and systemd signal every process: ours may be next
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            log_tail = log.read().decode(errors="replace")
            return _death(worker.returncode, log_tail, oom_kills() > kills_before)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
            # One that is stuck in the driver cannot even be killed.
            with suppress(subprocess.TimeoutExpired):
                worker.wait(EXIT_SECONDS)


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
    next_sample: float | None = None
    while True:
        if connection.poll(max(0, next_sample - monotonic()) if next_sample else SAMPLE_SECONDS):
            match message := _DECODER.decode(connection.recv_bytes()):
                case Stage():
                    on_stage(stage := message.name)
                case Edge(opening):
                    assert watch
                    if opening:
                        watch.open(worker.pid)
                        next_sample = monotonic() + SAMPLE_SECONDS
                    else:
                        watch.close()
                        next_sample = None
                    connection.send_bytes(b"go")
                case _:
                    outcome: Outcome = message
                    return outcome
            deadline = monotonic() + timeout
        elif worker.poll() is not None and not connection.poll():
            raise EOFError  # a child of its own still holds the pipe open
        elif monotonic() > deadline:
            return Failed("timeout", f"{stage} took over {timeout:g} s; see --timeout")
        if watch and next_sample and monotonic() >= next_sample:
            watch.sample()
            next_sample = monotonic() + SAMPLE_SECONDS


def _death(code: int | None, log_tail: str, kernel_killed: bool) -> Failed:
    if code == -signal.SIGKILL and kernel_killed:
        return Failed("oom", "the host ran out of memory, and the kernel killed the worker")
    how = f"died: {signal.strsignal(-code)}" if code and code < 0 else f"stopped with status {code}"
    last_words = " ".join(log_tail.split())
    return Failed(
        "crashed", f"the worker {how}" + (f". It said: {last_words}" if last_words else "")
    )
