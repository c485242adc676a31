import pytest

from figbench.backend import winograd
from figbench.cli.notes import print_notes
from figbench.report.format import Ceilings, Lowering
from figbench.report.roofline import roofline
from figbench.spec.load import load
from tests.support.reports import report, result

PROBES = [
    Ceilings("torch", "tf32", 2e12, 400e12, 1e9, None),
    Ceilings("jax", "tf32", 3e12, 300e12, 0.5e9, None),
    Ceilings("jax", "fp32", 1e12, 50e12, 0.5e9, None),
    Ceilings("jax", "bf16", None, None, None, "oom"),
]


@pytest.mark.parametrize(
    ("name", "mode", "precision", "limit", "floor"),
    [
        ("figtab1", "tuned", "tf32", "memory", 1961e6 / 3e12),
        ("figtab3", "tuned", "tf32", "arithmetic", 8.0e9 / 400e12),
        ("figtab3", "tuned", "fp32", "arithmetic", 8.0e9 / 50e12),
        ("figtab3", "stock", "tf32", "transfer", 32 * 48 * 48 * 3 / 1e9),
    ],
)
def test_the_floor_is_the_slowest_need_at_the_best_rate(name, mode, precision, limit, floor):
    found = roofline(load(name), mode, precision, 10, 4 * floor, PROBES)
    assert (found.limit, found.share) == (limit, pytest.approx(0.25, rel=0.01))


def test_no_other_precisions_rate_stands_in_for_a_failed_probe():
    assert roofline(load("figtab1"), "tuned", "bf16", 10, 1, PROBES) is None


def test_a_step_that_beats_the_ceilings_has_no_share_of_them():
    assert roofline(load("figtab1"), "tuned", "tf32", 10, 1e-4, PROBES) is None


def test_stock_mode_is_not_credited_with_the_rows_that_its_short_batch_lacks():
    workload, fast_link = load("figtab3", 8000), [Ceilings("", "fp32", 1e12, 1e12, None, None)]
    whole, cut = (roofline(workload, "stock", "fp32", steps, 10, fast_link) for steps in (2, 1))
    assert whole.share == pytest.approx(cut.share * 10_000 / 16_000)


@pytest.mark.parametrize("saves_flops", [True, False])
def test_the_notes_blame_the_probe_only_if_no_flops_were_saved(capsys, saves_flops):
    lowering = Lowering(1, (winograd.CHOICE,) * saves_flops, {}, {})
    print_notes(report(result(seconds=1e-9, lowering=lowering), card=None))
    notes = capsys.readouterr().out
    assert "no roofline" in notes
    assert ("Winograd" in notes, "slowed the probe" in notes) == (saves_flops, not saves_flops)
