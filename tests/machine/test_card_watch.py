"""NVML through the real binding, against a fake library."""

import ctypes
import os
import re
import threading

import pynvml
import pytest
from msgspec import to_builtins

from figbench.machine import card_watch, nvml, watch
from figbench.machine.nvml import CardFault
from figbench.report.format import Device
from tests.support import fake_driver
from tests.support.fake_driver import H100

COUNTERS = {
    f"{cause}_seconds"
    for cause in ("power_cap", "software_thermal", "hardware_thermal", "power_brake")
}
FIELDS_OF = {
    "nvmlDeviceGetComputeRunningProcesses_v3": {"other_processes", "process_peak_bytes"},
    "nvmlDeviceGetGraphicsRunningProcesses_v3": set(),
    "nvmlDeviceGetMemoryInfo": {"device_delta_bytes"},
    "nvmlDeviceGetFieldValues": COUNTERS,
    "nvmlDeviceGetClockInfo": {"sm_clock_mhz", "memory_clock_mhz"},
    "nvmlDeviceGetMaxClockInfo": {"max_sm_clock_mhz"},
    "nvmlDeviceGetPowerUsage": {"power_watts"},
    "nvmlDeviceGetEnforcedPowerLimit": {"power_limit_watts"},
    "nvmlDeviceGetTotalEnergyConsumption": {"energy_joules"},
    "nvmlDeviceGetUtilizationRates": {"utilization_percent"},
    "nvmlDeviceGetCurrPcieLinkGeneration": {"pcie_generation"},
    "nvmlDeviceGetMaxPcieLinkGeneration": {"max_pcie_generation"},
    "nvmlDeviceGetCurrPcieLinkWidth": {"pcie_width"},
    "nvmlDeviceGetMaxPcieLinkWidth": {"max_pcie_width"},
    "nvmlDeviceGetTotalEccErrors": {"ecc_corrected", "ecc_uncorrected"},
    "nvmlDeviceGetRemappedRows": {
        "remapped_rows_correctable",
        "remapped_rows_uncorrectable",
        "remapping_pending",
        "remapping_failed",
    },
    "nvmlDeviceGetTemperatureV": {"temperature_celsius"},
    "nvmlDeviceGetCurrentClocksEventReasons": {"clock_reasons"},
}
EVERY_FIELD = set().union(*FIELDS_OF.values())
FIELDS_OF |= dict.fromkeys(("nvmlInitWithFlags", "nvmlDeviceGetHandleByUUID"), EVERY_FIELD)


@pytest.fixture
def observe(driver, tmp_path, monkeypatch):
    """Watches this process as if it were a worker, on a clock of the test's own."""
    clock = [0.0]
    for module in (watch, card_watch):
        monkeypatch.setattr(module, "monotonic", lambda: clock[0])
    monkeypatch.setattr(nvml, "_hung", threading.Event())
    monkeypatch.setenv("FAKE_WORKER_NOTE", str(tmp_path / "note"))

    def observe(seconds=3.0, timed_share=1.0, library=driver, used=1000, **settings):
        monkeypatch.setattr(pynvml, "nvmlLib", ctypes.CDLL(library / "libnvidia-ml.so.1"))
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
        for name, value in settings.items():
            monkeypatch.setenv(f"FAKE_{name.upper()}", str(value))
        watching = watch.Watch(Device("cuda", "Fake H100", 1, H100))
        (tmp_path / "note").write_text(f"{os.getpid()} {H100} {used}")
        watching.open(os.getpid())
        for _ in range(4):
            clock[0] += seconds / 4
            watching.sample()
            threading.Event().wait(0.001)  # for the energy counter to move
        watching.close()
        (tmp_path / "note").unlink()
        card = to_builtins(watching.conditions(seconds * timed_share).card)
        memory = to_builtins(watching.memory(allocator_peak_bytes=1))
        return card | memory | {"missing": card["missing"] | memory["missing"]}

    return observe


def steady(value):
    return {"min": value, "median": value, "max": value}


def test_every_sensor_lands_in_its_field_and_unit(observe):
    found = observe(reasons=1 | 4 | 64)
    assert found.pop("energy_joules") > 0
    assert found == {
        "sm_clock_mhz": steady(1200),
        "max_sm_clock_mhz": 1980,
        "memory_clock_mhz": steady(2619),
        "temperature_celsius": steady(83),
        "power_watts": steady(400),
        "power_limit_watts": 700,
        "utilization_percent": steady(99),
        "clock_reasons": {"idle": 1, "power_cap": 1, "hardware_thermal": 1},
        **dict.fromkeys(COUNTERS, 0),
        "ecc_corrected": 41,
        "ecc_uncorrected": 3,
        "remapped_rows_correctable": 6,
        "remapped_rows_uncorrectable": 2,
        "remapping_pending": 1,
        "remapping_failed": 0,
        "pcie_generation": steady(4),
        "max_pcie_generation": 5,
        "pcie_width": steady(8),
        "max_pcie_width": 16,
        "other_processes": 0,
        "allocator_peak_bytes": 1,
        "process_peak_bytes": 1000,
        "device_delta_bytes": 1000 + 20 * 2**20,
        "missing": {},
    }


def test_the_table_of_calls_is_whole():
    current = fake_driver.SOURCE.read_text().replace("#ifdef OLD", "\0").replace("#else", "\0")
    defined = re.findall(r"^int (nvml\w+)", "".join(current.split("\0")[::2]), re.MULTILINE)
    assert set(defined) == {*FIELDS_OF, "nvmlSystemGetDriverVersion"}


@pytest.mark.parametrize("function", FIELDS_OF)
def test_a_call_that_fails_nulls_its_own_fields_alone(observe, function):
    for status, reason in {3: "Not Supported", 4: "Permissions", 13: "Not Found"}.items():
        found = observe(fail=function, status=status)
        assert {name for name, value in found.items() if value is None} == FIELDS_OF[function]
        assert set(found["missing"]) == FIELDS_OF[function]
        assert all(reason in each for each in found["missing"].values())


@pytest.mark.parametrize("function", FIELDS_OF)
def test_a_failed_card_is_a_fault_whichever_call_says_so(observe, function):
    for status, reason in {8: "Power", 11: "Interrupt", 15: "lost", 16: "restart"}.items():
        with pytest.raises(CardFault, match=reason):
            observe(fail=function, status=status)


@pytest.mark.parametrize("function", FIELDS_OF)
def test_a_call_that_hangs_is_given_up(observe, monkeypatch, function):
    monkeypatch.setattr(nvml, "TIMEOUT_SECONDS", 0.1)
    found = observe(fail=function, status=-1)
    assert all("NVML hung" in found["missing"][field] for field in FIELDS_OF[function])
    assert found["ecc_corrected"] is None


def test_a_driver_that_keeps_no_figure_for_a_process(observe):
    assert set(observe(used=2**64 - 1)["missing"]) == {"process_peak_bytes"}


def test_each_field_has_its_own_return_code(observe):
    found = observe(bad_field=270, counter=271)
    assert set(found["missing"]) == {"hardware_thermal_seconds"}
    assert found["power_brake_seconds"] > found["power_cap_seconds"] == 0


def test_an_older_driver_is_asked_through_the_deprecated_calls(observe, tmp_path):
    found = observe(library=fake_driver.build(tmp_path, "-DOLD_DRIVER"))
    assert (found["temperature_celsius"], found["clock_reasons"]) == (steady(61), {"power_cap": 1})


@pytest.mark.parametrize(
    ("settings", "others"),
    [
        ({"tenants": 2}, 2),
        ({"displays": 1}, 1),
        ({"pid_offset": 10**6}, 0),
        ({"pid_offset": 10**6, "tenants": 1}, 1),
        ({"hide_worker": 1, "tenants": 1}, 1),
        ({"hide_worker": 1}, None),
    ],
)
def test_the_worker_is_never_taken_for_another_tenant(observe, settings, others):
    found = observe(**settings)
    assert found["other_processes"] == others
    assert (found["device_delta_bytes"] is None) == bool(others)
    unlisted = bool({"pid_offset", "hide_worker"} & set(settings))
    assert ("container" in found["missing"].get("process_peak_bytes", "")) == unlisted


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"seconds": 1.9}, "needs a window of 2 s"),
        ({"watts": 0}, "did not move"),
        ({"tenants": 1}, "other processes"),
        ({"timed_share": 0.8}, "between epochs"),
    ],
)
def test_energy_that_would_mislead_is_null(observe, settings, reason):
    found = observe(**settings)
    assert found["energy_joules"] is None
    assert reason in found["missing"]["energy_joules"]


def test_averages_from_before_the_window_are_not_reported(observe):
    missing = observe(seconds=0.9)["missing"]
    assert set(missing) == {"power_watts", "utilization_percent", "energy_joules"}
