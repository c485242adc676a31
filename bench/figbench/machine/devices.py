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


class NoCard(Unavailable):
    """The machine shows no card at all, as opposed to one whose driver fails."""


def choose_device(request: str | None) -> Device:
    """`request` is "cpu", "cuda:N", or None for the first card if there is one."""
    if request is None:
        try:
            return _card(0)
        except NoCard:
            return _cpu()
    if request.lower() == "cpu":
        return _cpu()
    if match := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", request.lower()):
        return _card(int(match[1] or 0))
    raise BadInput(f"unknown device {request!r}. Expected cpu, or cuda:N such as cuda:0.")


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


def _card(index: int) -> Device:
    unusable = f"cuda:{index} is not usable"
    advice = "Pass --device cpu to measure the CPU."
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise NoCard(f"{unusable}: no NVIDIA driver is installed. {advice}") from None

    def call(function: str, *arguments: object) -> None:
        status = getattr(cuda, function)(*arguments)
        if status in (_STUB_LIBRARY, _NO_DEVICE):
            raise NoCard(f"{unusable}: CUDA sees no card. {advice}")
        if status:
            meaning = ctypes.c_char_p()
            cuda.cuGetErrorString(status, ctypes.byref(meaning))
            raise Unavailable(
                f"{unusable}: {function} failed with CUDA error {status} "
                f"({(meaning.value or b'unknown').decode()}). Check the driver with nvidia-smi; "
                f"after an upgrade it needs a reboot. {advice}"
            )

    def integer(function: str, *arguments: object) -> int:
        value = ctypes.c_int()
        call(function, ctypes.byref(value), *arguments)
        return value.value

    call("cuInit", 0)
    if index >= (count := integer("cuDeviceGetCount")):
        raise Unavailable(f"{unusable}: CUDA sees {count} card(s), numbered from 0.")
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
