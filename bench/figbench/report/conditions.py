"""The part of the report's structure that says what a timed window ran under."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from figbench.backend.interface import Precision
from figbench.spec.layers import Count

FlagName = Literal["throttled", "shared", "host-bound", "drifting", "noisy"]
Joules = Annotated[float, Meta(ge=1e-9, le=1e15)]
Positive = Annotated[float, Meta(ge=1e-12)]


class Range(Struct, frozen=True):
    """Over a window's samples."""

    min: float
    median: float
    max: float


class CardConditions(Struct, frozen=True, kw_only=True):
    """From NVML. Each null has its reason under its name in `missing`.

    `clock_reasons` gives the share of samples in which each reason held the clocks down. The four
    `_seconds` count such time within the window. ECC and row counts are over the card's life.
    """

    sm_clock_mhz: Range | None = None
    max_sm_clock_mhz: int | None = None
    memory_clock_mhz: Range | None = None
    temperature_celsius: Range | None = None
    power_watts: Range | None = None
    power_limit_watts: float | None = None
    energy_joules: Joules | None = None
    utilization_percent: Range | None = None
    clock_reasons: dict[str, float] | None = None
    power_cap_seconds: float | None = None
    software_thermal_seconds: float | None = None
    hardware_thermal_seconds: float | None = None
    power_brake_seconds: float | None = None
    ecc_corrected: int | None = None
    ecc_uncorrected: int | None = None
    remapped_rows_correctable: int | None = None
    remapped_rows_uncorrectable: int | None = None
    remapping_pending: int | None = None
    remapping_failed: int | None = None
    pcie_generation: Range | None = None
    max_pcie_generation: int | None = None
    pcie_width: Range | None = None
    max_pcie_width: int | None = None
    other_processes: int | None = None
    missing: dict[str, str]


class HostConditions(Struct, frozen=True, kw_only=True):
    """Busy cores are means over the window, on the usable cores; a hypervisor counts as another
    program. `quota_cores` is null without a quota; other nulls have a reason in `missing`."""

    usable_cores: Count
    quota_cores: float | None = None
    load_average: float
    worker_busy_cores: float | None = None
    other_busy_cores: float | None = None
    missing: dict[str, str]


class Conditions(Struct, frozen=True):
    """Of the window from a process's first timed epoch to its last.

    `timed_share` of it was on the clock; the rest lay between epochs. `sampling_share` is the
    CPU time that watching it took, over its length. `card` is null on a CPU.
    """

    window_seconds: Positive
    timed_share: Positive
    sampling_share: float
    host: HostConditions
    card: CardConditions | None


class Rounding(Struct, frozen=True):
    """An operation's relative error against float64, and the precision that such an error means."""

    error: float
    precision: Precision


class MeasuredPrecision(Struct, frozen=True):
    """What a matrix product and a convolution really ran at, in the process that was timed."""

    matrix_product: Rounding
    convolution: Rounding


class Flag(Struct, frozen=True):
    """A reason to be careful with a figure: its numbers, and what to do."""

    name: FlagName
    evidence: str
    advice: str
