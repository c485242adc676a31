"""Choosing the device. Cards are numbered and named by CUDA's driver, as frameworks see them."""

import ctypes
import re
import uuid

from figbench.backend.interface import Precision
from figbench.errors import BadInput, Unavailable
from figbench.machine import nvml
from figbench.machine.host import cpu_has_bf16, describe_host
from figbench.report.format import Device

# From cuda.h.
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_ADVICE = "Pass --device cpu to measure the CPU."


class NoCard(Unavailable):
    """The machine shows no card at all, as opposed to one whose driver fails."""


def choose_device(request: str | None) -> Device:
    """`request` is "cpu", "cuda:N", a card's UUID, or None for the first card if there is one."""
    if request is None:
        try:
            return _card(0)
        except NoCard:
            return _cpu()
    if request.lower() == "cpu":
        return _cpu()
    if match := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", request.lower()):
        return _card(int(match[1] or 0))
    if re.match("(gpu|mig)-", request.lower()):
        return _by_uuid(request)
    raise BadInput(f"unknown device {request!r}. Expected cpu, cuda:N such as cuda:0, or a UUID.")


def every_card() -> tuple[list[Device], list[Unavailable]]:
    """Those that CUDA sees and can describe, and what is wrong with the others."""
    cards, faults = [], []
    for index in range(_Cuda("CUDA").count()):
        try:
            cards.append(_card(index))
        except Unavailable as fault:
            faults.append(fault)
    return cards, faults


def _by_uuid(start: str) -> Device:
    cards, faults = every_card()
    found = [card for card in cards if (card.uuid or "").lower().startswith(start.lower())]
    if len(found) > 1:
        raise BadInput(f"{start} is the start of {len(found)} cards' UUIDs; give more of it")
    if not found:
        raise Unavailable(" ".join([f"CUDA sees no card {start}.", *map(str, faults)]))
    return found[0]


def _is_ampere_or_later(device: Device) -> bool:
    return (device.compute_capability or (0, 0)) >= (8, 0)


def default_precision(device: Device) -> Precision:
    return "tf32" if _is_ampere_or_later(device) else "fp32"


def why_not_precision(device: Device, precision: Precision) -> str | None:
    """Frameworks would emulate bfloat16 without the instructions, and say nothing."""
    if precision == "fp32" or _is_ampere_or_later(device):
        return None
    if (device.platform, precision) == ("cpu", "bf16"):
        if cpu_has_bf16():
            return None
        needs = "AVX-512 BF16, AMX or Arm's BF16"
    else:
        needs = "a card of compute capability 8.0 or later"
    return f"{device.name} has no {precision}, which needs {needs}. Use --precision fp32."


def _cpu() -> Device:
    host = describe_host()
    return Device("cpu", host.cpu, host.memory_bytes)


class _Cuda:
    """The driver. Its errors say that `subject` is not usable."""

    def __init__(self, subject: str) -> None:
        self._unusable = f"{subject} is not usable"
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise NoCard(f"{self._unusable}: no NVIDIA driver is installed. {_ADVICE}") from None
        self.call("cuInit", 0)

    def call(self, function: str, *arguments: object) -> None:
        status = getattr(self._library, function)(*arguments)
        if status in (_STUB_LIBRARY, _NO_DEVICE):
            raise NoCard(f"{self._unusable}: CUDA sees no card. {_ADVICE}")
        if status:
            meaning = ctypes.c_char_p()
            self._library.cuGetErrorString(status, ctypes.byref(meaning))
            raise Unavailable(
                f"{self._unusable}: {function} failed with CUDA error {status} "
                f"({(meaning.value or b'unknown').decode()}). Check the driver with nvidia-smi; "
                f"after an upgrade it needs a reboot. {_ADVICE}"
            )

    def integer(self, function: str, *arguments: object) -> int:
        value = ctypes.c_int()
        self.call(function, ctypes.byref(value), *arguments)
        return value.value

    def count(self) -> int:
        return self.integer("cuDeviceGetCount")


def _card(index: int) -> Device:
    cuda = _Cuda(f"cuda:{index}")
    call, integer = cuda.call, cuda.integer
    if index >= (count := cuda.count()):
        raise Unavailable(
            f"cuda:{index} is not usable: CUDA sees {count} card(s), numbered from 0."
        )
    card = integer("cuDeviceGet", index)
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    call("cuDeviceGetName", name, len(name), card)
    call("cuDeviceTotalMem_v2", ctypes.byref(memory), card)
    # The two differ only for a MIG slice, where the first is that of the whole card.
    whole, own = ctypes.create_string_buffer(16), ctypes.create_string_buffer(16)
    call("cuDeviceGetUuid", whole, card)
    call("cuDeviceGetUuid_v2", own, card)
    driver, version = nvml.driver_version(), integer("cuDriverGetVersion")
    return Device(
        platform="cuda",
        name=name.value.decode(),
        memory_bytes=memory.value,
        uuid=f"{'GPU' if own.raw == whole.raw else 'MIG'}-{uuid.UUID(bytes=own.raw)}",
        compute_capability=(
            integer("cuDeviceGetAttribute", _CAPABILITY_MAJOR, card),
            integer("cuDeviceGetAttribute", _CAPABILITY_MINOR, card),
        ),
        driver=driver if isinstance(driver, str) else None,
        cuda_version=(version // 1000, version % 1000 // 10),
    )
