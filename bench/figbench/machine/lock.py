"""Keeping two runs from using one card at once."""

import errno
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from figbench.report.format import Device

RETRY_SECONDS = 0.5


@contextmanager
def holding(device: Device, say: Callable[[str], None]) -> Iterator[None]:
    """Waits for the card. A CPU is not locked, since runs may have different cores of it.

    The lock is a name in Linux's abstract socket namespace, on which nothing listens. Unlike a
    file, it is the same for every user, home and /tmp, needs no disk, and goes with its process.
    """
    if device.uuid is None:
        yield
        return
    with socket.socket(socket.AF_UNIX) as lock:
        if not _take(lock, device.uuid):
            say(f"Waiting for another figbench command to finish with {device.uuid}")
            while not _take(lock, device.uuid):
                time.sleep(RETRY_SECONDS)
        yield


def _take(lock: socket.socket, uuid: str) -> bool:
    try:
        lock.bind(f"\0figbench-{uuid}")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
