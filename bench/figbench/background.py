"""Work that may never return, and must not keep the program from ending."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def in_background[Answer](work: Callable[[], Answer]) -> Future[Answer]:
    """On a daemon thread, since Python waits at its exit for an executor's."""
    outcome: Future[Answer] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome
