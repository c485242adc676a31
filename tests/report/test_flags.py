import numpy as np
import pytest

from figbench.cli.notes import print_notes
from figbench.report.flags import flags
from tests.support.reports import WIDE, repeat, report, result, steady

HOT = {
    "sm_clock_mhz": steady(1200),
    "max_sm_clock_mhz": 1980,
    "power_watts": steady(699),
    "power_limit_watts": 700,
    "temperature_celsius": steady(88),
}


@pytest.mark.parametrize(
    "repeats",
    [
        [repeat()],
        [repeat([1, 1.001, 0.999], others=0.3)] * 3,
        [repeat(card={})],
        [repeat(card={"power_cap_seconds": 1e-6})],
        [repeat(quota_cores=2, worker_busy_cores=1), repeat(quota_cores=2)],
        [repeat(card={"clock_reasons": {"idle": 0.5, "application_setting": 1}})],
        [repeat(card={"other_processes": 0}, others=2.5)],
        [repeat(card={"utilization_percent": steady(55)}, timed_share=0.6)],
        [repeat([1, 1.01, 1.02])] * 3,
    ],
)
def test_nothing_to_say(repeats):
    assert flags(repeats) == []


@pytest.mark.parametrize(
    ("repeats", "name", "evidence", "advice"),
    [
        (
            [repeat(card={}), repeat(card=HOT | {"clock_reasons": {"power_cap": 0.8}})],
            "throttled",
            "power cap for up to 80% of a window, the clock down to 1,200 of 1,980 MHz, "
            "699 of 700 W, 88 C",
            "same limit",
        ),
        (
            [repeat(card={"software_thermal_seconds": 0.01, "power_cap_seconds": 1})],
            "throttled",
            "software thermal for up to 0.5% of a window and power cap for up to 50% of a window",
            "cooling",
        ),
        (
            [repeat(card={"clock_reasons": {"power_brake": 1}})],
            "throttled",
            "power brake for up to 100% of a window",
            "power supply",
        ),
        (
            [repeat(quota_cores=2, worker_busy_cores=1.9)],
            "throttled",
            "the worker used 1.9 cores, under a quota of 2 of 4",
            "--cpuset-cpus",
        ),
        (
            [repeat(card={"other_processes": 2}, others=3.5)],
            "shared",
            "2 other processes on the card, and other programs kept 3.5 of 4 cores busy",
            "Stop",
        ),
        ([repeat(), repeat(others=1)], "shared", "other programs kept 1.0 of 4 cores busy", "Stop"),
        (
            [repeat(card={"utilization_percent": steady(36)}, timed_share=0.9)],
            "host-bound",
            "the card was busy for only 40% of the time",
            "--size large",
        ),
        (
            [repeat([1, 1.05, 1.1]), repeat([1, 1.051, 1.1])],
            "drifting",
            "a step took 10% longer in a process's last epoch than in its first",
            "--epochs",
        ),
        (
            [repeat([1]), repeat([1.04]), repeat([1.08])],
            "noisy",
            "3 processes spread by 3.8%, so the figure is uncertain by 10%",
            "--until",
        ),
        (
            [repeat([1, 1.2, 1])],
            "noisy",
            "3 epochs spread by 11%, so the figure is uncertain by 30%",
            "--until",
        ),
    ],
)
def test_a_flag_gives_its_numbers_and_what_to_do(repeats, name, evidence, advice):
    (flag,) = flags(repeats)
    assert (flag.name, flag.evidence) == (name, evidence)
    assert advice in flag.advice


def test_noise_is_seldom_taken_for_drift():
    runs = np.exp(np.random.default_rng(0).normal(0, 0.05, (1000, 3, 3)))
    drifting = sum(flag.name == "drifting" for run in runs for flag in flags([*map(repeat, run)]))
    assert 2 <= drifting <= 20


@pytest.mark.parametrize(("count", "rest"), [(7, []), (10, ["and 3 more"])])
def test_a_run_lists_only_the_first_results_under_a_flag(capsys, count, rest):
    print_notes(report(*(result(noise=WIDE, batch=1 + n) for n in range(count)), card=None))
    lines = capsys.readouterr().out.splitlines()
    assert sum("uncertain by" in line for line in lines) == 7
    assert [line.strip().split(",")[0] for line in lines if " more, " in line] == rest
