import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import ttest_ind

from tests.support.reports import WIDE, as_json, report, result, save
from tests.support.verdicts import shares

BASE = report()


@pytest.mark.parametrize(
    ("new", "verdict", "status"),
    [
        (result(0.01), "same", 0),
        (result(0.0102), "same", 0),
        (result(0.0105), "slower", 1),
        (result(0.0095), "faster", 0),
        (result(0.0102, noise=WIDE), "inconclusive", 5),
        (result(0.02, noise=WIDE), "slower", 1),
        (result(0.02, noise=[1]), "inconclusive", 5),
        (result(status="oom"), "failed", 3),
        (result(status="wrong_result"), "wrong_result", 4),
    ],
)
def test_verdict_and_exit_status(cli, new, verdict, status):
    (row,) = cli.records("compare", BASE, report(new, day=2), status=status)
    assert row["verdict"] == verdict


def test_the_interval_is_welchs_on_the_logarithms_of_processes(cli):
    base, new = (0.97, 1.0, 1.04), (1.2, 1.21, 1.23, 1.26, 1.19)
    reports = report(result(noise=base)), report(result(noise=new))
    (row,) = cli.records("compare", *reports, status=1)
    expected = ttest_ind(np.log(new), np.log(base), equal_var=False).confidence_interval()
    assert [float(row["ratio_low"]), float(row["ratio_high"])] == pytest.approx(np.exp(expected))
    assert (float(row["ratio"]), row["base_n"], row["new_n"]) == (pytest.approx(1.21), "3", "5")


def test_same_comes_with_its_bound_and_the_floor_can_move(cli):
    new = report(result(0.0105))
    assert "at most +5.2%" in cli("compare", BASE, new, "--floor", "6%")
    cli("compare", BASE, new, "--floor", "6", status=2)


def test_stored_summaries_are_ignored(cli):
    (slow,), (usual,) = report(result(0.02)).results, BASE.results
    cli("compare", BASE, replace(BASE, results=[replace(usual, repeats=slow.repeats)]), status=1)
    cli("compare", BASE, replace(BASE, results=[replace(slow, repeats=usual.repeats)]))


@pytest.mark.parametrize("card", ["H100", None])
def test_memory_growth_fails_though_the_time_is_the_same(cli, card):
    base, new = report(card=card), report(result(mebibytes=120), card=card)
    (row,) = cli.records("compare", base, new, status=1)
    assert (row["verdict"], row["memory_verdict"]) == ("same", "grew")
    assert "1.20 grew" in cli("compare", base, new, status=1)
    cli("compare", new, base)
    cli("compare", base, new, "--memory-floor", "25%")


@pytest.mark.parametrize(
    ("sizes", "status"), [((400, 130, 131), 1), ((400, 130, 100), 5), ((400, 100, 100), 0)]
)
def test_a_process_that_compiled_neither_hides_growth_nor_makes_it(cli, sizes, status):
    repeats = [report(result(mebibytes=size)).results[0].repeats[0] for size in sizes]
    cli(
        "compare",
        BASE,
        replace(BASE, results=[replace(BASE.results[0], repeats=repeats)]),
        status=status,
    )


def test_a_cards_memory_is_not_held_against_a_cpus(cli):
    (row,) = cli.records("compare", BASE, report(result(mebibytes=500), card=None))
    assert row["memory_ratio"] == ""


def test_the_gravest_outcome_sets_the_exit_status(cli):
    changes = {
        "cifar1": ({"status": "wrong_result"}, 4),
        "cifar2": ({"status": "crashed"}, 3),
        "figtab2": ({"seconds": 0.02}, 1),
        "figtab3": ({"noise": WIDE}, 5),
    }
    while changes:
        base = report(*(result(workload=name) for name in changes))
        new = report(*(result(workload=name, **how) for name, (how, _) in changes.items()))
        cli("compare", base, new, status=changes.pop(next(iter(changes)))[1])


def test_a_cell_missing_from_either_side_or_failed_in_both_never_passes(cli):
    both = report(result(), result(workload="cifar2"), result(backend="torch"))
    assert "missing from NEW" in cli("compare", both, BASE, status=3)
    assert "missing from BASE" in cli("compare", BASE, both, status=3)
    cli("compare", BASE, both, "--only", "cifar1", "--only", "jax")
    cli("compare", *[report(result(status="unsupported"))] * 2, status=3)
    cli("compare", BASE, report(results=[]), status=3)
    cli("compare", *[report(results=[])] * 2, status=3)


def test_a_failure_in_one_report_of_a_folder_is_not_hidden_by_another(cli, tmp_path):
    save(tmp_path / "new" / "a.json", BASE)
    save(tmp_path / "new" / "b.json", report(result(status="crashed"), day=2))
    assert "crashed in NEW: it broke" in cli("compare", BASE, "new", status=3)


def test_it_shows_what_differs_between_the_environments(cli):
    new = report(result(libraries={"jax": "0.11"}, card={"power_limit_watts": 350}), number=1)
    out = cli("compare", BASE, replace(new, device=replace(new.device, driver="590.2")))
    for change in ("jax: 0.10 -> 0.11", "driver: 580.1 -> 590.2", "none -> 350 W", "UUID: GPU-"):
        assert change in out
    assert "system" not in out
    assert "The environments are alike." in cli("compare", BASE, BASE)


def test_a_reader_needs_no_more_of_a_repeat_than_its_times(cli, tmp_path):
    document = as_json(BASE)
    document["results"][0]["repeats"] = [{"step_seconds": [0.02]}] * 3
    (tmp_path / "bare.json").write_text(json.dumps(document))
    cli("compare", BASE, "bare.json", status=1)


def test_few_false_alarms_and_few_misses():
    assert shares(0, 4000)["slower"] <= 0.01
    assert shares(0.1, 4000)["slower"] >= 0.99
    assert shares(0.1, 4000, repeats=3, noise=0.05)["same"] <= 0.035
