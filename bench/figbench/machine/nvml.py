"""Calling NVML so that a missing sensor, a sick card and a hung driver are each told apart."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pynvml

from figbench.background import in_background
from figbench.errors import Unavailable

TIMEOUT_SECONDS = 30.0
_FATAL = (
    pynvml.NVML_ERROR_GPU_IS_LOST,
    pynvml.NVML_ERROR_RESET_REQUIRED,
    pynvml.NVML_ERROR_INSUFFICIENT_POWER,
    pynvml.NVML_ERROR_IRQ_ISSUE,
)
_hung = threading.Event()


class CardFault(Unavailable):
    """The card itself has failed, so nothing more can be measured on it."""


@dataclass(frozen=True)
class Missing:
    """In place of a value."""

    reason: str


def read_card(card: Any, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    """`card` is what `handle` gave."""
    return dict.fromkeys(readers, card) if isinstance(card, Missing) else _read(readers, card)


def driver_version() -> str | Missing:
    version: str | Missing = _after_init(pynvml.nvmlSystemGetDriverVersion)
    return version


def handle(uuid: str) -> Any:
    """Or `Missing`. By UUID, because NVML ignores CUDA_VISIBLE_DEVICES and has its own order."""
    return _after_init(lambda: pynvml.nvmlDeviceGetHandleByUUID(uuid))


def _after_init(reader: Callable[[], Any]) -> Any:
    def initialised() -> Any:
        pynvml.nvmlInit()
        return reader()

    return _read({"value": initialised})["value"]


def _read(readers: Mapping[str, Callable[..., Any]], *arguments: object) -> dict[str, Any]:
    """Each reader's value, or `Missing`. Once NVML has hung, it is not called again."""
    if not _hung.is_set():
        answer = in_background(
            lambda: {name: _attempt(each, arguments) for name, each in readers.items()}
        )
        try:
            return answer.result(TIMEOUT_SECONDS)
        except TimeoutError:
            _hung.set()
    return dict.fromkeys(readers, Missing(f"NVML hung for {TIMEOUT_SECONDS:g} s"))


def _attempt(reader: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    try:
        return reader(*arguments)
    except pynvml.NVMLError as error:
        if error.value in _FATAL:
            raise CardFault(
                f"the card has failed. NVML says: {error}. See `nvidia-smi -q` and the kernel's "
                "log; the card needs a reset or attention."
            ) from None
        return Missing(f"NVML: {error}")
    except pynvml.NVMLLibraryMismatchError:
        return Missing("NVML: Function Not Found")
