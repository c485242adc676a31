"""Running one job in a fresh worker, and surviving whatever happens to it."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from time import monotonic

import msgspec

from figbench.measure.messages import Failed, Job, Outcome, Stage

SAMPLE_SECONDS = 0.25
LOG_TAIL_BYTES = 400


def run_job(
    job: Job,
    environment: Mapping[str, str],
    timeout: float,
    on_stage: Callable[[str], None],
    sample: Callable[[int], None] = lambda pid: None,
) -> Outcome:
    """`timeout` holds for each stage. `sample` gets the worker's PID during timed stages."""
    ours, theirs = Pipe()
    with ours, tempfile.TemporaryFile() as log:
        with theirs:
            worker = subprocess.Popen(
                # -P: a folder called `jax` or `keras` where the user stands is not the framework.
                [sys.executable, "-P", "-m", "figbench.measure.worker", str(theirs.fileno())],
                env=environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        try:
            ours.send_bytes(msgspec.msgpack.encode(job))
            return _listen(ours, timeout, on_stage, lambda: sample(worker.pid))
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                worker.wait(5)
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            return _death(worker.returncode, log.read().decode(errors="replace"))
        finally:
            # The whole group, since compilers start processes of their own.
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()


def _listen(
    connection: Connection,
    timeout: float,
    on_stage: Callable[[str], None],
    sample: Callable[[], None],
) -> Outcome:
    stage, deadline = Stage("starting"), monotonic() + timeout
    while True:
        spoke = connection.poll(SAMPLE_SECONDS)
        if stage.timed:
            sample()
        if spoke:
            message: Stage | Outcome = _DECODER.decode(connection.recv_bytes())
            if not isinstance(message, Stage):
                return message
            stage, deadline = message, monotonic() + timeout
            on_stage(stage.name)
            connection.send_bytes(b"go")
        elif monotonic() > deadline:
            return Failed("timeout", f"{stage.name} took over {timeout:g} s; see --timeout")


def _death(code: int | None, log_tail: str) -> Failed:
    if code == -signal.SIGKILL:
        how = "was killed, as the system does when it runs out of memory"
    elif code is not None and code < 0:
        how = f"died: {signal.strsignal(-code)}"
    else:
        how = f"stopped with status {code}"
    last_words = " ".join(log_tail.split())
    return Failed(
        "crashed", f"the worker {how}" + (f". It said: {last_words}" if last_words else "")
    )


_DECODER = msgspec.msgpack.Decoder(Stage | Outcome)
