"""What is asked of NVML, under the report's names. Each reader takes the card's handle."""

from collections.abc import Callable
from typing import Any

import pynvml as nvml

Reader = Callable[[Any], Any]

CLOCK_REASONS = {
    "idle": nvml.nvmlClocksEventReasonGpuIdle,
    "application_setting": nvml.nvmlClocksEventReasonApplicationsClocksSetting,
    "power_cap": nvml.nvmlClocksEventReasonSwPowerCap,
    "hardware_slowdown": nvml.nvmlClocksEventReasonHwSlowdown,
    "sync_boost": nvml.nvmlClocksEventReasonSyncBoost,
    "software_thermal": nvml.nvmlClocksEventReasonSwThermalSlowdown,
    "hardware_thermal": nvml.nvmlClocksEventReasonHwThermalSlowdown,
    "power_brake": nvml.nvmlClocksEventReasonHwPowerBrakeSlowdown,
    "display_setting": nvml.nvmlClocksEventReasonDisplayClockSetting,
}


def _where_the_driver_has(current: Reader, deprecated: Reader) -> Reader:
    def read(card: Any) -> Any:
        try:
            return current(card)
        except nvml.NVMLError_FunctionNotFound:
            return deprecated(card)

    return read


def _seconds(field: int) -> Reader:
    def read(card: Any) -> float:
        (answer,) = nvml.nvmlDeviceGetFieldValues(card, [field])
        if answer.nvmlReturn:  # the call itself can succeed though its fields do not
            raise nvml.NVMLError(answer.nvmlReturn)
        return float(answer.value.ullVal / 1e9)

    return read


def _ecc(kind: int) -> Reader:
    # The volatile counts start again whenever the driver is unloaded.
    return lambda card: nvml.nvmlDeviceGetTotalEccErrors(card, kind, nvml.NVML_AGGREGATE_ECC)


def _remapping(position: int) -> Reader:
    return lambda card: nvml.nvmlDeviceGetRemappedRows(card)[position]


GAUGES: dict[str, Reader] = {
    "sm_clock_mhz": lambda card: nvml.nvmlDeviceGetClockInfo(card, nvml.NVML_CLOCK_SM),
    "memory_clock_mhz": lambda card: nvml.nvmlDeviceGetClockInfo(card, nvml.NVML_CLOCK_MEM),
    "temperature_celsius": _where_the_driver_has(
        lambda card: nvml.nvmlDeviceGetTemperatureV(card, nvml.NVML_TEMPERATURE_GPU),
        lambda card: nvml.nvmlDeviceGetTemperature(card, nvml.NVML_TEMPERATURE_GPU),
    ),
    "pcie_generation": nvml.nvmlDeviceGetCurrPcieLinkGeneration,
    "pcie_width": nvml.nvmlDeviceGetCurrPcieLinkWidth,
}
"""Sampled under load. An idle card lowers its clocks and its link."""

AVERAGES: dict[str, Reader] = {
    "power_watts": lambda card: nvml.nvmlDeviceGetPowerUsage(card) / 1000,
    "utilization_percent": lambda card: nvml.nvmlDeviceGetUtilizationRates(card).gpu,
}
"""Sampled too, but each is a mean over up to the last second."""

REASONS: dict[str, Reader] = {
    "clock_reasons": _where_the_driver_has(
        nvml.nvmlDeviceGetCurrentClocksEventReasons, nvml.nvmlDeviceGetCurrentClocksThrottleReasons
    )
}

OCCUPANCY: dict[str, Reader] = {
    "used_bytes": lambda card: nvml.nvmlDeviceGetMemoryInfo(card).used,
    "computing": lambda card: {
        process.pid: process.usedGpuMemory
        for process in nvml.nvmlDeviceGetComputeRunningProcesses(card)
    },
    "drawing": lambda card: {
        process.pid for process in nvml.nvmlDeviceGetGraphicsRunningProcesses(card)
    },
}
"""Also read before the worker starts."""

COUNTERS: dict[str, Reader] = {
    "energy_joules": lambda card: nvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1000,
    "power_cap_seconds": _seconds(nvml.NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP),
    "software_thermal_seconds": _seconds(nvml.NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN),
    "hardware_thermal_seconds": _seconds(nvml.NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN),
    "power_brake_seconds": _seconds(nvml.NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN),
}
"""Read at both ends of the window."""

STATES: dict[str, Reader] = {
    "max_sm_clock_mhz": lambda card: nvml.nvmlDeviceGetMaxClockInfo(card, nvml.NVML_CLOCK_SM),
    "power_limit_watts": lambda card: nvml.nvmlDeviceGetEnforcedPowerLimit(card) / 1000,
    "max_pcie_generation": nvml.nvmlDeviceGetMaxPcieLinkGeneration,
    "max_pcie_width": nvml.nvmlDeviceGetMaxPcieLinkWidth,
    "ecc_corrected": _ecc(nvml.NVML_MEMORY_ERROR_TYPE_CORRECTED),
    "ecc_uncorrected": _ecc(nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED),
    "remapped_rows_correctable": _remapping(0),
    "remapped_rows_uncorrectable": _remapping(1),
    "remapping_pending": _remapping(2),
    "remapping_failed": _remapping(3),
}
"""Read once the window has closed, since some are slow."""

REPORTED = GAUGES | AVERAGES | REASONS | COUNTERS | STATES
